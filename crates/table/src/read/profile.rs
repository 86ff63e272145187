//! Tells a column's kind from cells drawn from all over the table.

use foldhash::HashMap;
use isogrove_data::{Kind, Notation};

use super::cell::{Content, boolean};
use super::date::{self, Date, Serial};
use super::gaps::{is_gap, is_gap_among_words};
use super::name::Name;
use crate::TextColumn;

/// A scale with no more steps than this may as well be a category.
const FEW_LEVELS: usize = 12;

/// The cells of one column that are not gaps, counted by what they hold.
pub(super) struct Profile<'a> {
    pub cells: &'a TextColumn,
    /// How often each text occurs.
    pub counts: HashMap<&'a [u8], usize>,
    /// The share of the table's rows that the cells were drawn from.
    pub share: f64,
    pub all: Tally,
    numbers: Tally,
    dates: Tally,
    times: Tally,
    booleans: Tally,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub cells: usize,
    pub distinct: usize,
}

impl Tally {
    fn add(&mut self, cells: usize) {
        self.cells += cells;
        self.distinct += 1;
    }

    fn without(self, part: Self) -> Self {
        Self { cells: self.cells - part.cells, distinct: self.distinct - part.distinct }
    }

    fn repeats(self) -> bool {
        self.cells >= 2 * self.distinct
    }
}

impl<'a> Profile<'a> {
    pub fn new(cells: &'a TextColumn, share: f64) -> Self {
        let mut counts = HashMap::<_, usize>::default();
        cells.iter().for_each(|cell| *counts.entry(cell).or_default() += 1);
        let [mut all, mut numbers, mut dates, mut times, mut booleans] = [Tally::default(); 5];
        for (&cell, &count) in counts.iter().filter(|(cell, _)| !is_gap(cell)) {
            all.add(count);
            if Date::parse(cell).is_some() {
                dates.add(count);
            } else if date::time_of_day(cell).is_some() {
                times.add(count);
            } else if boolean(cell).is_some() {
                booleans.add(count);
            } else if Content::of(cell, None) != Content::Text {
                numbers.add(count);
            }
        }
        Self { cells, counts, share, all, numbers, dates, times, booleans }
    }

    /// Whether no cell could be a value of any kind.
    pub fn is_empty(&self) -> bool {
        self.counts.keys().all(|cell| is_gap_among_words(cell))
    }

    /// The finite numbers, in the table's order.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.cells.iter().filter_map(|cell| match Content::of(cell, None) {
            Content::Number(number) => Some(number),
            _ => None,
        })
    }

    pub fn kind(&self, name: &Name, notation: &mut Notation) -> Kind {
        if self.is_empty() && self.share == 1.0 {
            Kind::Number
        } else if self.prevails(self.dates) {
            Kind::Date
        } else if self.prevails(self.numbers) {
            if self.has_serial_dates(name) { Kind::Date } else { Kind::Number }
        } else if self.prevails(self.times) {
            notation.is_time_of_day = true;
            Kind::Number
        } else if self.is_boolean() {
            Kind::Boolean
        } else {
            // Whatever turns up in a column that seemed empty, a category can hold it.
            notation.na_is_level = self.has_place_codes(name);
            Kind::Category
        }
    }

    /// Whether the cells beside `part` are strays, or a few remarks such as `pending`.
    fn prevails(&self, part: Tally) -> bool {
        let rest = self.all.without(part);
        if part.distinct > FEW_LEVELS && rest.distinct <= 3 {
            return true;
        }
        // As in `0`, `1`, `2`, `3+`.
        let is_one_scale = part.distinct <= FEW_LEVELS
            && part.repeats()
            && rest.repeats()
            && 25 * rest.cells > self.all.cells;
        // As in `113803`, `PC 17599`, `C.A. 2673`.
        let are_codes = rest.distinct > FEW_LEVELS && 5 * rest.cells > self.all.cells;
        part.cells > 0
            && part.cells >= rest.cells
            && !(rest.cells >= 5 && is_one_scale || are_codes)
    }

    fn is_boolean(&self) -> bool {
        let has =
            |word: &str| self.counts.keys().any(|cell| cell.eq_ignore_ascii_case(word.as_bytes()));
        // One letter without its opposite may stand for anything: F for female, N for north.
        let is_spelled_out = ["true", "false", "yes", "no"].into_iter().any(has);
        let is_plain = has("t") == has("f") && has("y") == has("n") || is_spelled_out;
        let rest = self.all.without(self.booleans);
        let has_third_level = self
            .counts
            .iter()
            .any(|(cell, &count)| count >= 4 && boolean(cell).is_none() && !is_gap(cell));
        is_plain
            && self.booleans.cells > 2 * rest.cells
            && rest.cells <= 2.max(self.all.cells / 20)
            && !has_third_level
    }

    fn has_serial_dates(&self, name: &Name) -> bool {
        let is_date = |number| match date::serial(number) {
            Some((Serial::Digits, _)) => {
                name.is_time() || self.all.distinct >= 8 && !name.is_id() && !name.may_be_id()
            }
            Some((Serial::Unix, _)) => name.is_time(),
            Some((Serial::Days, _)) => {
                name.is("date datetime timestamp") || name.has("date") && !name.has("to")
            }
            None => false,
        };
        let strays = self.all.cells / 50;
        self.numbers().next().is_some()
            && self.numbers().filter(|&number| !is_date(number)).nth(strays).is_none()
    }

    /// Whether `NA` would be North America or Namibia.
    fn has_place_codes(&self, name: &Name) -> bool {
        let has = |code: &&str| self.counts.contains_key(code.as_bytes());
        let are_pairs = self.counts.keys().all(|cell| matches!(cell, [b'A'..=b'Z', b'A'..=b'Z']));
        ["EU", "EMEA", "APAC", "LATAM"].iter().any(has)
            || are_pairs && self.all.cells > 0 && name.has("country continent region iso")
    }
}
