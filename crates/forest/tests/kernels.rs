//! Every kernel against a plain walk, and the walk against the formula in floating point.

use isogrove_forest::{Forest, Kernel, Node, Params, Population, Tree, expected_path_length};
use isogrove_scheduler::{Mode, Pool};
use ndarray::{Array2, ArrayView1, ArrayView2, ShapeBuilder, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_distr::{Cauchy, StandardNormal};
use rand_pcg::Pcg64;

/// Columns of every kind that has tripped up a kernel, in rotation from `first_kind`.
fn table(rows: usize, columns: usize, first_kind: usize, rng: &mut Pcg64) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(_, column)| {
        let normal: f64 = rng.sample(StandardNormal);
        match (first_kind + column) % 10 {
            0 => normal,
            1 => rng.sample::<f64, _>(Cauchy::new(0.0, 1.0).unwrap()).powi(3),
            2 => f64::from(rng.random_range(-2..3)),
            3 => 7.0,
            4 => 1e15 + f64::from(rng.random_range(0..40)) / 8.0,
            5 => rng.random_range(-1.0..1.0) * 1.7e308,
            6 => normal * 1e-320,
            7 => normal + 1e12 * f64::from(rng.random_range(0..3)),
            8 => [-0.0, 0.0, 5e-324, -5e-324][rng.random_range(0..4)],
            _ => f64::from(rng.random_bool(0.02)),
        }
    })
}

/// Moves about half of the cells onto a threshold of their column, or to the float beside it.
fn crowd_thresholds(rows: &mut Array2<f64>, forest: &Forest, rng: &mut Pcg64) {
    let mut thresholds = vec![Vec::new(); rows.ncols()];
    for node in forest.trees().iter().flat_map(Tree::nodes) {
        if let Node::Split { feature, threshold, .. } = node {
            thresholds[feature].extend([threshold.next_down(), threshold, threshold.next_up()]);
        }
    }
    for ((_, column), cell) in rows.indexed_iter_mut() {
        let near = &thresholds[column];
        if !near.is_empty() && rng.random() {
            *cell = near[rng.random_range(0..near.len())];
        }
    }
}

/// The path length in floating point, and in the leaf's own units.
fn plain_walk(nodes: &[Node], row: ArrayView1<f64>) -> (f64, u32) {
    let (mut node, mut depth) = (0, 0.0);
    loop {
        match nodes[node] {
            Node::Leaf { rows, units } => return (depth + expected_path_length(rows), units),
            Node::Split { feature, threshold, left } => {
                node = if row[feature] <= threshold { left } else { left + 1 };
                depth += 1.0;
            }
        }
    }
}

fn score_on(kernel: Kernel, forest: &Forest, rows: ArrayView2<f64>) -> Vec<f64> {
    let mut scores = vec![-1.0; rows.nrows()];
    let pool = Pool::sequential();
    forest.score_into(rows, &mut scores, kernel, &pool).unwrap();
    scores
}

fn bits(scores: &[f64]) -> Vec<u64> {
    scores.iter().map(|score| score.to_bits()).collect()
}

fn check_kernels(forest: &Forest, rows: ArrayView2<f64>) {
    let trees: Vec<Vec<_>> = forest.trees().iter().map(|t| t.nodes().collect()).collect();
    let count = trees.len() as f64;
    let walked = score_on(Kernel::Walk, forest, rows);
    for (row, &score) in rows.rows().into_iter().zip(&walked) {
        let ends = trees.iter().map(|nodes| plain_walk(nodes, row));
        let (path, units) =
            ends.fold((0.0, 0), |sum, end| (sum.0 + end.0, sum.1 + u64::from(end.1)));
        let units_behind_score = -score.log2() * count * f64::from(1 << 20);
        assert_eq!(units_behind_score.round() as u64, units);
        let formula = (-path / count / expected_path_length(forest.sample())).exp2();
        assert!((score - formula).abs() < 3.4e-7, "{score} is not {formula}");
    }
    for kernel in Kernel::available() {
        assert!(bits(&score_on(kernel, forest, rows)) == bits(&walked), "{kernel} differs");
    }
}

fn check_shape(columns: usize, first_kind: usize, params: Params, rows: usize) {
    let rng = &mut Pcg64::seed_from_u64(params.seed);
    let training = table(params.sample + 40, columns, first_kind, rng);
    let population = Population::all(training.view());
    let forest = Forest::grow(population, params, &Pool::sequential()).unwrap();
    let mut rows = table(rows, columns, first_kind, rng);
    check_kernels(&forest, rows.view());
    crowd_thresholds(&mut rows, &forest, rng);
    check_kernels(&forest, rows.view());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 120,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_kernel_equals_a_plain_walk(
        columns in prop_oneof![1..4usize, 1..40usize],
        first_kind in 0..10usize,
        trees in prop_oneof![1..10usize, 1..120usize],
        sample in prop_oneof![2..9usize, 2..400usize],
        rows in prop_oneof![0..20usize, 505..520usize, 0..1300usize],
        seed: u64,
    ) {
        check_shape(columns, first_kind, Params { trees, sample, seed, ..Params::default() }, rows);
    }
}

#[test]
fn large_forests_equal_a_plain_walk() {
    // More trees than a grove's sums can hold; several groves; a deep search; one split to a
    // column, which takes the most slots; a tree too large to slice.
    let shapes = [(3, 2500, 4), (4, 400, 256), (1, 30, 4096), (9000, 160, 200), (1, 1, 1 << 21)];
    for (columns, trees, sample) in shapes {
        let first_kind = if trees == 1 { 5 } else { 0 };
        let rows = if columns > 100 { 40 } else { 600 };
        check_shape(
            columns,
            first_kind,
            Params { trees, sample, seed: 5, ..Params::default() },
            rows,
        );
    }
}

fn default_forest(rows: ArrayView2<f64>, pool: &Pool) -> Forest {
    Forest::grow(Population::all(rows), Params::default(), pool).unwrap()
}

#[test]
fn memory_layout_changes_nothing() {
    let pool = Pool::sequential();
    let wide = table(1400, 14, 0, &mut Pcg64::seed_from_u64(2));
    let strided = wide.slice(s![..;-2, 1..;2]);
    let mut by_columns = Array2::zeros(strided.raw_dim().f());
    by_columns.assign(&strided);
    let by_rows = strided.as_standard_layout();

    let forest = default_forest(by_rows.view(), &pool);
    let expected = score_on(Kernel::Walk, &forest, by_rows.view());
    for rows in [strided, by_columns.view()] {
        assert!(default_forest(rows, &pool).trees() == forest.trees());
        for kernel in Kernel::available() {
            assert!(score_on(kernel, &forest, rows) == expected, "{kernel} differs");
        }
    }
}

#[test]
fn a_value_that_is_not_finite_costs_only_its_row() {
    let mut rows = table(1100, 5, 0, &mut Pcg64::seed_from_u64(3));
    let forest = default_forest(rows.view(), &Pool::sequential());
    let mut expected = score_on(Kernel::Walk, &forest, rows.view());
    // Column 3 is constant, so no tree reads it.
    for (row, column, value) in
        [(0, 0, f64::NAN), (511, 3, f64::INFINITY), (1099, 4, -f64::INFINITY)]
    {
        rows[[row, column]] = value;
        expected[row] = -1.0;
    }
    for kernel in Kernel::available() {
        let scores = score_on(kernel, &forest, rows.view());
        let marked: Vec<_> = scores.iter().map(|&s| if s.is_nan() { -1.0 } else { s }).collect();
        assert!(marked == expected, "{kernel} differs");
    }
}

#[test]
fn every_mode_and_worker_count_gives_the_same_trees_and_scores() {
    let rows = table(5000, 6, 0, &mut Pcg64::seed_from_u64(4));
    let forest = default_forest(rows.view(), &Pool::sequential());
    let expected = score_on(Kernel::Walk, &forest, rows.view());
    for mode in Mode::ALL {
        for workers in [1, 2, 3, 16] {
            let pool = Pool::new(mode, workers).unwrap();
            let again = default_forest(rows.view(), &pool);
            assert!(again.trees() == forest.trees());
            // A small first batch is scored by groves of its own.
            let first = rows.slice(s![..1500, ..]);
            assert!(again.score(first, &pool).unwrap() == expected[..1500]);
            assert!(again.score(rows.view(), &pool).unwrap() == expected);
        }
    }
}

#[test]
fn few_rows_are_walked_and_many_are_sliced() {
    let rows = table(1000, 2, 0, &mut Pcg64::seed_from_u64(6));
    let forest = default_forest(rows.view(), &Pool::sequential());
    assert_eq!(forest.kernel_for(1), Kernel::Walk);
    assert_eq!(forest.kernel_for(100_000), Kernel::available()[0]);
}
