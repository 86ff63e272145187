//! The histogram-based outlier score, against other implementations and its definition.

use isogrove_detect::data::InMemory;
use isogrove_detect::detectors::Bins;
use isogrove_detect::*;
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{ReadOptions, Reader};
use ndarray::{Array2, ArrayView2, Axis, array, concatenate, s};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_distr::{LogNormal, StandardNormal};
use rand_pcg::Pcg64;

fn fixture(name: &str) -> Array2<f64> {
    let path = format!("{}/tests/fixtures/{name}.csv", env!("CARGO_MANIFEST_DIR"));
    let reader = Reader::open(std::path::Path::new(&path), &ReadOptions::default()).unwrap();
    reader.read_to_end(&Pool::sequential()).unwrap().matrix().to_owned()
}

fn settings(bins: usize) -> Settings {
    Settings::new(Hbos::new().bins(Bins::Count(bins))).exact_thresholds(true).missing(Missing::Skip)
}

fn detect(bins: usize, matrix: ArrayView2<f64>, pool: &Pool) -> Detection {
    settings(bins).detect(&matrix, pool).unwrap()
}

fn fit(bins: usize, matrix: ArrayView2<f64>, pool: &Pool) -> Model {
    settings(bins).fit_on(&matrix, pool).unwrap()
}

fn score(model: &Model, matrix: ArrayView2<f64>) -> Scored {
    model.flag(&matrix).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() < 1e-9, "row {row}: {found} for {expected}");
    }
}

#[test]
fn scores_and_the_training_threshold_match_the_reference_values() {
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("fixtures/hbos.json")).unwrap();
    for (case, stem) in [("main", "hbos"), ("edges", "hbos_edges")] {
        let (expected, pool) = (&expected[case], &Pool::sequential());
        let list = |key| serde_json::from_value::<Vec<f64>>(expected[key].clone()).unwrap();
        let bins = expected["bins"].as_u64().unwrap() as usize;
        let reference = fixture(&format!("{stem}_reference"));
        let found = detect(bins, reference.view(), pool);
        assert_close(&found.scored.scores, &list("reference_scores"));
        assert_close(&[found.scored.cutoffs[0].score], &[expected["threshold"].as_f64().unwrap()]);

        let mut current = list("current_scores");
        if case == "edges" {
            // The reference lets 5.1 pass in a column that was always 5. Here it is as new as 9.
            current[8] = current[10];
        }
        let batch = fixture(&format!("{stem}_current"));
        assert_close(&score(&fit(bins, reference.view(), pool), batch.view()).scores, &current);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn values_at_an_edge_go_to_the_bin_above_it(low in -1e3..1e3, span in 1e-3..1e3, bins in 2..60usize) {
        let high: f64 = low + span;
        let edge = |bin: usize| bin as f64 * ((high - low) / bins as f64) + low;
        // Bin k holds k + 1 rows, so a score tells which bin a value fell in.
        let mut values = Vec::from_iter((0..bins).flat_map(|bin| vec![edge(bin); bin + 1]));
        *values.last_mut().unwrap() = high;
        let column = |values: Vec<f64>| Array2::from_shape_vec((values.len(), 1), values).unwrap();
        let rows = values.len() as f64;
        let model = fit(bins, column(values).view(), &Pool::sequential());
        let probes = (0..bins).flat_map(|bin| [edge(bin).next_down(), edge(bin)]).chain([high, high.next_up()]);
        let scores = score(&model, column(probes.collect()).view()).scores;
        let counts = scores.iter().map(|score| (rows * (-score).exp()).round() as usize);
        let expected = (0..bins).flat_map(|bin| [bin, bin + 1]).chain([bins, 0]);
        prop_assert_eq!(Vec::from_iter(counts), Vec::from_iter(expected));
    }
}

#[test]
fn vast_and_tiny_ranges_score_as_ordinary_ones() {
    let plain = array![[-4.0], [-3.0], [-3.0], [0.0], [1.0], [1.0], [1.0], [4.0]];
    let scores = |matrix: Array2<f64>| detect(4, matrix.view(), &Pool::sequential()).scored.scores;
    for unit in [2f64.powi(1021), f64::from_bits(1)] {
        assert_eq!(scores(&plain * unit), scores(plain.clone()));
    }
}

#[test]
fn neither_the_pool_nor_the_layout_nor_unusable_rows_change_a_bit() {
    let rng = &mut Pcg64::seed_from_u64(1);
    for shape in [(60_000, 7), (600, 300)] {
        let clean = Array2::from_shape_simple_fn(shape, || rng.sample(StandardNormal));
        let expected = fit(20, clean.view(), &Pool::sequential());
        let scores = score(&expected, clean.view()).scores;
        let mut broken = Array2::from_elem((2, shape.1), 1e9);
        (broken[[0, 0]], broken[[1, 3]]) = (f64::NAN, f64::INFINITY);
        let dirty =
            concatenate![Axis(0), clean.slice(s![..99, ..]), broken, clean.slice(s![99.., ..])];
        let by_columns = dirty.t().as_standard_layout().into_owned().reversed_axes();
        for mode in Mode::ALL {
            let pool = &Pool::new(mode, 3).unwrap();
            assert!(
                fit(20, dirty.view(), pool).to_bytes(pool).unwrap()
                    == expected.to_bytes(pool).unwrap()
            );
            let mut found = detect(20, by_columns.view(), pool).scored.scores;
            assert!(found.drain(99..101).all(f64::is_nan) && found == scores);
        }
    }
}

#[test]
fn contributions_add_up_to_the_score_exactly() {
    let (pool, batch) = (&Pool::sequential(), fixture("hbos_current"));
    let model = fit(20, fixture("hbos_reference").view(), pool);
    let terms = model.explain(&batch.block(), None, pool).unwrap().scores;
    let sums = (0..batch.nrows()).map(|row| terms.iter().map(|column| column[row]).sum::<f64>());
    assert!(sums.eq(score(&model, batch.view()).scores));
}

#[test]
fn an_obvious_outlier_in_a_small_table_is_flagged() {
    let rng = &mut Pcg64::seed_from_u64(2);
    for rows in [10, 30, 100] {
        let mut matrix = Array2::from_shape_simple_fn((rows, 3), || rng.sample(StandardNormal));
        matrix.row_mut(4).fill(50.0);
        let scored = detect(20, matrix.view(), &Pool::sequential()).scored;
        assert!((0..rows).filter(|&row| scored.is_flagged(row)).eq([4]));
    }
}

#[test]
fn cheap_listings_with_top_ratings_are_flagged() {
    let (rng, prices) = (&mut Pcg64::seed_from_u64(42), LogNormal::new(3.2, 0.7).unwrap());
    let listings = Array2::from_shape_fn((5000, 2), |(_, column)| match column {
        0 => rng.sample(prices),
        _ => rng.random_range(3.5..5.0),
    });
    let planted = array![[1.0, 5.0], [1.5, 5.0], [2.0, 5.0], [1.0, 4.99], [1.5, 4.98]];
    let scored = score(&fit(20, listings.view(), &Pool::sequential()), planted.view());
    assert!((0..5).all(|row| scored.is_flagged(row)));
}
