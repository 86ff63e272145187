//! Rankings and metrics against their definitions.

use isogrove_detect::{Threshold, evaluation::Accuracy, rank};
use isogrove_scheduler::{Mode, Pool};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn scores_of_kind(kind: usize, rows: usize, rng: &mut Pcg64) -> Vec<f64> {
    let odd = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, -f64::INFINITY, 1e300, -1e-300];
    let score = |row: usize| match kind {
        0 => rng.random(),
        1 => f64::from(rng.random_range(-3..4)),
        2 => f64::from_bits(rng.random()),
        3 => row as f64,
        4 => 0.5,
        _ if rng.random_bool(0.01) => odd[rng.random_range(0..odd.len())],
        _ => 0.5 + f64::from(rng.random_range(0..5000)) * 1e-15,
    };
    (0..rows).map(score).collect()
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_ranking_is_a_stable_sort(kind in 0..6usize, rows in prop_oneof![0..40usize, 0..90_000usize], seed: u64) {
        let scores = scores_of_kind(kind, rows, &mut Pcg64::seed_from_u64(seed));
        let (mut expected, unscored): (Vec<u32>, Vec<u32>) =
            (0..rows as u32).partition(|&row| !scores[row as usize].is_nan());
        expected.sort_by(|&a, &b| scores[b as usize].partial_cmp(&scores[a as usize]).unwrap());
        expected.extend(unscored);
        let pool = Pool::new(Mode::WorkStealing, 3).unwrap();
        prop_assert!(rank(&scores, &pool).unwrap() == expected);
    }

    #[test]
    fn metrics_follow_their_definitions(kind in 0..6usize, rows in prop_oneof![20..60usize, 60_000..70_000usize], seed: u64) {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let scores = scores_of_kind(kind, rows, rng);
        let labels: Vec<bool> = (0..rows).map(|_| rng.random_range(0..rows) < 15).collect();
        let scored = |label| (0..rows).filter(|&r| labels[r] == label && !scores[r].is_nan()).map(|r| scores[r]).collect();
        let (anomalies, normals): (Vec<f64>, Vec<f64>) = (scored(true), scored(false));

        let (mut wins, mut precisions) = (0.0, 0.0);
        for &own in &anomalies {
            let count = |of: &[f64], test: fn(&f64, &f64) -> bool| of.iter().filter(|s| test(s, &own)).count() as f64;
            wins += count(&normals, f64::lt) + count(&normals, f64::eq) / 2.0;
            precisions += count(&anomalies, f64::ge) / (count(&anomalies, f64::ge) + count(&normals, f64::ge));
        }
        let pool = Pool::sequential();
        let found = Accuracy::of(&scores, &rank(&scores, &pool).unwrap(), |row| labels[row], 10, &pool).unwrap();
        prop_assert_eq!(found.anomalies, anomalies.len());
        prop_assert!((found.roc_auc.unwrap() - wins / (anomalies.len() * normals.len()) as f64).abs() < 1e-12);
        prop_assert!((found.average_precision.unwrap() - precisions / anomalies.len() as f64).abs() < 1e-12);
    }
}

#[test]
fn metrics_that_are_undefined_are_absent() {
    let (scores, pool) = ([0.7, 0.4, f64::NAN], Pool::sequential());
    let judge = |labels: [bool; 3]| {
        Accuracy::of(&scores, &[0, 1, 2], |row| labels[row], 10, &pool).unwrap()
    };
    let none = judge([false, false, true]);
    assert_eq!((none.top, none.precision, none.recall), (2, Some(0.0), None));
    assert_eq!((none.roc_auc, none.average_precision), (None, None));
    let all = judge([true; 3]);
    assert_eq!((all.roc_auc, all.average_precision), (None, Some(1.0)));
}

#[test]
fn thresholds_out_of_range_are_refused() {
    for text in ["", "high", "nan", "inf", "101%", "-1%", "1.5s", "s", "0,6"] {
        assert!(text.parse::<Threshold>().is_err(), "{text}");
    }
}
