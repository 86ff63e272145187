//! Gives each level of a category a number that is the same in every block and every model.

use std::collections::HashMap;
use std::sync::OnceLock;

use ndarray::ArrayViewMut2;

use crate::TextColumn;

/// The whole number that stands for a level's text: 52 bits of its hash, which an `f64` holds exactly.
/// Model files hold these, so it must never change.
pub fn level_id(text: &[u8]) -> f64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    // FNV-1a, whose last bytes reach its high bits only through the final fold.
    let product = u128::from(text.iter().fold(0xcbf2_9ce4_8422_2325, step)) * 0x9e37_79b9_7f4a_7c15;
    ((product as u64 ^ (product >> 64) as u64) >> 12) as f64
}

/// The ids of one block's levels.
#[derive(Clone, Debug)]
pub(crate) struct LevelIndex {
    /// Each feature that has levels, with their ids.
    ids: Vec<(usize, Vec<f64>)>,
    places: OnceLock<HashMap<u64, (usize, usize)>>,
}

impl LevelIndex {
    pub(crate) fn new(levels: &[TextColumn]) -> Self {
        let filled = levels.iter().enumerate().filter(|(_, own)| !own.is_empty());
        let ids = filled.map(|(feature, own)| (feature, own.iter().map(level_id).collect()));
        Self { ids: ids.collect(), places: OnceLock::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Replaces places among the levels by ids.
    pub(crate) fn identify(&self, mut rows: ArrayViewMut2<f64>) {
        let width = rows.ncols();
        for (feature, ids) in self.ids.iter().filter(|(feature, _)| *feature < width) {
            let id = |place: f64| ids.get(place as usize).copied().unwrap_or(f64::NAN);
            rows.column_mut(*feature)
                .mapv_inplace(|place| if place.is_nan() { place } else { id(place) });
        }
    }

    /// A feature that has the level `id`, and its place there.
    pub(crate) fn find(&self, id: f64) -> Option<(usize, usize)> {
        let places = self.places.get_or_init(|| {
            let of_feature = |(feature, ids): &(usize, Vec<f64>)| {
                Vec::from_iter(
                    ids.iter().enumerate().map(|(place, &id)| (id as u64, (*feature, place))),
                )
            };
            self.ids.iter().flat_map(of_feature).collect()
        });
        places.get(&(id as u64)).copied()
    }
}
