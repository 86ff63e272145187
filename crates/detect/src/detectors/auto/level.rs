//! Checks a column that has few values for one that is rare, new or misspelt.

use isogrove_data::{Column, Kind};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::key::{Key, NO_CLASS};
use super::tail::rarity;
use crate::calendar::{Part, is_time};
use crate::oddity::{OddCell, Oddity};
use crate::profile::{ColumnProfile, LevelNames};

/// A column of numbers with more values than this is judged by their sizes alone.
const MOST_NUMBERS: usize = 16;
/// A level is set apart if the next commoner has this many times the rows of all that are as rare.
const APART: usize = 10;
/// For a rare number, and for a rare text that is not set apart, since clean tables have both.
const WEAK_WEIGHT: f64 = 0.5;
/// What resembling a common level adds to being rare.
const SPELLING_BONUS: f64 = 1.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LevelCheck {
    pub(super) key: usize,
    /// For each class but the gaps: its training rows, its strength, and the level that it resembles.
    pub(super) classes: Vec<(u32, f64, Option<f64>)>,
    /// The strength of a value that has no class; and that of one that resembles a common level.
    pub(super) unseen: f64,
    pub(super) misspelt: f64,
    /// Whether every training row was counted, and every level has a class.
    pub(super) is_complete: bool,
}

impl LevelCheck {
    /// `cells` are the training rows: `are_all` of them, or else a sample.
    pub(super) fn fit(
        key: &Key,
        (column, profile): (&Column, &ColumnProfile),
        names: &LevelNames,
        cells: ArrayView2<f64>,
        are_all: bool,
    ) -> Option<Self> {
        let is_text = column.kind == Kind::Category;
        let is_eligible = match key.part {
            Part::Whole => {
                is_text || !(key.is_binned || key.values.len() > MOST_NUMBERS || is_time(column))
            }
            part => part != Part::HourAndWeekend,
        };
        if !is_eligible {
            return None;
        }
        let classes = key.classify(cells);
        let mut counts = key.count(&classes);
        counts.pop();
        let values = cells.column(key.feature);
        let unclassed = classes
            .iter()
            .zip(values)
            .filter(|&(&class, value)| class == NO_CLASS && value.is_finite());
        let unclassed = Vec::from_iter(unclassed.map(|(_, &value)| value));
        let mut ascending = Vec::from_iter(counts.iter().copied().filter(|&count| count > 0));
        ascending.sort_unstable();
        let rows = ascending.iter().sum::<usize>() + unclassed.len();
        let strength = |count: usize| {
            let rarer = &ascending[..ascending.partition_point(|&other| other <= count.max(1))];
            let as_rare = rarer.iter().sum::<usize>() + unclassed.len() + usize::from(count == 0);
            let next = ascending.get(rarer.len()).copied().unwrap_or(0);
            match next >= APART * as_rare.max(2) {
                true if is_text || key.values.len() <= 2 => rarity(as_rare, rows),
                true => WEAK_WEIGHT * rarity(as_rare, rows),
                false if is_text => WEAK_WEIGHT * (rarity(as_rare, rows) - 0.5),
                false => 0.0,
            }
        };

        let resembled =
            |id: f64, count: usize| resembled(profile, names(id).filter(|_| is_text)?, count);
        let near = Vec::from_iter(
            key.values.iter().zip(&counts).map(|(&id, &count)| resembled(id, count)),
        );
        // In a column of names, looking for near spellings would cost much and mean nothing.
        let is_spelt = is_text && 5 * unclassed.len() <= rows;
        let singles =
            unclassed.iter().filter(|&&id| is_spelt && resembled(id, 1).is_some()).count();
        let near_rows: usize =
            near.iter().zip(&counts).filter_map(|(near, count)| near.and(Some(count))).sum();
        let misspelt =
            if is_spelt { rarity(singles + near_rows, rows) + SPELLING_BONUS } else { 0.0 };
        let class = |(&count, near): (&usize, Option<f64>)| match near
            .filter(|_| misspelt > strength(count))
        {
            None => (count as u32, strength(count), None),
            near => (count as u32, misspelt, near),
        };
        let classes = Vec::from_iter(counts.iter().zip(near).map(class));
        let (unseen, is_complete) = (strength(0), are_all && unclassed.is_empty());
        let can_flag = unseen > 0.0 || misspelt > 0.0 || classes.iter().any(|class| class.1 > 0.0);
        can_flag.then_some(Self { key: 0, classes, unseen, misspelt, is_complete })
    }

    pub(super) fn find(
        &self,
        key: &Key,
        classes: &[u16],
        profile: &ColumnProfile,
        names: &LevelNames,
        cells: ArrayView2<f64>,
        found: &mut Vec<OddCell>,
    ) {
        for (row, &class) in classes.iter().enumerate() {
            let (count, strength, near) = match self.classes.get(class as usize) {
                Some(&known) => known,
                None if class != NO_CLASS || !cells[[row, key.feature]].is_finite() => continue,
                None => {
                    let name = (self.misspelt > self.unseen.max(0.0))
                        .then(|| names(cells[[row, key.feature]]));
                    let near = name.flatten().and_then(|name| resembled(profile, name, 1));
                    (0, if near.is_some() { self.misspelt } else { self.unseen }, near)
                }
            };
            if strength > 0.0 {
                let count = self.is_complete.then_some(count);
                let oddity = near
                    .map_or(Oddity::Rare(key.part, count), |near| Oddity::Misspelt(count, near));
                found.push(OddCell { row, feature: key.feature, oddity, strength });
            }
        }
    }
}

/// The commonest level that is far commoner than `name`, with its `count` rows, and a slip away.
fn resembled(profile: &ColumnProfile, name: &[u8], count: usize) -> Option<f64> {
    let least = (count * count + 4 * count) as u64;
    let commoner =
        profile.levels.iter().zip(&profile.counts).take_while(|&(_, &rows)| rows >= least);
    commoner.map(|(level, _)| level).find(|level| is_slip(name, &level.name)).map(|level| level.id)
}

/// Whether `typed` is `meant` in another case, or with one character added, lost, changed or moved.
/// Another digit makes another code, and is no slip.
fn is_slip(typed: &[u8], meant: &[u8]) -> bool {
    if typed.len().abs_diff(meant.len()) > 2 {
        return false;
    }
    let same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let start = typed.iter().zip(meant).take_while(same).count();
    let (a, b) = (&typed[start..], &meant[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(same).count();
    let (a, b) = (&a[..a.len() - end], &b[..b.len() - end]);
    let characters =
        |bytes: &[u8]| bytes.iter().skip(1).filter(|&&byte| byte & 0xc0 != 0x80).count();
    match (a, b) {
        ([], []) => true,
        _ if meant.len() < 3 => false,
        // Short codes, as of airports, often differ in one letter.
        ([_], [_]) if meant.len() <= 4 && !typed.iter().any(u8::is_ascii_lowercase) => false,
        ([a], [b]) => !(a.is_ascii_digit() && b.is_ascii_digit()),
        ([a, b], [c, d]) if (a, b) == (d, c) => !a.is_ascii_digit(),
        _ => characters(a) + characters(b) == 0,
    }
}

#[cfg(test)]
mod tests {
    use super::is_slip;

    #[test]
    fn a_slip_is_one_character_or_the_case() {
        for typed in
            ["Nwe York", "NewYork", "New  York", "new york", "New Yorc", "New Yörk", "ew York"]
        {
            assert!(is_slip(typed.as_bytes(), b"New York"), "{typed}");
        }
        for (typed, meant) in [
            ("New Yo", "New York"),
            ("Newark", "New York"),
            ("A12", "A13"),
            ("NJ", "NY"),
            ("CAE", "CLE"),
        ] {
            assert!(!is_slip(typed.as_bytes(), meant.as_bytes()), "{typed}");
        }
    }
}
