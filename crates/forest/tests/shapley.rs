//! Shapley values against their definition, and against the scores that they explain.

use isogrove_forest::{Error, Forest, InstructionSet, Node, Params, Population, mean_path_lengths};
use isogrove_scheduler::{Mode, Pool};
use ndarray::{Array2, ArrayView1, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// Skewed, so that trees are uneven, and with ties in every other column.
fn table(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Pcg64::seed_from_u64(seed);
    Array2::from_shape_fn((rows, columns), |(_, column)| {
        let value = 4.0 * rng.random::<f64>().powi(3);
        if column % 2 == 1 { value.round() } else { value }
    })
}

fn grow(rows: &Array2<f64>, trees: usize, sample: usize) -> Forest {
    let params = Params { trees, sample, ..Params::default() };
    Forest::grow(Population::all(rows.view()), params, &Pool::sequential()).unwrap()
}

fn explain(forest: &Forest, rows: &Array2<f64>) -> Array2<f64> {
    forest.shapley_values(rows.view(), &Pool::sequential()).unwrap()
}

/// The expected units below `node` when only the features in `known` are, and its training rows.
fn expectation(nodes: &[Node], node: usize, row: ArrayView1<f64>, known: usize) -> (f64, f64) {
    match nodes[node] {
        Node::Leaf { rows, units } => (units.into(), rows as f64),
        Node::Split { feature, threshold, left } => {
            let [(a, m), (b, n)] = [left, left + 1].map(|at| expectation(nodes, at, row, known));
            match (known >> feature & 1 == 1, row[feature] <= threshold) {
                (true, true) => (a, m + n),
                (true, false) => (b, m + n),
                (false, _) => ((a * m + b * n) / (m + n), m + n),
            }
        }
    }
}

fn assert_matches_subsets(forest: &Forest, rows: &Array2<f64>) {
    let trees = Vec::from_iter(forest.trees().iter().map(|tree| Vec::from_iter(tree.nodes())));
    let (features, unit) = (rows.ncols(), forest.unit_length() / trees.len() as f64);
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    for (row, found) in rows.rows().into_iter().zip(explain(forest, rows).rows()) {
        let worth = |known| trees.iter().map(|nodes| expectation(nodes, 0, row, known).0).sum();
        let worth: Vec<f64> = (0..1usize << features).map(worth).collect();
        assert!((worth[0] * unit - forest.expected_path_length()).abs() < 1e-12);
        for feature in 0..features {
            let gains = (0..worth.len()).filter(|known| known >> feature & 1 == 0).map(|known| {
                let size = known.count_ones() as usize;
                let orders = factorial(size) * factorial(features - size - 1);
                orders * (worth[known | 1 << feature] - worth[known])
            });
            let expected = gains.sum::<f64>() * unit / factorial(features);
            assert!((found[feature] - expected).abs() < 1e-12, "{found} lacks {expected}");
        }
    }
}

fn assert_adds_up(forest: &Forest, rows: &Array2<f64>) {
    let scores = forest.score(rows.view(), &Pool::sequential()).unwrap();
    let mut lengths = vec![0.0; scores.len()];
    mean_path_lengths(&scores, forest.sample(), &mut lengths);
    for (sum, length) in explain(forest, rows).sum_axis(Axis(1)).iter().zip(lengths) {
        assert!((forest.expected_path_length() + sum - length).abs() < 1e-10, "{sum} {length}");
    }
}

#[test]
fn values_are_those_of_enumerating_subsets() {
    for (columns, sample) in [(1, 64), (2, 3), (3, 256), (5, 40), (8, 256), (9, 4000)] {
        let forest = grow(&table(4000, columns, 1), 3, sample);
        assert_matches_subsets(&forest, &table(5, columns, 2));
    }
}

#[test]
fn a_value_on_a_threshold_goes_left() {
    let forest = grow(&table(300, 3, 1), 2, 32);
    let mut rows = table(forest.trees()[0].nodes().len(), 3, 2);
    for (row, node) in forest.trees()[0].nodes().enumerate() {
        if let Node::Split { feature, threshold, .. } = node {
            rows[[row, feature]] = threshold;
        }
    }
    assert_matches_subsets(&forest, &rows);
}

#[test]
fn values_add_up_to_the_path_length_of_any_forest() {
    for (rows, columns, sample) in [(1, 2, 2), (2, 2, 2), (500, 1500, 256), (70_000, 30, 70_000)] {
        assert_adds_up(&grow(&table(rows, columns, 1), 2, sample), &table(70, columns, 2));
    }
    let rows = table(600, 4, 1);
    let warm = grow(&rows, 9, 500).after(&grow(&rows, 4, 16)).unwrap();
    assert_adds_up(&warm, &rows);
    let loaded: Forest = serde_json::from_value(serde_json::to_value(&warm).unwrap()).unwrap();
    assert_eq!(explain(&loaded, &rows), explain(&warm, &rows));
}

#[test]
fn a_row_has_the_same_bits_in_any_batch_on_any_pool_and_instruction_set() {
    let mut rows = table(700, 6, 1);
    let forest = grow(&rows, 10, 256);
    rows[[3, 2]] = f64::INFINITY;
    let expected = explain(&forest, &rows);
    assert!(expected.row(3).iter().all(|value| value.is_nan()));
    let (expected, pool) = (expected.mapv(f64::to_bits), Pool::new(Mode::WorkStealing, 3).unwrap());
    let by_column = rows.t().as_standard_layout().into_owned().reversed_axes();
    for set in InstructionSet::available() {
        for part in [s![.., ..], s![5..6, ..], s![1..14, ..], s![..0, ..], s![99..300;2, ..]] {
            let found = forest.shapley_values_with(by_column.slice(part), set, &pool).unwrap();
            assert_eq!(found.mapv(f64::to_bits), expected.slice(part));
        }
    }
}

#[test]
fn wrong_and_impossible_batches_are_errors() {
    let (forest, pool) = (grow(&table(50, 2, 1), 1, 8), Pool::sequential());
    let wide = forest.shapley_values(table(1, 3, 1).view(), &pool);
    assert_eq!(wide, Err(Error::Width { expected: 2, found: 3 }));
    let row = table(1, 2, 1);
    let endless = forest.shapley_values(row.broadcast((1 << 50, 2)).unwrap(), &pool);
    assert!(matches!(endless, Err(Error::OutOfMemory(_))));
}
