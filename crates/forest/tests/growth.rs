//! The trees that are grown, on ordinary tables and on those that broke other isolation forests.

use isogrove_forest::{Error, Forest, Node, Params, Population, Tree, Weights};
use isogrove_scheduler::Pool;
use ndarray::{Array2, Axis, array};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn uniform(rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = Pcg64::seed_from_u64(1);
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

fn try_grow(rows: &Array2<f64>, params: Params) -> Result<Forest, Error> {
    Forest::grow(Population::all(rows.view()), params, &Pool::sequential())
}

fn with(trees: usize, sample: usize) -> Params {
    Params { trees, sample, ..Params::default() }
}

fn scores(rows: &Array2<f64>, params: Params) -> Vec<f64> {
    let forest = try_grow(rows, params).unwrap();
    forest.score(rows.view(), &Pool::sequential()).unwrap()
}

/// The depth and size of each leaf.
fn leaves(tree: &Tree) -> Vec<(u32, usize)> {
    let leaf = |(node, depth)| match node {
        Node::Split { .. } => None,
        Node::Leaf { rows, .. } => Some((depth, rows)),
    };
    tree.nodes().zip(tree.node_depths()).filter_map(leaf).collect()
}

fn splits(tree: &Tree) -> impl Iterator<Item = (usize, f64)> {
    tree.nodes().filter_map(|node| match node {
        Node::Split { feature, threshold, .. } => Some((feature, threshold)),
        Node::Leaf { .. } => None,
    })
}

#[test]
fn leaves_hold_the_whole_sample_within_the_depth_limit() {
    for (sample, limit) in [(3, 1), (100, 7), (256, 8), (257, 9)] {
        let forest = try_grow(&uniform(1000, 3), with(20, sample)).unwrap();
        for leaves in forest.trees().iter().map(leaves) {
            assert_eq!(leaves.iter().map(|leaf| leaf.1).sum::<usize>(), sample);
            assert!(leaves.iter().all(|&(depth, rows)| rows > 0 && (rows <= 2 || depth == limit)));
        }
    }
}

#[test]
fn thresholds_are_uniform_over_the_range() {
    let forest = try_grow(&array![[10.0], [10.5], [20.0]], with(5000, 3)).unwrap();
    let mut counts = [0u32; 10];
    for tree in forest.trees() {
        counts[splits(tree).next().unwrap().1 as usize - 10] += 1;
    }
    // Each count is binomial with mean 500 and deviation 21.
    assert!(counts.iter().all(|count| count.abs_diff(500) < 85), "{counts:?}");
}

#[test]
fn three_rows_score_as_worked_out_by_hand() {
    // The first cut isolates 0 one time in ten, and otherwise 10. The other two end at depth 2.
    let c = 1.207_392_357_589_623;
    let expected = [1.9, 2.0, 1.1].map(|path: f64| (-path / c).exp2());
    let found = scores(&array![[0.0], [1.0], [10.0]], with(20_000, 256));
    for (found, expected) in found.into_iter().zip(expected) {
        assert!((found - expected).abs() < 0.003, "{found} is not {expected}");
    }
}

#[test]
fn rows_that_cannot_be_told_apart_score_one_half() {
    for rows in
        [Array2::ones((50, 3)), Array2::ones((5000, 1)), array![[1.0]], array![[1.0], [2.0]]]
    {
        assert!(scores(&rows, Params::default()).iter().all(|&score| score == 0.5));
    }
}

#[test]
fn a_sample_larger_than_the_table_is_the_whole_table() {
    let rows = uniform(10, 2);
    assert_eq!(scores(&rows, with(100, 256)), scores(&rows, with(100, 10)));
}

#[test]
fn a_column_that_is_one_only_once_fits_for_every_seed() {
    let mut rows = Array2::zeros((400, 1));
    rows[[77, 0]] = 1.0;
    for seed in 0..50 {
        let scores = scores(&rows, Params { seed, ..Params::default() });
        assert!(scores[77] > 0.7 && scores[0] < 0.5);
    }
}

#[test]
fn varying_columns_among_constant_ones_are_chosen_equally_often() {
    let varying = [0, 1, 2, 9_000, 19_999];
    let mut rows = Array2::zeros((300, 20_000));
    for (column, values) in varying.into_iter().zip(uniform(300, 5).columns()) {
        rows.column_mut(column).assign(&values);
    }
    let forest = try_grow(&rows, Params::default()).unwrap();
    let chosen: Vec<_> = forest.trees().iter().flat_map(splits).map(|split| split.0).collect();
    for column in varying {
        let share = chosen.iter().filter(|&&c| c == column).count() as f64 / chosen.len() as f64;
        assert!((share - 0.2).abs() < 0.02, "column {column} has {share}");
    }
}

#[test]
fn a_column_that_stops_varying_is_passed_over_without_bias() {
    let mut rows = uniform(2000, 12);
    rows.slice_mut(ndarray::s![.., 1..10]).mapv_inplace(f64::round);
    let forest = try_grow(&rows, with(400, 256)).unwrap();
    let mut counts = [0.0; 12];
    forest.trees().iter().flat_map(splits).for_each(|(feature, _)| counts[feature] += 1.0);
    for column in [10, 11] {
        assert!((counts[column] / counts[0] - 1.0f64).abs() < 0.06, "{counts:?}");
    }
}

#[test]
fn extreme_and_barely_different_values_are_split() {
    let one = 1f64;
    let tables = [
        [-1e308, 0.0, 0.0, 1e308],
        [f64::MIN, f64::MIN, 0.0, f64::MAX],
        [one, one, one, one.next_up()],
        [1e15, 1e15, 1e15, 1e15 + 0.125],
        [0.0, 0.0, -0.0, 5e-324],
    ];
    for values in tables {
        let rows = Array2::from_shape_vec((4, 1), values.to_vec()).unwrap();
        let forest = try_grow(&rows, Params::default()).unwrap();
        assert!(forest.trees().iter().flat_map(leaves).all(|(depth, rows)| depth > 0 && rows > 0));
        let scores = scores(&rows, Params::default());
        assert!(scores[3] > scores[1] && scores[3] < 1.0, "{values:?} gave {scores:?}");
    }
}

#[test]
fn trees_are_no_larger_for_a_million_rows_than_for_a_thousand() {
    let size = |rows| {
        let forest = try_grow(&uniform(rows, 2), Params::default()).unwrap();
        forest.trees().iter().map(Tree::splits).sum::<usize>() as f64
    };
    assert!((size(1_000_000) / size(1000) - 1.0).abs() < 0.1);
}

#[test]
fn a_tree_depends_on_the_seed_and_not_on_how_many_follow() {
    // With 2 trees the samples do not cover the table, and with 50 they do.
    let mut rows = uniform(3000, 4);
    rows.column_mut(1).fill(3.0);
    let (few, many) =
        (try_grow(&rows, with(2, 256)).unwrap(), try_grow(&rows, with(50, 256)).unwrap());
    assert!(few.trees() == &many.trees()[..2]);
    assert!(few.trees()[0] != few.trees()[1]);
    let other = try_grow(&rows, Params { seed: 43, ..with(2, 256) }).unwrap();
    assert!(other.trees().iter().all(|tree| !many.trees().contains(tree)));
}

#[test]
fn leaving_rows_out_is_deleting_them() {
    let mut rows = uniform(900, 3);
    let left_out = [0, 1, 450, 899];
    let kept: Vec<_> = (0..900).filter(|row| !left_out.contains(row)).collect();
    let expected = try_grow(&rows.select(Axis(0), &kept), Params::default()).unwrap();
    left_out.iter().for_each(|&row| rows[[row, 1]] = f64::NAN);

    let population = Population::without(rows.view(), &left_out);
    let forest = Forest::grow(population, Params::default(), &Pool::sequential()).unwrap();
    assert!(forest.trees() == expected.trees());
    assert!(matches!(try_grow(&rows, Params::default()), Err(Error::NotFinite { column: 1, .. })));
}

#[test]
fn wrong_settings_and_shapes_are_errors() {
    let rows = uniform(10, 2);
    assert_eq!(try_grow(&rows, with(0, 256)).err(), Some(Error::Trees(0)));
    assert_eq!(try_grow(&rows, with(1, 1)).err(), Some(Error::Sample(1)));
    assert_eq!(try_grow(&uniform(0, 2), with(1, 2)).err(), Some(Error::NoRows));
    assert_eq!(try_grow(&uniform(2, 0), with(1, 2)).err(), Some(Error::NoFeatures));
    let forest = try_grow(&rows, Params::default()).unwrap();
    let scored = forest.score(uniform(1, 3).view(), &Pool::sequential());
    assert_eq!(scored, Err(Error::Width { expected: 2, found: 3 }));
}

#[test]
fn single_precision_rows_give_the_trees_of_their_widened_copy() {
    let narrow = uniform(600, 5).mapv(|value| value as f32);
    let forest =
        Forest::grow(Population::all(narrow.view()), Params::default(), &Pool::sequential());
    assert!(
        forest.unwrap().trees()
            == try_grow(&narrow.mapv(f64::from), Params::default()).unwrap().trees()
    );
}

#[test]
fn each_tree_keeps_to_its_own_draw_of_features() {
    let params = Params { max_features: Some(2), ..Params::default() };
    let mut trees_using = [0; 5];
    for tree in try_grow(&uniform(600, 5), params).unwrap().trees() {
        let uses = |wanted| {
            tree.nodes()
                .any(|node| matches!(node, Node::Split { feature, .. } if feature == wanted))
        };
        let used = Vec::from_iter((0..5).filter(|&feature| uses(feature)));
        assert_eq!(used.len(), 2);
        used.into_iter().for_each(|feature| trees_using[feature] += 1);
    }
    // Each count has mean 40 and deviation 4.9.
    assert!(trees_using.iter().all(|count| (22..=58).contains(count)), "{trees_using:?}");
}

#[test]
fn a_bootstrap_misses_a_row_as_often_as_it_should() {
    let mut rows = Array2::zeros((50, 1));
    rows[[7, 0]] = 1.0;
    let stumps = |bootstrap| {
        let forest = try_grow(&rows, Params { bootstrap, ..with(2000, 50) }).unwrap();
        forest.trees().iter().filter(|tree| tree.splits() == 0).count()
    };
    // 2000 × (49 / 50)⁵⁰ is 728, with a deviation of 22.
    assert_eq!(stumps(false), 0);
    assert!(stumps(true).abs_diff(728) < 80);
}

#[test]
fn a_bootstrap_counts_each_row_once() {
    let forest = try_grow(&uniform(50, 2), Params { bootstrap: true, ..with(1000, 50) }).unwrap();
    let rows: usize = forest.trees().iter().map(|tree| tree.node_rows()[0]).sum();
    // 50 × (1 − (49 / 50)⁵⁰) is 31.79, with a deviation of 2.2 for one tree.
    assert!(rows.abs_diff(31_792) < 280, "{rows}");
}

#[test]
fn whole_weights_give_the_trees_of_repeated_rows() {
    for (count, bootstrap) in [(30, false), (900, false), (900, true)] {
        let (mut rows, params) = (uniform(count, 3), Params { bootstrap, ..with(20, 256) });
        let times = |row: usize| row * row % 5;
        let repeated = Vec::from_iter((0..count).flat_map(|row| vec![row; times(row)]));
        let expected = try_grow(&rows.select(Axis(0), &repeated), params).unwrap();

        rows[[5, 1]] = f64::NAN;
        let weights = Vec::from_iter((0..count).map(|row| times(row) as f64));
        let weights = Weights::new(&weights, count, &[]).unwrap();
        let population = Population::weighted(rows.view(), &weights);
        let forest = Forest::grow(population, params, &Pool::sequential()).unwrap();
        assert!(forest.trees() == expected.trees());
    }
}

#[test]
fn equal_weights_below_one_change_nothing() {
    let rows = uniform(700, 3);
    let weights = Weights::new(&[1.0 / 700.0; 700], 700, &[]).unwrap();
    let population = Population::weighted(rows.view(), &weights);
    let forest = Forest::grow(population, Params::default(), &Pool::sequential()).unwrap();
    assert!(forest.trees() == try_grow(&rows, Params::default()).unwrap().trees());
}
