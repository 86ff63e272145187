//! Rows that were left unscored because of their category.

use std::collections::BTreeMap;

use isogrove_detect::{Judge, LEAST_CATEGORY_ROWS, Scored};

use crate::console::Console;
use crate::show::name;

/// Bounds the report, and the memory of a stream whose every row has a new category.
const NAMED: usize = 10;

#[derive(Default)]
pub struct Strangers {
    /// The rows of the first few categories by name.
    named: BTreeMap<Vec<u8>, usize>,
    others: usize,
}

impl Strangers {
    pub fn add(&mut self, scored: &Scored) {
        for (name, rows) in &scored.strangers {
            *self.named.entry(name.clone()).or_default() += rows;
            if self.named.len() > NAMED {
                self.others += self.named.pop_last().map_or(0, |(_, rows)| rows);
            }
        }
    }

    pub fn report(&self, judge: &Judge, console: &Console) {
        for (category, rows) in &self.named {
            let why = match judge.groups().iter().find(|group| group.name == *category) {
                _ if category.is_empty() => "the category cell is empty".to_owned(),
                Some(group) => format!(
                    "category \"{}\" is too small: it has {} training rows of the {LEAST_CATEGORY_ROWS} needed",
                    name(category),
                    group.rows_seen
                ),
                None => format!("category \"{}\" is unknown to the model", name(category)),
            };
            console.notice(format_args!("note: {why}; rows left unscored: {rows}"));
        }
        if self.others > 0 {
            console.notice(format_args!(
                "note: more categories are unknown or too small; rows left unscored: {}",
                self.others
            ));
        }
    }
}
