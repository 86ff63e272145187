//! The copula detector, against the values of R, pyvinecopulib and mpmath in `fixtures/copula.json`.

use isogrove_detect::detectors::*;
use isogrove_detect::*;
use isogrove_scheduler::{Mode, Pool};
use ndarray::{Array2, ArrayView2, array, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, from_value};

fn expected() -> Value {
    serde_json::from_str(include_str!("fixtures/copula.json")).unwrap()
}

fn fixture(name: &str) -> Array2<f64> {
    let path = format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let pairs = text.lines().skip(1).filter_map(|line| line.split_once(','));
    Vec::from_iter(pairs.map(|(x, y)| [x, y].map(|cell| cell.parse::<f64>().unwrap()))).into()
}

/// Two columns that share a normal-like term, in the proportion `weight`.
fn related(rows: usize, weight: f64, seed: u64) -> Array2<f64> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut bell = || rng.random::<[f64; 12]>().iter().sum::<f64>() - 6.0;
    let pair = |_| {
        let x = bell();
        [x, weight * x + bell()]
    };
    Vec::from_iter((0..rows).map(pair)).into()
}

fn detect_on(matrix: ArrayView2<f64>, copula: Copula, pool: &Pool) -> Result<Detection, Error> {
    Settings::new(copula).detect(&matrix, pool)
}

fn detect(matrix: &Array2<f64>, family: Option<Family>) -> Detection {
    let copula = family.into_iter().fold(Copula::new(), Copula::family);
    detect_on(matrix.view(), copula, &Pool::sequential()).unwrap()
}

fn copula(found: &Detection) -> &FittedCopula {
    found.model.groups()[0].scorer_as().unwrap()
}

fn column<'a>(model: &Model, scored: &'a Scored, name: &str) -> &'a [f64] {
    let place = model.details().iter().position(|d| d.name() == name);
    &scored.details[place.unwrap()]
}

/// The low rows and the high rows, which must be the flagged ones and lead the ranking.
fn directions(found: &Detection) -> [Vec<usize>; 2] {
    let words = column(&found.model, &found.scored, "Direction");
    let with = |word| Vec::from_iter((0..words.len()).filter(|&row| words[row] == word));
    let both = [0.0, 1.0].map(with);
    let all = both.concat();
    for (place, &row) in found.ranking.iter().enumerate() {
        assert_eq!(all.contains(&(row as usize)), place < all.len());
        assert_eq!(found.scored.is_flagged(row as usize), place < all.len());
    }
    both
}

#[track_caller]
fn assert_near(ours: f64, theirs: f64, tolerance: f64) {
    assert!((ours - theirs).abs() <= tolerance, "{ours} is not {theirs}");
}

#[test]
fn correlations_and_the_best_family_are_those_of_r() {
    for (name, table) in expected()["tables"].as_object().unwrap() {
        let found = detect(&fixture(name), None);
        let ours = copula(&found).correlations();
        let theirs: [f64; 3] = from_value(table["correlations"].clone()).unwrap();
        assert_near(ours.pearson, theirs[0], 1e-12);
        assert_near(ours.spearman, theirs[1], 1e-12);
        assert_near(ours.kendall_tau_b, theirs[2], 1e-12);
        assert_eq!(copula(&found).chosen().law.family().name(), table["best"]);
    }
}

#[test]
fn every_fit_and_its_flags_are_those_of_the_references() {
    #[derive(serde::Deserialize)]
    struct Fit {
        theta: f64,
        log_likelihood: f64,
        low: Vec<usize>,
        high: Vec<usize>,
        outside: usize,
        conditionals: Vec<f64>,
    }
    for (name, table) in expected()["tables"].as_object().unwrap() {
        for (family, theirs) in table["fits"].as_object().unwrap() {
            let theirs: Fit = from_value(theirs.clone()).unwrap();
            let found = detect(&fixture(name), from_value(family.clone().into()).unwrap());
            let ours = copula(&found).chosen();
            assert_near(ours.law.theta(), theirs.theta, 1e-5);
            assert_near(ours.log_likelihood, theirs.log_likelihood, 1e-6);

            let [u, v, lower, upper, conditional] = ["U", "V", "LowerV", "UpperV", "Conditional"]
                .map(|name| column(&found.model, &found.scored, name));
            for (&ours, &theirs) in conditional.iter().zip(&theirs.conditionals) {
                assert_near(ours, theirs, 1e-6);
            }
            let outside = (0..v.len()).filter(|&row| v[row] < lower[row] || v[row] > upper[row]);
            assert_eq!(outside.clone().count(), theirs.outside);
            if theirs.theta > 0.0 {
                assert_eq!(directions(&found), [theirs.low, theirs.high]);
            } else {
                // The references do not mirror, so ours are the other rows outside the band.
                let theirs = [theirs.low, theirs.high].concat();
                let rest = outside.filter(|row| !theirs.contains(row));
                let (low, high): (Vec<_>, Vec<_>) = rest.partition(|&row| u[row] < 0.5);
                assert_eq!(directions(&found), [low, high]);
            }
        }
    }
}

#[test]
fn densities_conditionals_and_quantiles_are_right_even_at_the_extremes() {
    for point in expected()["points"].as_array().unwrap() {
        let point = point.as_array().unwrap();
        let numbers: Vec<f64> = from_value(point[1..].into()).unwrap();
        let family: Family = from_value(point[0].clone()).unwrap();
        let (law, u, v) = (Law::try_from((family, numbers[0])).unwrap(), numbers[1], numbers[2]);
        let [lower, upper] = law.quantiles([0.05, 0.95], &[u]).map(|values| values[0]);
        let ours = [law.log_likelihood(&[u], &[v]), law.conditional(u, v), lower, upper];
        for (ours, &theirs) in ours.into_iter().zip(&numbers[3..]) {
            assert_near(ours, theirs, 1e-9 * theirs.abs().max(1.0));
        }
        assert_near(ours[1] / numbers[4], 1.0, 1e-7);
    }
}

#[test]
fn quantiles_invert_the_conditional_over_every_range() {
    let (us, levels) = ([1e-7, 0.01, 0.5, 0.9, 1.0 - 1e-5], [1e-6, 0.05, 0.5, 0.99]);
    for family in Family::ALL {
        let (start, end) = family.range().into_inner();
        for share in [0.0, 1e-9, 1e-4, 0.02, 0.5, 0.5001, 0.7, 0.99] {
            let law = Law::try_from((family, start + share * (end - start))).unwrap();
            for (level, quantiles) in levels.into_iter().zip(law.quantiles(levels, &us)) {
                for (u, v) in us.into_iter().zip(quantiles) {
                    assert_near(law.conditional(u, v) / level, 1.0, 1e-4);
                }
            }
        }
    }
}

#[test]
fn kendall_agrees_with_counting_every_pair() {
    for (rows, grain) in [(3, 1e6), (16, 2.0), (17, 1e6), (256, 1.0), (700, 5.0)] {
        let matrix = related(rows, -0.5, 3).mapv(|value| (value * grain).round());
        let (mut surplus, mut free) = (0.0, [0.0; 2]);
        for (a, b) in (0..rows).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let signs = [0, 1].map(|at| (matrix[[a, at]] - matrix[[b, at]]).clamp(-1.0, 1.0));
            surplus += signs[0] * signs[1];
            free = [0, 1].map(|at| free[at] + signs[at].abs());
        }
        let ours = copula(&detect(&matrix, None)).correlations().kendall_tau_b;
        assert_near(ours, surplus / (free[0] * free[1]).sqrt(), 1e-14);
    }
}

#[test]
fn negating_the_second_column_swaps_low_and_high() {
    let matrix = fixture("copula_gaussian.csv");
    let [low, high] = directions(&detect(&matrix, None));
    assert_eq!(directions(&detect(&(matrix * array![1.0, -1.0]), None)), [high, low]);
}

#[test]
fn clean_rows_are_flagged_at_the_level() {
    for (level, weight) in [(0.05, 1.0), (0.01, -2.0), (0.2, 0.0)] {
        let settings = Copula::new().level(level);
        let (pool, mut tally) = (Pool::sequential(), SummaryBuilder::default());
        let found = detect_on(related(10_000, weight, 1).view(), settings, &pool).unwrap();
        let fresh = related(10_000, weight, 2);
        let scored = found.model.flag(&fresh).unwrap();
        tally.add(&scored, &pool).unwrap();
        let (figures, words) = (tally.summary(), tally.words());
        assert_eq!(figures.expected_flagged, level * 1e4);
        assert_near(figures.flagged as f64, level * 1e4, 4.0 * (level * 1e4).sqrt());
        assert_eq!(words[0].1 + words[1].1, figures.flagged);
    }
}

#[test]
fn new_values_are_ranked_against_the_training_values() {
    let found = detect(&array![[1.0, 2.0], [2.0, 1.0], [2.0, 4.0], [5.0, 3.0]], None);
    let new =
        Array2::from([-1e300, 1.0, 1.5, 2.0, 5.0, 6.0, f64::INFINITY].map(|x| [x, 2.0]).to_vec());
    let scored = found.model.flag(&new).unwrap();
    let us = column(&found.model, &scored, "U");
    assert_eq!(us[..6], [0.1, 0.2, 0.3, 0.5, 0.8, 0.9]);
    assert!(scored.scores[6].is_nan() && scored.details.iter().all(|all| all[6].is_nan()));
}

#[test]
fn neither_the_pool_nor_a_file_nor_the_batch_changes_a_bit() {
    let mut matrix = related(9000, 1.0, 4).mapv(|value| (value * 1e3).round());
    matrix[[5, 1]] = f64::NAN;
    let bits = |scored: &Scored, from: usize| {
        let columns = scored.details.iter().chain([&scored.scores]);
        Vec::from_iter(columns.flat_map(|all| all[from..].iter().map(|value| value.to_bits())))
    };
    let first = detect(&matrix, None);
    for mode in Mode::ALL {
        let pool = Pool::new(mode, 3).unwrap();
        let found = detect_on(matrix.view(), Copula::default(), &pool).unwrap();
        assert_eq!(copula(&found).fits(), copula(&first).fits());
        assert!(bits(&found.scored, 0) == bits(&first.scored, 0));

        let model = Model::from_reader(&found.model.to_bytes(&pool).unwrap()[..]).unwrap();
        let last = model.flag(&matrix.slice(s![8901.., ..]));
        assert!(bits(&last.unwrap(), 0) == bits(&first.scored, 8901));
    }
}

#[test]
fn degenerate_tables_give_numbers() {
    let line = |slope: f64| Array2::from_shape_fn((50, 2), |(r, c)| r as f64 * [1.0, slope][c]);
    let two_values = related(200, 1.0, 5).mapv(f64::signum);
    for matrix in [line(3e306), line(-5e-324), two_values, array![[0.0, 1.0], [1.0, 0.0]]] {
        for family in Family::ALL {
            let found = detect(&matrix, Some(family));
            let numbers = found.scored.details[..6].iter().chain([&found.scored.scores]);
            assert!(numbers.flatten().all(|number| number.is_finite()));
            let fitted = found.model.groups()[0].scorer().describe(0);
            assert!(!fitted.parameters.to_string().contains("null"));
            assert!(!fitted.notes.is_empty(), "{}", fitted.parameters);
        }
    }
    let perfect = detect(&line(2.0), None);
    assert!(copula(&perfect).fits().iter().all(|fit| fit.law.is_at_limit()));
    assert!(directions(&perfect).concat().is_empty());
}

#[test]
fn far_outliers_of_a_tight_relation_keep_their_order() {
    let mut matrix = related(20_000, 1e4, 6);
    matrix.slice_mut(s![..2, ..]).assign(&array![[1.5, -1.5e4], [1.7, -1.7e4]]);
    for family in Family::ALL {
        assert_eq!(detect(&matrix, Some(family)).ranking[..2], [1, 0]);
    }
}

#[test]
fn tables_that_have_no_copula_are_refused() {
    let error = |matrix: Array2<f64>| {
        detect_on(matrix.view(), Copula::default(), &Pool::sequential()).unwrap_err()
    };
    assert!(matches!(error(Array2::eye(3)), Error::NotAPair(3)));
    assert!(matches!(error(array![[1.0], [2.0]]), Error::NotAPair(1)));
    let constant = array![[1.0, 0.0], [2.0, -0.0], [f64::NAN, 7.0]];
    assert!(matches!(error(constant), Error::Feature { column, .. } if column.position == 1));
}
