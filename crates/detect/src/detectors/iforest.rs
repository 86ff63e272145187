use isogrove_forest::Forest;
pub use isogrove_forest::Params as IsolationForest;
use isogrove_scheduler::Pool;
use ndarray::Array2;

use crate::Error;

/// A little above the highest score among far corners of the space.
pub(super) fn ceiling(forest: &Forest, pool: &Pool) -> Result<f64, Error> {
    let corners = Array2::from_shape_fn((256, forest.features()), |(corner, feature)| {
        if corner >> (feature % 8) & 1 == 0 {
            f64::MIN
        } else {
            f64::MAX
        }
    });
    let scores = forest.score(corners.view(), pool)?;
    Ok((1.01 * scores.into_iter().fold(0.0, f64::max)).min(1.0))
}
