//! Sparse matrices give the trees and the scores of their dense copies.

use isogrove_forest::{Error, Forest, Members, Params, Population, Sparse};
use isogrove_scheduler::{Mode, Pool};
use ndarray::{Array2, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// With values on both sides of zero, repeated rows, and a column that is constant but not zero.
fn table(rows: usize, columns: usize, density: f64) -> Array2<f64> {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut table = Array2::from_shape_simple_fn((rows, columns), || {
        if rng.random_bool(density) { rng.random_range(-2..4).into() } else { 0.0 }
    });
    table.column_mut(1).fill(7.0);
    for row in (1..rows).filter(|row| row % 8 < 4) {
        let before = table.row(row - 1).to_owned();
        table.row_mut(row).assign(&before);
    }
    table
}

/// The arrays of the compressed rows, with a few explicit zeros.
fn compress(table: &Array2<f64>) -> (Vec<i32>, Vec<i32>, Vec<f32>) {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for (number, row) in table.rows().into_iter().enumerate() {
        for (column, &value) in row.iter().enumerate() {
            if value != 0.0 || (number + column) % 97 == 0 {
                indices.push(column as i32);
                values.push(value as f32);
            }
        }
        offsets.push(indices.len() as i32);
    }
    (offsets, indices, values)
}

#[test]
fn trees_and_scores_are_those_of_the_dense_matrix() {
    let pool = Pool::new(Mode::WorkStealing, 2).unwrap();
    for (rows, columns, density) in [
        (700, 5, 0.5),
        (300, 90, 0.1),
        (600, 3000, 0.004),
        (90, 70_000, 0.0003),
        (20, 99, 0.0),
        (300, 4000, 0.03),
    ] {
        let mut table = table(rows, columns, density);
        table[[9, 3]] = f64::NAN;
        let (offsets, indices, values) = compress(&table);
        let sparse = Sparse::from_csr(table.dim(), &offsets, &indices, &values).unwrap();
        let left_out = sparse.incomplete_rows();
        // A contiguous matrix of few entries is itself grown on as a sparse one.
        let by_column = table.t().as_standard_layout().into_owned().reversed_axes();
        let doubled = Array2::from_shape_fn((rows, 2 * columns), |(row, at)| table[[row, at / 2]]);
        let layouts = [table.view(), by_column.view(), doubled.slice(s![.., ..;2])];
        for (bootstrap, max_features) in [(false, None), (true, Some(3)), (false, Some(80))] {
            let params = Params { trees: 20, bootstrap, max_features, ..Params::default() };
            let members = Members::without(rows, &left_out);
            let forest = Forest::grow_sparse(&sparse, members, params, &pool).unwrap();
            for dense in layouts {
                let population = Population::without(dense, &[9]);
                let dense = Forest::grow(population, params, &pool).unwrap();
                assert!(forest.trees() == dense.trees(), "{columns} columns");
            }

            let bits =
                |scores: Vec<f64>| Vec::from_iter(scores.iter().map(|s| s.max(-1.0).to_bits()));
            let expected = bits(forest.score(table.view(), &pool).unwrap());
            assert_eq!(bits(forest.score_sparse(&sparse, &pool).unwrap()), expected);
        }
    }
}

#[test]
fn empty_columns_cost_nothing() {
    let (offsets, mut indices) = (Vec::from_iter(0..=300), vec![5; 300]);
    indices[17] = i32::MAX - 1;
    let sparse =
        Sparse::from_csr((300, i32::MAX as usize), &offsets, &indices, &[1.0; 300]).unwrap();
    let (params, pool) = (Params::default(), Pool::sequential());
    let forest = Forest::grow_sparse(&sparse, Members::all(300), params, &pool).unwrap();
    let scores = forest.score_sparse(&sparse, &pool).unwrap();
    assert!(scores[17] > 0.8 && scores[0] < 0.5);

    let mismatched = Forest::grow_sparse(&sparse, Members::all(301), params, &pool);
    assert_eq!(mismatched.err(), Some(Error::Members { expected: 301, found: 300 }));
}
