//! The extended forest on shapes, on awkward tables, and through saving and loading.

use isogrove_forest::extended::{ExtendedForest, Params, Scoring};
use isogrove_forest::{Error, Population};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{Recipe, Shape};
use ndarray::{Array2, Axis, array, concatenate, s};
use serde_json::{Value, json};

fn generate(shape: Shape, rows: usize, features: usize, seed: u64) -> Array2<f64> {
    let recipe = Recipe { rows, features, anomaly_ratio: 0.0, shape, seed };
    recipe.generate(&Pool::sequential()).unwrap().matrix
}

fn with(change: impl FnOnce(&mut Params)) -> Params {
    let mut params = Params::default();
    change(&mut params);
    params
}

fn grow(rows: &Array2<f64>, params: Params) -> ExtendedForest {
    ExtendedForest::grow(Population::all(rows.view()), params, &Pool::sequential()).unwrap()
}

fn score(forest: &ExtendedForest, rows: &Array2<f64>) -> Vec<f64> {
    forest.score(rows.view(), &Pool::sequential()).unwrap()
}

fn own_scores(rows: &Array2<f64>) -> Vec<f64> {
    score(&grow(rows, Params::default()), rows)
}

fn share_above(threshold: f64, scores: &[f64]) -> f64 {
    scores.iter().filter(|&&score| score > threshold).count() as f64 / scores.len() as f64
}

/// The share of `rows` above the 90th percentile of the `training` rows.
fn flagged_at_90(training: &Array2<f64>, params: Params, rows: &Array2<f64>) -> f64 {
    let forest = grow(training, params);
    let mut own = score(&forest, training);
    own.sort_by(f64::total_cmp);
    share_above(own[(own.len() - 1) * 9 / 10], &score(&forest, rows))
}

/// The share of `rows` whose scaled score is above one half.
fn flagged_at_half(training: &Array2<f64>, rows: &Array2<f64>) -> f64 {
    let forest = grow(training, Params::default());
    let floor = score(&forest, training).into_iter().fold(1.0, f64::min);
    share_above(floor.midpoint(forest.ceiling()), &score(&forest, rows))
}

#[test]
fn a_tenth_of_the_training_rows_pass_their_90th_percentile() {
    let blobs = generate(Shape::Blobs, 2000, 2, 1);
    assert_eq!(flagged_at_90(&blobs, Params::default(), &blobs), 0.1);
}

#[test]
fn about_a_tenth_of_fresh_rows_pass_it_too() {
    for (shape, features) in [(Shape::Blobs, 2), (Shape::Gaussian, 10)] {
        // The percentile of a small table is noisy, so take the mean over many.
        for (rows, tables) in [(100, 30), (400, 10), (2000, 2), (30_000, 1)] {
            let flagged = (0..tables).map(|seed| {
                let training = generate(shape, rows, features, seed);
                let fresh = generate(shape, 2000, features, 100 + seed);
                flagged_at_90(&training, with(|p| p.seed = seed), &fresh)
            });
            let share = flagged.sum::<f64>() / tables as f64;
            assert!((0.08..0.12).contains(&share), "{rows} of {shape}: {share}");
        }
    }
}

#[test]
fn only_the_correction_finds_the_gap_between_two_rings() {
    let rings = generate(Shape::NestedRings, 900, 2, 1);
    let gap = Array2::from_shape_fn((360, 2), |(row, column)| {
        let (sin, cos) = (row as f64).to_radians().sin_cos();
        (5.0 + 0.25 * (row % 5) as f64) * [sin, cos][column]
    });
    assert!(flagged_at_90(&rings, Params::default(), &gap) >= 0.95);
    assert!(flagged_at_90(&rings, with(|p| p.nearest = false), &gap) < 0.2);
}

#[test]
fn a_blob_is_odd_until_it_is_trained_on() {
    let square = generate(Shape::Square, 250, 2, 1);
    let blob = generate(Shape::Gaussian, 100, 2, 2) * 0.5 + 15.0;
    assert_eq!(flagged_at_half(&square, &blob), 1.0);
    assert_eq!(flagged_at_half(&concatenate![Axis(0), square, blob], &blob), 0.0);
}

#[test]
fn a_narrow_column_counts_only_with_scaling() {
    let rows = Array2::from_shape_fn((1000, 2), |(row, column)| {
        [5.0 + (row * 37 % 113) as f64, 1e5 + 1900.0 * row as f64][column]
    });
    let rise = |auto_scale| {
        let forest = grow(&rows, with(|p| p.auto_scale = auto_scale));
        let scores = score(&forest, &array![[60.0, 1.05e6], [250.0, 1.05e6]]);
        scores[1] - scores[0]
    };
    assert!(rise(true) > 0.2);
    assert!(rise(false).abs() < 0.05);
}

#[test]
fn origins_and_units_do_not_matter() {
    let mut rows = generate(Shape::Mixed, 1500, 4, 1);
    rows.column_mut(3).fill(2.0);
    let moved = (&rows + array![1e4, -3.0, 0.0, 9.0]) * array![1.0, 1e-9, 2.54e12, 7.0];
    for (before, after) in own_scores(&rows).into_iter().zip(own_scores(&moved)) {
        assert!((before - after).abs() < 1e-6);
    }
}

#[test]
fn level_zero_cuts_along_the_axes() {
    // Once a row is beyond every cut on one axis, only a slanted cut can tell how far.
    let rows = generate(Shape::Gaussian, 500, 2, 1);
    let far = array![[1e3, 1e6], [1e6, 1e3]];
    let scores = |level| score(&grow(&rows, with(|p| p.extension_level = level)), &far);
    assert_eq!(scores(Some(0))[0], scores(Some(0))[1]);
    assert_ne!(scores(None)[0], scores(None)[1]);
    assert_eq!(scores(Some(1)), scores(None));
    assert_eq!(scores(Some(usize::MAX)), scores(None));
}

#[test]
fn the_correction_can_be_left_out_when_scoring_or_when_growing() {
    let rows = generate(Shape::Clusters, 700, 3, 1);
    let (forest, mut scores) = (grow(&rows, Params::default()), vec![0.0; 700]);
    let scoring = Scoring { nearest: false, ..Scoring::default() };
    forest.score_into(rows.view(), &mut scores, scoring, &Pool::sequential()).unwrap();
    assert_eq!(scores, score(&grow(&rows, with(|p| p.nearest = false)), &rows));
    assert_ne!(scores, score(&forest, &rows));
}

#[test]
fn every_pool_batch_and_layout_gives_the_same_bits() {
    let rows = generate(Shape::Mixed, 9000, 5, 1);
    let params = with(|p| p.trees = 20);
    let expected = score(&grow(&rows, params), &rows);
    for (mode, workers) in Mode::ALL.into_iter().zip([1, 2, 3, 4, 5]) {
        let pool = Pool::new(mode, workers).unwrap();
        let forest = ExtendedForest::grow(Population::all(rows.view()), params, &pool).unwrap();
        assert_eq!(forest.score(rows.view(), &pool).unwrap(), expected);
        for batch in [0..0, 7..8, 40..90, 100..1234] {
            let scores = forest.score(rows.slice(s![batch.clone(), ..]), &pool);
            assert_eq!(scores.unwrap(), expected[batch]);
        }
    }
    let by_columns = rows.t().as_standard_layout().into_owned().reversed_axes();
    assert_eq!(score(&grow(&by_columns, params), &by_columns), expected);
}

#[test]
fn leaving_rows_out_is_the_same_as_deleting_them() {
    let pool = Pool::sequential();
    let clean = generate(Shape::Gaussian, 300, 2, 1);
    let dirty = concatenate![Axis(0), array![[1.0, f64::NAN], [f64::INFINITY, 0.0]], clean];
    let population = Population::without(dirty.view(), &[0, 1]);
    let scores =
        score(&ExtendedForest::grow(population, Params::default(), &pool).unwrap(), &dirty);
    assert!(scores[0].is_nan() && scores[1].is_nan());
    assert_eq!(scores[2..], own_scores(&clean));

    let refused =
        ExtendedForest::grow(Population::all(dirty.slice(s![1.., ..])), Params::default(), &pool);
    assert_eq!(refused.unwrap_err(), Error::NotFinite { row: 0, column: 0 });
}

#[test]
fn rows_that_cannot_be_split_score_one_half() {
    for rows in [Array2::from_elem((50, 3), 4.0), array![[1.0]], array![[1.0], [2.0]]] {
        assert_eq!(own_scores(&rows), vec![0.5; rows.nrows()]);
        assert_eq!(flagged_at_half(&rows, &rows), 0.0);
    }
}

#[test]
fn a_sample_larger_than_the_table_is_the_table() {
    let rows = generate(Shape::Gaussian, 10, 2, 1);
    assert_eq!(own_scores(&rows), score(&grow(&rows, with(|p| p.sample = 10)), &rows));
}

#[test]
fn constant_columns_change_no_score_until_they_change() {
    let narrow = generate(Shape::Gaussian, 300, 5, 1);
    let mut wide = Array2::from_elem((300, 20_000), 3.0);
    wide.slice_mut(s![.., ..;4000]).assign(&narrow);
    let forest = grow(&wide, Params::default());
    let mut expected = own_scores(&narrow);
    (wide[[7, 1]], expected[7]) = (3.001, 1.0);
    assert_eq!(score(&forest, &wide), expected);
}

#[test]
fn a_lone_value_stands_out_at_any_magnitude() {
    let pairs =
        [(0.0, 1.0), (-1e308, 1e308), (1e15, 1e15 + 1.0), (1.0, 1f64.next_up()), (0.0, 1e-300)];
    for (seed, (usual, lone)) in (0..).zip(pairs) {
        let mut rows = Array2::from_elem((200, 1), usual);
        rows[[9, 0]] = lone;
        let scores = score(&grow(&rows, with(|p| p.seed = seed)), &rows);
        assert!(scores[9] > 0.7 && scores[9] < 1.0 && scores[0] < 0.4, "{lone}");
    }
}

#[test]
fn extreme_values_get_finite_scores() {
    let rows = array![[-1e308, 0.0], [0.0, 1e-300], [1e308, 0.0], [f64::MAX, 0.0]];
    for auto_scale in [false, true] {
        let forest = grow(&rows, with(|p| p.auto_scale = auto_scale));
        let probes = concatenate![Axis(0), rows, array![[f64::MIN, f64::MAX]]];
        assert!(score(&forest, &probes).iter().all(|&s| s > 0.0 && s < 1.0));
    }
}

#[test]
fn huge_trees_and_many_trees_find_the_outlier() {
    let mut rows = generate(Shape::Gaussian, 40_000, 3, 1);
    rows.row_mut(5).fill(12.0);
    for (trees, sample) in [(8, 40_000), (5000, 16)] {
        let forest = grow(&rows, with(|p| (p.trees, p.sample) = (trees, sample)));
        let scores = score(&forest, &rows.slice(s![..200, ..]).to_owned());
        assert_eq!(scores.iter().filter(|&&score| score >= scores[5]).count(), 1);
    }
}

#[test]
fn a_loaded_forest_gives_the_same_bits() {
    let rows = generate(Shape::Mixed, 600, 4, 1);
    for params in [
        Params::default(),
        with(|p| (p.nearest, p.auto_scale) = (false, false)),
        with(|p| (p.extension_level, p.trees) = (Some(1), 2)),
        with(|p| p.sample = 2),
    ] {
        let forest = grow(&rows, params);
        let loaded = serde_json::from_value(json!(forest)).unwrap();
        assert_eq!(score(&loaded, &rows), score(&forest, &rows));
        assert_eq!(loaded.ceiling(), forest.ceiling());
    }
}

/// Every value in `value`, itself included, as a JSON pointer.
fn pointers(value: &Value, here: String) -> Vec<String> {
    let below: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|i: usize| i.to_string()).zip(items).collect(),
        Value::Object(fields) => fields.keys().cloned().zip(fields.values()).collect(),
        _ => Vec::new(),
    };
    let below = below.into_iter().flat_map(|(key, value)| pointers(value, format!("{here}/{key}")));
    below.chain([here.clone()]).collect()
}

#[test]
fn an_altered_forest_is_refused_or_scores_within_bounds() {
    let rows = generate(Shape::Gaussian, 20, 3, 1);
    let (mut refused, mut accepted) = (0, 0);
    for (extension_level, nearest) in [(None, true), (Some(1), false)] {
        let params = Params { trees: 2, sample: 12, extension_level, nearest, ..Params::default() };
        let saved = json!(grow(&rows, params));
        for pointer in pointers(&saved, String::new()) {
            let changes = match saved.pointer(&pointer).unwrap() {
                Value::Array(items) => {
                    let twice = [&items[..], items].concat();
                    json!([[], items.get(1..), twice, [0]])
                }
                _ => json!([
                    0,
                    1,
                    3,
                    13,
                    20,
                    99_999_999,
                    u32::MAX,
                    u64::MAX,
                    -1e308,
                    1e38,
                    true,
                    false,
                    null
                ]),
            };
            for change in changes.as_array().unwrap() {
                let mut altered = saved.clone();
                *altered.pointer_mut(&pointer).unwrap() = change.clone();
                let Ok(forest) = serde_json::from_value::<ExtendedForest>(altered) else {
                    refused += 1;
                    continue;
                };
                accepted += 1;
                let mut scores = score(&forest, &Array2::ones((1, forest.features())));
                scores.push(forest.ceiling());
                assert!(scores.iter().all(|score| (0.0..=1.0).contains(score)), "{pointer}");
            }
        }
    }
    assert!(refused > 100 && accepted > 100);
}
