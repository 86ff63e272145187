//! Knows the columns that say nothing of whether a row is odd: counters, IDs, free text and labels.
//!
//! Leaving out a real feature is worse than keeping a doubtful one, so each rule wants either a
//! telling name or a pattern that measurements do not show.

use isogrove_data::{Column, Kind};

use super::cell::boolean;
use super::gaps::is_gap;
use super::layout::Reason;
use super::name::Name;
use super::profile::Profile;

/// Fewer cells show no pattern.
const FEWEST_CELLS: usize = 10;

pub(super) fn objection(column: &Column, name: &Name, profile: &Profile) -> Option<Reason> {
    if profile.is_empty() {
        return (profile.share == 1.0).then_some(Reason::Empty);
    }
    if is_label(name, profile) {
        return Some(Reason::LikeLabel);
    }
    match column.kind {
        Kind::Number if column.notation.is_time_of_day => None,
        // Neither a date nor, as it only ever rises, a feature.
        Kind::Number if name.is("date datetime timestamp") => Some(Reason::Name),
        Kind::Number => of_numbers(column, name, profile),
        Kind::Category => of_words(name, profile),
        _ => None,
    }
}

fn is_label(name: &Name, profile: &Profile) -> bool {
    let is_truth = |cell: &&[u8]| {
        boolean(cell).is_some() || matches!(*cell, b"0" | b"1" | b"0.0" | b"1.0") || is_gap(cell)
    };
    name.is_label()
        && profile.all.distinct <= 2
        && profile.numbers().all(|number| number.fract() == 0.0)
        || name.is("y") && profile.all.distinct == 2 && profile.counts.keys().all(is_truth)
}

fn of_words(name: &Name, profile: &Profile) -> Option<Reason> {
    let (cells, distinct) = (profile.all.cells, profile.all.distinct);
    let spaces: usize =
        profile.cells.iter().map(|cell| cell.iter().filter(|&&byte| byte == b' ').count()).sum();
    // Two rows of one level are both drawn with the square of the share. A pair or two prove nothing.
    let repeats = (cells - distinct).saturating_sub(if profile.share < 1.0 { 2 } else { 0 });
    let is_unique = repeats as f64 <= 0.1 * cells as f64 * profile.share;
    if name.is_id() && (distinct > 100 || 2 * distinct > cells) {
        Some(Reason::Identifier)
    } else if cells < FEWEST_CELLS {
        None
    } else if spaces >= 3 * cells && 2 * distinct > cells || is_unique && 2 * spaces >= cells {
        Some(Reason::FreeText)
    } else {
        is_unique.then_some(Reason::Identifier)
    }
}

fn of_numbers(column: &Column, name: &Name, profile: &Profile) -> Option<Reason> {
    let (cells, distinct) = (profile.all.cells, profile.all.distinct);
    let is_bare =
        |cell: &&[u8]| cell.strip_suffix(b".0").unwrap_or(cell).iter().all(u8::is_ascii_digit);
    if 50 * profile.cells.iter().filter(|cell| !is_bare(cell) && !is_gap(cell)).count()
        > cells.max(50)
    {
        return None;
    }
    let numbers = Vec::from_iter(profile.numbers());
    if numbers.is_empty() || cells < 50 && numbers.iter().any(|number| number.fract() != 0.0) {
        return None;
    }
    let is_unique = 100 * distinct >= 99 * cells;
    let whole = WholeNumbers::new(&numbers);
    if name.is_index() && (is_unique || whole.share_of_steps(|step| step == 1.0) > 0.8) {
        Some(Reason::Counter)
    } else if name.is_id() && (distinct > 32 || 2 * distinct > cells)
        || name.may_be_id() && is_unique && cells >= FEWEST_CELLS
    {
        Some(Reason::Identifier)
    } else if !is_unique || numbers.len() < FEWEST_CELLS || name.is_measure() || whole.are_years() {
        None
    } else if whole.count_rows(cells as f64 / profile.share, column.position) {
        Some(Reason::Counter)
    } else {
        let width = profile.cells.bytes(0).len();
        let is_padded = profile.cells.iter().any(|cell| matches!(cell, [b'0', b'0'..=b'9', ..]));
        let is_code = is_padded
            || width >= 6
                && cells >= 2 * FEWEST_CELLS
                && whole.are_even()
                && column.name.is_some()
                && !name.is("f x v");
        (is_code && profile.cells.iter().all(|cell| cell.len() == width))
            .then_some(Reason::Identifier)
    }
}

struct WholeNumbers<'a> {
    in_order: &'a [f64],
    sorted: Vec<f64>,
    least: f64,
    span: f64,
}

impl<'a> WholeNumbers<'a> {
    fn new(in_order: &'a [f64]) -> Self {
        let mut sorted = in_order.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (least, span) = (sorted[0], sorted[sorted.len() - 1] - sorted[0] + 1.0);
        Self { in_order, sorted, least, span }
    }

    fn share_of_steps(&self, counts: impl Fn(f64) -> bool) -> f64 {
        let steps = self.in_order.windows(2).filter(|pair| counts(pair[1] - pair[0]));
        steps.count() as f64 / (self.in_order.len() - 1) as f64
    }

    fn are_years(&self) -> bool {
        self.least >= 1500.0 && self.least + self.span <= 2200.0
    }

    /// Whether they fill their range evenly, by the Kolmogorov-Smirnov distance.
    fn are_even(&self) -> bool {
        let count = self.sorted.len() as f64;
        let distance = |(rank, number): (usize, &f64)| {
            ((number - self.least) / self.span - (rank as f64 + 0.5) / count).abs()
        };
        self.sorted
            .iter()
            .enumerate()
            .map(distance)
            .all(|distance| distance < 0.02 + 1.4 / count.sqrt())
    }

    /// Whether distinct numbers are those of about `rows` rows, which may be filtered or shuffled.
    fn count_rows(&self, rows: f64, position: usize) -> bool {
        let count = self.sorted.len() as f64;
        let is_sorted =
            self.share_of_steps(|step| step > 0.0).max(self.share_of_steps(|step| step < 0.0))
                > 0.98;
        if is_sorted && self.share_of_steps(|step| step.abs() == 1.0) > 0.7 {
            return true;
        }
        let starts_low = self.least <= 1.0 + 5.0 * self.span / count;
        let is_permutation = (0.9..1.1).contains(&(self.span / rows));
        // Numbers that were drawn independently would have met this often.
        let expected_repeats = count * count / (2.0 * self.span);
        let has_one_step =
            self.share_of_steps(|step| step == self.in_order[1] - self.in_order[0]) > 0.7;
        let is_filtered = position == 0
            && !has_one_step
            && self.span < 100.0 * rows
            && (is_sorted || expected_repeats >= 5.0 && self.sorted.is_sorted_by(|a, b| a < b));
        starts_low && (is_permutation || is_filtered) && self.are_even()
    }
}
