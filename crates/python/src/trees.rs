//! The plain forest's trees and samples, as arrays.

use isogrove_detect::data::{Members, Weights};
use isogrove_detect::extend::Detector;
use isogrove_detect::{Error, IsolationForest};
use isogrove_forest::{Forest, Node, Params};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::engine::from_json;
use crate::failure::exception;

/// The most repeats that stand for weighted rows in a percentile, unless the rows are more.
const MOST_REPEATS: usize = 1 << 22;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// For each node: its left child, its feature and its training rows; then its threshold, and the
/// length of a path that ends there. A leaf has -1 for a child, and -2 for a feature and a threshold.
pub type Nodes<'py> = ([Array<'py, i64>; 3], [Array<'py, f64>; 2]);

pub fn nodes<'py>(py: Python<'py>, forest: &Forest, first: usize) -> Vec<Nodes<'py>> {
    let trees = forest.trees().iter().skip(first).map(|tree| {
        let nodes = tree.nodes().map(|node| match node {
            Node::Split { feature, threshold, left } => {
                (left as i64, feature as i64, threshold, 0.0)
            }
            Node::Leaf { units, .. } => (-1, -2, -2.0, f64::from(units) * forest.unit_length()),
        });
        let (lefts, features, thresholds, lengths): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            nodes.collect();
        let counts = [lefts, features, integers(tree.node_rows())];
        (
            counts.map(|own| own.into_pyarray(py)),
            [thresholds, lengths].map(|own| own.into_pyarray(py)),
        )
    });
    trees.collect()
}

/// The rows of each tree in a forest with these `options`, grown on a table of this `shape`.
#[pyfunction]
pub fn tree_rows<'py>(
    py: Python<'py>,
    options: &str,
    shape: (usize, usize),
) -> PyResult<Vec<Array<'py, i64>>> {
    let (params, detector): (Params, IsolationForest) = (from_json(options)?, from_json(options)?);
    let policy = detector.policy(shape.1).map_err(exception)?;
    let members = Members::all(shape.0).at_most(policy.sample_limit, policy.seed);
    Ok((0..params.trees)
        .map(|tree| integers(params.rows_of_tree(members, tree)).into_pyarray(py))
        .collect())
}

/// How many rows `weights` stand for.
#[pyfunction]
pub fn total_weight(weights: PyReadonlyArray1<f64>, rows: usize) -> PyResult<usize> {
    Ok(checked(weights.as_slice()?, rows)?.total())
}

/// The number of each row, as often as it counts; of very many, an even sample.
#[pyfunction]
pub fn repeated_rows<'py>(
    py: Python<'py>,
    weights: PyReadonlyArray1<f64>,
) -> PyResult<Array<'py, i64>> {
    let weights = weights.as_slice()?;
    let (most, weights) = (MOST_REPEATS.max(4 * weights.len()), checked(weights, weights.len())?);
    Ok(integers(Members::weighted(&weights).at_most(most, 0).rows()).into_pyarray(py))
}

fn checked(weights: &[f64], rows: usize) -> PyResult<Weights> {
    Weights::new(weights, rows, &[]).map_err(|error| exception(Error::from(error)))
}

fn integers(counts: Vec<usize>) -> Vec<i64> {
    counts.into_iter().map(|count| count as i64).collect()
}
