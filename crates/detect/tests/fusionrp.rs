//! FusionRP, against SciPy and the process that it models.

use isogrove_detect::data::InMemory;
use isogrove_detect::detectors::FittedFusionRp;
use isogrove_detect::*;
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{CountRecipe, ReadOptions, Reader};
use ndarray::{Array2, ArrayView2, Axis, array, concatenate, s};

fn fixture(name: &str) -> Array2<f64> {
    let path = format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let reader = Reader::open(std::path::Path::new(&path), &ReadOptions::default()).unwrap();
    reader.read_to_end(&Pool::sequential()).unwrap().matrix().to_owned()
}

fn generated(entities: usize, s: f64, alpha: &[f64], seed: u64) -> Array2<f64> {
    let recipe = CountRecipe { entities, s, alpha: alpha.to_vec(), seed };
    let cells = recipe.generate(&Pool::sequential()).unwrap();
    let values = cells
        .iter()
        .flat_map(|(cell, &count)| cell.iter().map(|&x| x.into()).chain([count as f64]));
    Array2::from_shape_vec((cells.len(), alpha.len() + 1), values.collect()).unwrap()
}

fn settings(entities: bool) -> Settings {
    Settings::new(FusionRp::new().entities(entities))
}

fn try_detect(entities: bool, matrix: ArrayView2<f64>, pool: &Pool) -> Result<Detection, Error> {
    settings(entities).detect(&matrix, pool)
}

fn detect(cells: ArrayView2<f64>) -> Detection {
    try_detect(false, cells, &Pool::sequential()).unwrap()
}

fn fitted(found: &Detection) -> &FittedFusionRp {
    found.model.groups()[0].scorer_as().unwrap()
}

/// Saved and loaded.
fn model(entities: bool, matrix: ArrayView2<f64>) -> Model {
    let saved = settings(entities).fit(&matrix).unwrap().to_bytes(&Pool::sequential());
    Model::from_reader(&saved.unwrap()[..]).unwrap()
}

/// For each entity, the row of its cell.
fn members(cells: &Array2<f64>) -> Vec<usize> {
    let counts = cells.column(cells.ncols() - 1).into_iter().enumerate();
    counts.flat_map(|(row, &count)| vec![row; count as usize]).collect()
}

#[test]
fn parameters_expected_counts_and_flags_match_scipy() {
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("fixtures/fusionrp.json")).unwrap();
    for (name, expected) in expected["files"].as_object().unwrap() {
        let list = |key| serde_json::from_value::<Vec<f64>>(expected[key].clone()).unwrap();
        let cells = fixture(name);
        let found = detect(cells.view());
        assert_eq!(fitted(&found).s(), expected["s"]);
        for (found, expected) in fitted(&found).alpha().iter().zip(list("alpha")) {
            assert!((found / expected - 1.0).abs() < 1e-8, "{name}: {found} for {expected}");
        }
        let parameters = found.model.groups()[0].scorer().describe(0).parameters;
        let figure = |of: &serde_json::Value, key| of[key].as_f64().unwrap();
        assert!(
            (figure(&parameters, "log_likelihood") - figure(expected, "log_likelihood")).abs()
                < 1e-6
        );
        for (count, log_pmf) in found.scored.details[1].iter().zip(list("log_pmf")) {
            assert!(((count / figure(&parameters, "entities")).ln() - log_pmf).abs() < 1e-8);
        }
        let flagged = (0..cells.nrows()).filter(|&row| found.scored.is_flagged(row));
        assert!(flagged.map(|row| row as f64).eq(list("flagged")));
    }
}

#[test]
fn both_planted_cells_rank_near_the_top() {
    let cells = fixture("fusionrp_3d_planted.csv");
    let found = detect(cells.view());
    let top = |place: usize| cells.row(found.ranking[place] as usize).to_vec();
    assert_eq!([top(0), top(2)], [[7.0, 7.0, 0.0, 40.0], [0.0, 30.0, 0.0, 5.0]]);

    let detail =
        |column: usize, place: usize| found.scored.details[column][found.ranking[place] as usize];
    assert!(
        (detail(2, 0) - 23.31116385467016).abs() < 1e-9
            && (detail(3, 0) - 56.892477309466045).abs() < 1e-9
    );
    assert_eq!([detail(5, 0), detail(5, 1)], [0.0, 1.0], "an excess, then a deficit");
}

#[test]
fn a_fit_recovers_what_was_generated_on_any_pool() {
    for (s, alpha) in [(0.1, &[1.1, 0.9][..]), (0.4, &[1.0, 0.5, 2.0, 0.05])] {
        let cells = generated(100_000, s, alpha, 1);
        let found = detect(cells.view());
        assert!((fitted(&found).s() / s - 1.0).abs() < 0.01);
        for (found, alpha) in fitted(&found).alpha().iter().zip(alpha) {
            assert!((found / alpha - 1.0).abs() < 0.06, "{found} for {alpha}");
        }

        let members = members(&cells);
        let entities = cells.slice(s![.., ..-1]).select(Axis(0), &members);
        for mode in Mode::ALL {
            let by_entity =
                try_detect(true, entities.view(), &Pool::new(mode, 3).unwrap()).unwrap();
            assert!(
                members.iter().map(|&row| &found.scored.scores[row]).eq(&by_entity.scored.scores)
            );
        }
    }
}

#[test]
fn repeated_cells_are_added_up_and_empty_ones_left_out() {
    let cells = fixture("fusionrp_concentrated.csv");
    let mut untidy =
        concatenate![Axis(0), cells, array![[0.0, 1.0, 35.0], [0.0, 0.0, 9.0], [90.0, 1.0, 0.0]]];
    untidy[[0, 2]] -= 35.0;
    let (tidy, found) = (detect(cells.view()).scored.scores, detect(untidy.view()));
    let (usual, added) = found.scored.scores.split_at(cells.nrows());
    assert!(usual == tidy && added[0] == tidy[0] && added[1].is_nan() && added[2].is_nan());
    assert!(found.model.groups()[0].scorer().describe(0).notes[0].contains("all-zero cell"));

    // In a new batch, a row's count is its own.
    let scored = model(false, untidy.view()).flag(&[[0.0, 1.0, 35.0]]);
    assert_eq!(scored.unwrap().details[0], [35.0]);
}

#[test]
fn an_alpha_without_a_maximum_is_bounded_and_reported() {
    for (cells, words) in [
        (array![[5.0, 5.0, 9.0], [1.0, 1.0, 20.0]], "no more than chance"),
        (array![[5.0, 0.0, 9.0], [0.0, 2.0, 20.0]], "keeps to one column"),
        (array![[5.0, 0.0, 0.0, 9.0], [1.0, 0.0, 2.0, 20.0], [0.0, 0.0, 4.0, 7.0]], "all zero"),
    ] {
        let found = detect(cells.view());
        let notes = found.model.groups()[0].scorer().describe(0).notes;
        assert!(notes.len() == 1 && notes[0].contains(words), "{notes:?}");
        assert!(found.scored.scores.iter().all(|score| (0.0..=2.0).contains(score)));
    }
}

#[test]
fn bad_counts_are_refused_with_their_cause() {
    for (cells, words) in [
        (array![[1.0, 2.0, 3.0], [1.0, -2.0, 3.0]], "-2.0 is negative"),
        (array![[1.0, 2.0, 3.5]], "3.5 is fractional"),
        (array![[1e300, 2.0, 3.0]], "too large"),
        (array![[0.0, 0.0, 3.0]], "all-zero cell"),
        (array![[1.0, 0.0, 3.0], [0.0, 1.0, 4.0]], "exactly one event"),
        (array![[1.0, 0.0, 3.0], [2.0, 0.0, 4.0]], "one column"),
        (array![[1.0, 2.0]], "a last column of counts"),
    ] {
        let error = try_detect(false, cells.view(), &Pool::sequential()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_clean_batch_of_any_size_passes_a_check_in_either_form() {
    let alpha = [6.0, 3.0];
    for by_entity in [false, true] {
        let form = |cells: Array2<f64>| match by_entity {
            true => cells.slice(s![.., ..-1]).select(Axis(0), &members(&cells)),
            false => cells,
        };
        for reference in [200, 20_000] {
            let model = model(by_entity, form(generated(reference, 0.3, &alpha, 1)).view());
            let finding = |batch: Array2<f64>| {
                let mut check = Check::new(&model, Limits::default(), &Pool::sequential()).unwrap();
                check.add(&form(batch).block(), &Pool::sequential()).unwrap();
                check.finding()
            };
            for entities in [1000, 50_000] {
                let clean = finding(generated(entities, 0.3, &alpha, 2));
                assert!((0.001..0.03).contains(&clean.fraction), "{clean:?}");
            }
            assert_eq!(
                finding(array![[1.0, 0.0, 80.0], [3.0, 400.0, 20.0]]).verdict,
                Verdict::Fail
            );
            assert_eq!(finding(array![[0.0, 0.0, 80.0]]).verdict, Verdict::Fail);
        }
    }
}
