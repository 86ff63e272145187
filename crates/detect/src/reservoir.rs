//! The sample of training rows that a model keeps.

use isogrove_data::draw_members;

use crate::{Detector, Error};

/// Bounds a reservoir to 32 MB, where that leaves [`LEAST_ROWS`].
const MOST_VALUES: usize = 1 << 22;
const LEAST_ROWS: usize = 1024;

/// How many rows of `features` values a model keeps for each group.
pub(crate) fn capacity(detector: &Detector, features: usize) -> usize {
    detector.rows_to_keep().min(MOST_VALUES / features).max(LEAST_ROWS)
}

/// A reservoir holds `kept` of `seen` rows, and `added` more arrive. Returns which of the kept rows
/// and which of the added ones make a uniform sample of them all.
pub(crate) fn draw(
    kept: usize,
    seen: u64,
    added: usize,
    detector: &Detector,
    features: usize,
) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let total = usize::try_from(seen).ok().and_then(|seen| seen.checked_add(added));
    let total = total.ok_or_else(|| Error::Damaged("it has seen impossibly many rows".into()))?;
    let (seed, purpose) = (detector.seed(), (total as u64).wrapping_mul(2));

    // Draw as though every row were still at hand. The earlier rows that this asks for are a uniform
    // sample of them, and so is any uniform choice of as many from those that were kept.
    let drawn = draw_members(capacity(detector, features), total, seed, purpose);
    let (earlier, later) = drawn.split_at(drawn.partition_point(|&member| member < total - added));
    let later = later.iter().map(|member| member - (total - added));
    Ok((draw_members(earlier.len(), kept, seed, purpose + 1), later.collect()))
}
