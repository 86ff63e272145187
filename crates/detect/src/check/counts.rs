//! Counts a batch's cells into the bins of a column's profile.

use fearless_simd::{Level, dispatch};
use isogrove_data::{EMPTY_RANGE, Kind, cover, is_invalid};
use ndarray::ArrayView1;
use rustc_hash::FxHashMap;

use crate::profile::{ColumnProfile, LevelNames};

/// What a batch has in one column. It does not depend on the order of the batch's parts.
#[derive(Clone, Debug)]
pub(super) struct Counts {
    /// As in [`ColumnProfile`].
    pub(super) cells: [u64; 3],
    pub(super) bins: Vec<u64>,
    /// Of the values, or of the ids of the levels.
    pub(super) range: [f64; 2],
    /// The first in the alphabet of the levels that are not common in training.
    pub(super) other_level: Option<Vec<u8>>,
}

impl Counts {
    pub(super) fn of(
        cells: ArrayView1<f64>,
        kind: Kind,
        profile: &ColumnProfile,
        names: &LevelNames,
    ) -> Self {
        let (mut values, mut bins) = (cells.to_vec(), vec![0; profile.counts.len()]);
        let (mut empty, mut invalid, mut range, mut other_level) = (0, 0, EMPTY_RANGE, None);
        dispatch!(Level::new(), _ => {
            for &value in &values {
                empty += u64::from(value.is_nan() & !is_invalid(value));
                invalid += u64::from(is_invalid(value) | value.is_infinite());
            }
            if empty + invalid > 0 {
                values.retain(|value| value.is_finite());
            }
            let mut lanes = [EMPTY_RANGE; 8];
            for group in values.chunks(8) {
                for (lane, &value) in lanes.iter_mut().zip(group) {
                    *lane = cover(*lane, [value; 2]);
                }
            }
            range = lanes.into_iter().fold(range, cover);
            let mut below = 0;
            for (bin, &edge) in bins.iter_mut().zip(&profile.edges) {
                let mut up_to = 0;
                for &value in &values {
                    up_to += u64::from(value <= edge);
                }
                (*bin, below) = (up_to.saturating_sub(below), up_to.max(below));
            }
        });
        if kind == Kind::Category {
            let mut by_id = FxHashMap::<u64, u64>::default();
            values.iter().for_each(|&id| *by_id.entry(id as u64).or_default() += 1);
            for (bin, level) in bins.iter_mut().zip(&profile.levels) {
                *bin = by_id.remove(&(level.id as u64)).unwrap_or(0);
            }
            other_level = by_id.keys().filter_map(|&id| names(id as f64)).min().map(<[u8]>::to_vec);
        }
        bins[profile.counts.len() - 1] = (values.len() as u64).saturating_sub(bins.iter().sum());
        Self { cells: [values.len() as u64, empty, invalid], bins, range, other_level }
    }

    pub(super) fn add(&mut self, other: Self) {
        let (own, more) =
            (self.cells.iter_mut().chain(&mut self.bins), other.cells.iter().chain(&other.bins));
        own.zip(more).for_each(|(own, more)| *own += more);
        self.range = cover(self.range, other.range);
        self.other_level = self.other_level.take().into_iter().chain(other.other_level).min();
    }
}
