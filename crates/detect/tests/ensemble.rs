//! The ensemble against a plain calculation, and on the inputs that it is meant to survive.

use isogrove_data::Population;
use isogrove_data::simd::InstructionSet;
use isogrove_detect::detectors::{Ensemble, NeighbourEnsemble};
use isogrove_scheduler::{Mode, Pool};
use ndarray::{Array2, Axis, array, s};
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_pcg::Pcg64;
use serde_json::{Value, json};

fn gaussian(rows: usize, features: usize, seed: u64) -> Array2<f64> {
    let rng = &mut Pcg64::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, features), || StandardNormal.sample(rng))
}

fn fit(rows: &Array2<f64>) -> NeighbourEnsemble {
    let population = Population::all(rows.view());
    NeighbourEnsemble::fit(population, Ensemble::default(), &Pool::sequential()).unwrap()
}

fn score(ensemble: &NeighbourEnsemble, rows: &Array2<f64>) -> Vec<f64> {
    ensemble.score(rows.view(), &Pool::sequential()).unwrap()
}

fn own_scores(rows: &Array2<f64>) -> Vec<f64> {
    score(&fit(rows), rows)
}

fn bits(scores: &[f64]) -> Vec<u64> {
    scores.iter().map(|score| score.to_bits()).collect()
}

fn ranks_first(scores: &[f64], row: usize) -> bool {
    (0..scores.len()).all(|other| other == row || scores[other] < scores[row])
}

#[test]
fn a_table_small_enough_to_work_by_hand() {
    // The ranges are 4 and 40, so the rows' nearest others are 0.5, 0.5, 0.75 and 0.75 away.
    let ensemble = fit(&array![[0.0, 0.0], [1.0, 10.0], [2.0, 30.0], [4.0, 40.0]]);
    let scores = score(&ensemble, &array![[0.0, 0.0], [4.0, 40.0], [8.0, 60.0]]);
    assert_eq!(scores, [0.5, 0.75 / 1.25, 1.5 / 2.0]);
}

#[test]
fn scores_are_those_of_a_plain_search_of_the_saved_samples() {
    let rows = gaussian(300, 7, 1);
    let ensemble = fit(&rows);
    let saved = serde_json::to_value(&ensemble).unwrap();
    let panel = &saved["panel"];
    let number = |value: &Value| value.as_f64().unwrap();
    let members: Vec<usize> = serde_json::from_value(panel["members"].clone()).unwrap();
    assert_eq!(members.len(), 64 * 32);

    for (row, found) in rows.rows().into_iter().zip(score(&ensemble, &rows)).take(70) {
        let distance = |&member: &usize| -> f64 {
            let along = |axis: usize| {
                let column = &panel["columns"][axis];
                let own = (row[axis] - number(&column["centre"])) / number(&column["half_unit"]);
                (own / 2.0 - number(&panel["points"][7 * member + axis])).abs()
            };
            (0..7).map(along).sum()
        };
        let nearest = |sample: &[usize]| {
            let others = sample.iter().map(distance).filter(|&far| far > 1e-6);
            others.fold(f64::MAX, f64::min)
        };
        let mean = members.chunks(32).map(nearest).sum::<f64>() / 64.0;
        assert!((found - mean / (mean + number(&saved["typical"]))).abs() < 1e-6);
    }
}

#[test]
fn bits_do_not_depend_on_instructions_batch_layout_or_mode() {
    let mut rows = gaussian(333, 5, 2);
    rows.column_mut(3).fill(7.0);
    let ensemble = fit(&rows);
    for mode in Mode::ALL {
        let pool = Pool::new(mode, 3).unwrap();
        let again =
            NeighbourEnsemble::fit(Population::all(rows.view()), Ensemble::default(), &pool);
        let scores = again.unwrap().score(rows.view(), &pool).unwrap();
        assert_eq!(bits(&scores), bits(&score(&ensemble, &rows)), "{mode}");
    }

    (rows[[4, 0]], rows[[9, 3]], rows[[70, 1]]) = (f64::NAN, f64::INFINITY, f64::MIN);
    let expected = score(&ensemble, &rows);
    let unscored = (0..333).filter(|&row| expected[row].is_nan());
    assert_eq!(Vec::from_iter(unscored), [4, 9]);
    let by_column = rows.t().as_standard_layout().into_owned().reversed_axes();
    for set in InstructionSet::available() {
        for (table, batch) in [(&rows, 1), (&rows, 17), (&rows, 333), (&by_column, 100)] {
            let batches = table.axis_chunks_iter(Axis(0), batch);
            let scores = batches
                .flat_map(|batch| ensemble.score_with(batch, set, &Pool::sequential()).unwrap());
            assert_eq!(bits(&Vec::from_iter(scores)), bits(&expected), "{set:?}");
        }
    }
}

#[test]
fn one_wild_cell_ranks_first_whether_or_not_fitting_saw_it() {
    for (count, features) in [(5, 3), (60, 200), (1000, 40), (10 * 4096, 4)] {
        for constant in [false, true] {
            let mut rows = gaussian(count, features, 3);
            if constant {
                rows.column_mut(1).fill(0.0);
            }
            let clean = fit(&rows);
            rows[[2, 1]] = 1e9;
            assert!(ranks_first(&own_scores(&rows), 2), "{count} {constant}");
            assert!(ranks_first(&score(&clean, &rows), 2), "{count} {constant}");
        }
    }
}

#[test]
fn a_wild_cell_does_not_hide_a_milder_one_in_its_column() {
    let mut rows = gaussian(1000, 3, 4);
    (rows[[0, 0]], rows[[1, 0]]) = (f64::MAX, 9.0);
    assert!(ranks_first(&own_scores(&rows)[1..], 0));
}

#[test]
fn a_tight_cluster_of_anomalies_does_not_vouch_for_itself() {
    let mut rows = gaussian(1000, 6, 5);
    (rows.slice_mut(s![..50, ..])).mapv_inplace(|value| 4.0 + 0.01 * value);
    let scores = own_scores(&rows);
    let highest_normal = scores[50..].iter().copied().fold(0.0, f64::max);
    assert!(scores[..50].iter().all(|&score| score > highest_normal));
}

#[test]
fn origins_and_units_do_not_matter() {
    let rows = gaussian(400, 3, 6);
    let moved = &rows * &array![1e-200, 1e300, 1.0] + &array![0.0, 0.0, 1e6];
    let mut pairs = own_scores(&rows).into_iter().zip(own_scores(&moved));
    assert!(pairs.all(|(plain, moved)| (plain - moved).abs() < 1e-5));
}

#[test]
fn fresh_rows_score_like_training_rows() {
    let ensemble = fit(&gaussian(200, 8, 7));
    let mut fresh = score(&ensemble, &gaussian(2000, 8, 8));
    fresh.sort_by(f64::total_cmp);
    assert!((fresh[1000] - 0.5).abs() < 0.02, "{}", fresh[1000]);
}

#[test]
fn repeated_rows_are_normal() {
    for count in [1, 2, 500] {
        let ensemble = fit(&Array2::from_elem((count, 2), 3.0));
        let scores = score(&ensemble, &array![[3.0, 3.0], [3.0, 3.001], [3.0, -80.0]]);
        assert!(scores[0] == 0.0 && scores[1] == 0.5 && scores[2] > scores[1]);
    }
    let mut flags = Array2::from_shape_fn((500, 2), |(row, _)| (row % 2) as f64);
    flags[[10, 0]] = 1.0;
    assert!(ranks_first(&own_scores(&flags), 10));
}

#[test]
fn rows_left_out_are_as_good_as_deleted() {
    let (mut rows, pool) = (gaussian(100, 2, 9), Pool::sequential());
    let rest = rows.slice(s![1.., ..]).to_owned();
    rows[[0, 1]] = f64::NAN;
    let fit_on = |population| NeighbourEnsemble::fit(population, Ensemble::default(), &pool);
    let ensemble = fit_on(Population::without(rows.view(), &[0])).unwrap();
    assert_eq!(score(&ensemble, &rest), own_scores(&rest));
    let refused = fit_on(Population::all(rows.view())).unwrap_err();
    assert!(refused.to_string().starts_with("row 0, column 1 is not a finite number"));
}

#[test]
fn a_saved_ensemble_scores_alike_and_a_damaged_one_is_refused() {
    let rows = gaussian(80, 3, 10);
    let saved = serde_json::to_value(fit(&rows)).unwrap();
    let loaded = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(score(&loaded, &rows), own_scores(&rows));
    for (place, wrong) in [
        ("/typical", json!(0.0)),
        ("/panel/columns", json!([])),
        ("/panel/columns/0/half_unit", json!(-1.0)),
        ("/panel/points", json!([0.0, 0.0, 0.0])),
        ("/panel/points/5", json!(1e30)),
        ("/panel/sample", json!(0)),
        ("/panel/sample", json!(31)),
        ("/panel/members", json!([])),
        ("/panel/members/3", json!(80)),
    ] {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(place).unwrap() = wrong;
        let loaded = serde_json::from_value::<NeighbourEnsemble>(damaged);
        assert!(loaded.is_err(), "{place}");
    }
}

#[test]
fn the_parts_of_a_distance_add_up_and_point_at_the_odd_cell() {
    let mut rows = gaussian(300, 12, 11);
    rows[[7, 5]] = 8.0;
    let ensemble = fit(&rows);
    let parts = ensemble.distance_by_feature(rows.view(), &Pool::sequential()).unwrap();
    for (row, score) in score(&ensemble, &rows).into_iter().enumerate() {
        let distance: f64 = parts.iter().map(|part| part[row]).sum();
        assert!((distance / (distance + 1.0) - score).abs() < 1e-6);
    }
    assert!(ranks_first(&Vec::from_iter(parts.iter().map(|part| part[7])), 5));
}
