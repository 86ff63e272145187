//! Numbers the distinct texts of a category in the order in which they first appear.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::TextColumn;

/// Finds texts in a list of levels that only it adds to.
#[derive(Debug, Default)]
pub(super) struct LevelIndex {
    places: HashTable<usize>,
    hasher: RandomState,
}

impl LevelIndex {
    /// The place of `text` in `levels`, to which it is added if it is new.
    pub fn place(&mut self, levels: &mut TextColumn, text: &[u8]) -> usize {
        let entry = self.places.entry(
            self.hasher.hash_one(text),
            |&place| levels.bytes(place) == text,
            |&place| self.hasher.hash_one(levels.bytes(place)),
        );
        let add = || {
            levels.push(text);
            levels.len() - 1
        };
        *entry.or_insert_with(add).get()
    }

    pub fn clear(&mut self) {
        self.places.clear();
    }
}
