//! The automatic threshold flags about 1% of new, clean rows, and says so.

use isogrove_detect::*;
use isogrove_scheduler::Pool;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

fn normal(rows: usize, features: usize, rng: &mut Pcg64) -> Array2<f64> {
    Array2::from_shape_simple_fn((rows, features), || rng.sample(StandardNormal))
}

/// For each of `trials` references, the shares of a clean batch that are flagged and expected.
fn clean_shares(detector: &str, rows: usize, trials: u64) -> Vec<[f64; 2]> {
    const BATCH: usize = 1000;
    let pool = &Pool::sequential();
    let features = if detector == "copula" { 2 } else { 3 };
    let trial = |seed| {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let settings = Settings::named(detector, Default::default()).unwrap();
        let model = settings.threshold(Threshold::Auto).fit(&normal(rows, features, rng)).unwrap();
        let scored = model.flag(&normal(BATCH, features, rng));
        let mut tally = SummaryBuilder::default();
        tally.add(&scored.unwrap(), pool).unwrap();
        let figures = tally.summary();
        [figures.flagged as f64, figures.expected_flagged].map(|count| count / BATCH as f64)
    };
    (0..trials).map(trial).collect()
}

#[test]
fn clean_rows_are_flagged_about_once_in_a_hundred_however_small_the_reference() {
    for detector in Settings::DETECTORS.iter().filter(|&&name| name != "fusionrp") {
        for (rows, trials, allowed) in [
            (30, 30, 0.0..0.03),
            (100, 30, 0.003..0.02),
            (1000, 10, 0.005..0.015),
            (10_000, 5, 0.007..0.015),
        ] {
            let shares = clean_shares(detector, rows, trials);
            let [flagged, expected] =
                [0, 1].map(|at| shares.iter().map(|pair| pair[at]).sum::<f64>() / trials as f64);
            let warnings = shares.iter().filter(|pair| pair[0] >= 0.05).count();
            let case = format!(
                "{}, {rows} rows: {flagged:.4}, {expected:.4} expected, {warnings} warnings",
                detector
            );
            println!("{case}");
            assert!(allowed.contains(&flagged), "{case}");
            assert!((flagged - expected).abs() < 0.015, "{case}");
            assert!(rows < 100 || warnings <= 1, "{case}");
        }
    }
}

#[test]
fn a_model_made_from_a_detection_is_calibrated_as_a_fitted_one() {
    let pool = &Pool::sequential();
    let matrix = normal(200, 2, &mut Pcg64::seed_from_u64(1));
    let settings = Settings::new(IsolationForest::new());
    let made = settings.detect(&matrix, pool).unwrap().model;
    let fitted = settings.exact_thresholds(true).fit(&matrix).unwrap();
    assert!(made.to_bytes(pool).unwrap() == fitted.to_bytes(pool).unwrap());
}
