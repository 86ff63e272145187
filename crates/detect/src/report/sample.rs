//! The rows that a report's pictures are drawn from.

use isogrove_data::{Block, Column, Kind};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use rustc_hash::FxHashMap;

use super::text;
use crate::Scored;

/// It holds no more rows than this, and fewer of a table so wide that they would have more values.
const MOST_ROWS: usize = 10_000;
const MOST_VALUES: usize = 1 << 20;
const FEWEST_ROWS: usize = 200;
/// A group with fewer rows in the sample is drawn from the rows of all groups.
const FEWEST_GROUP_ROWS: usize = 30;

/// Each row draws a lot by its place in the stream, and those below a bar are kept. The bar is halved
/// whenever they are too many, so the sample does not depend on how the stream was cut.
#[derive(Debug)]
pub(super) struct Sample {
    most_rows: usize,
    bar: u64,
    lots: Pcg32,
    rows: Vec<Row>,
    categories: Vec<usize>,
    /// The text of each level in `rows`, by the bits of its id.
    levels: FxHashMap<u64, String>,
}

#[derive(Debug)]
struct Row {
    lot: u64,
    group: Option<usize>,
    values: Vec<f64>,
}

impl Sample {
    pub(super) fn new(features: &[Column]) -> Self {
        let is_category = |feature: &usize| features[*feature].kind == Kind::Category;
        Self {
            most_rows: (MOST_VALUES / features.len().max(1)).clamp(FEWEST_ROWS, MOST_ROWS),
            bar: 1 << u32::BITS,
            lots: Pcg32::seed_from_u64(0),
            rows: Vec::new(),
            categories: (0..features.len()).filter(is_category).collect(),
            levels: FxHashMap::default(),
        }
    }

    pub(super) fn add(&mut self, block: &Block, scored: &Scored) {
        for row in 0..block.dim().0 {
            let lot = u64::from(self.lots.next_u32());
            if lot >= self.bar {
                continue;
            }
            let values = Vec::from_iter(block.rows(row..row + 1));
            for id in self.categories.iter().map(|&feature| values[feature]) {
                let name = || text::short(block.level_text(id).unwrap_or_default());
                self.levels.entry(id.to_bits()).or_insert_with(name);
            }
            self.rows.push(Row { lot, group: scored.group(row), values });
            if self.rows.len() > self.most_rows {
                self.halve();
            }
        }
    }

    fn halve(&mut self) {
        self.bar /= 2;
        self.rows.retain(|row| row.lot < self.bar);
        let ids = self.rows.iter().flat_map(|row| self.categories.iter().map(|&at| row.values[at]));
        let mut known = std::mem::take(&mut self.levels);
        self.levels = ids.filter_map(|id| known.remove_entry(&id.to_bits())).collect();
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// `group`, if it has enough rows here for a picture of its own.
    pub(super) fn drawn_group(&self, group: usize) -> Option<usize> {
        let mut own = self.rows.iter().filter(|row| row.group == Some(group));
        own.nth(FEWEST_GROUP_ROWS - 1).map(|_| group)
    }

    /// The values of a feature in one group or in all, ascending and without gaps.
    pub(super) fn values(&self, feature: usize, group: Option<usize>) -> Vec<f64> {
        let rows = self.rows.iter().filter(|row| group.is_none() || row.group == group);
        let values = rows.map(|row| row.values[feature]).filter(|value| value.is_finite());
        let mut values = Vec::from_iter(values);
        values.sort_unstable_by(f64::total_cmp);
        values
    }

    pub(super) fn level(&self, id: f64) -> &str {
        self.levels.get(&id.to_bits()).map_or("", String::as_str)
    }
}
