//! The texts of the levels among a model's training rows.

use isogrove_data::{Block, Kind, Schema, level_id};
use rustc_hash::FxHashMap;

use crate::profile::ColumnProfile;

#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary(FxHashMap<u64, Box<[u8]>>);

impl Vocabulary {
    /// The common levels, which are all that a fitted model knows by name.
    pub(crate) fn add_common(&mut self, profiles: &[ColumnProfile]) {
        let levels = profiles.iter().flat_map(|profile| &profile.levels);
        self.0.extend(levels.map(|level| (level.id as u64, level.name[..].into())));
    }

    /// The levels of those `rows` of `block`.
    pub(crate) fn add_rows(&mut self, block: &Block, schema: &Schema, rows: &[usize]) {
        let texts =
            schema.features.iter().enumerate().filter(|(_, own)| own.kind == Kind::Category);
        for (feature, levels) in texts.filter_map(|(at, _)| Some((at, block.levels(at)?))) {
            let mut is_new = vec![true; levels.len()];
            for place in rows.iter().filter_map(|&row| block.level_place(row, feature)) {
                if std::mem::take(&mut is_new[place]) {
                    let name = levels.bytes(place);
                    self.0.entry(level_id(name) as u64).or_insert_with(|| name.into());
                }
            }
        }
    }

    pub(crate) fn get(&self, id: f64) -> Option<&[u8]> {
        self.0.get(&(id as u64)).map(|name| &name[..])
    }
}
