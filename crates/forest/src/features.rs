//! Sets of features, none of which grows with the number of features left out.

use rustc_hash::FxHashMap;

use crate::{Node, Tree};

/// Some features, in ascending order.
#[derive(Clone)]
pub(crate) enum Features {
    /// Every one of this many, which may be far more than a sparse matrix has entries.
    All(usize),
    Listed(Vec<u32>),
}

impl Features {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::All(count) => *count,
            Self::Listed(features) => features.len(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, place: usize) -> Option<u32> {
        match self {
            Self::All(count) => (place < *count).then_some(place as u32),
            Self::Listed(features) => features.get(place).copied(),
        }
    }

    pub(crate) fn contains(&self, feature: u32) -> bool {
        match self {
            Self::All(_) => true,
            Self::Listed(features) => features.binary_search(&feature).is_ok(),
        }
    }

    pub(crate) fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let all = (0..self.len()).filter_map(|place| self.get(place));
        Self::Listed(all.filter(|&feature| keep(feature as usize)).collect())
    }
}

/// Rules out most of the cells that are not among some entries, by their low bits.
#[derive(Clone, Debug)]
pub(crate) struct EntryFilter(Vec<u64>);

impl EntryFilter {
    /// For `rows`, each with the features of its entries. More `buckets` rule out more.
    pub(crate) fn new<'a>(buckets: usize, rows: impl Iterator<Item = (usize, &'a [u32])>) -> Self {
        let mut masks = vec![0; buckets.next_power_of_two()];
        let low_bits = masks.len() - 1;
        for (row, features) in rows {
            features.iter().for_each(|&at| masks[at as usize & low_bits] |= 1 << (row % 64));
        }
        Self(masks)
    }

    /// A mask with bit *r* % 64 set for every row *r* that has an entry for `feature`.
    #[inline]
    pub(crate) fn rows(&self, feature: u32) -> u64 {
        self.0[feature as usize & (self.0.len() - 1)]
    }
}

/// The features that some split compares, numbered without gaps.
#[derive(Clone, Debug, Default)]
pub(crate) struct UsedFeatures {
    features: Vec<u32>,
    places: FxHashMap<u32, u32>,
}

impl UsedFeatures {
    pub(crate) fn of(trees: &[Tree]) -> Self {
        let mut used = Self::default();
        for node in trees.iter().flat_map(Tree::nodes) {
            if let Node::Split { feature, .. } = node {
                used.places.entry(feature as u32).or_insert_with(|| {
                    used.features.push(feature as u32);
                    used.features.len() as u32 - 1
                });
            }
        }
        used
    }

    /// The feature in each place.
    pub(crate) fn features(&self) -> &[u32] {
        &self.features
    }

    #[inline]
    pub(crate) fn place(&self, feature: usize) -> Option<u32> {
        self.places.get(&(feature as u32)).copied()
    }
}
