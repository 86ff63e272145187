//! A column of a batch beside the same column in training, as pairs of bars.

use std::ops::Range;

use isogrove_data::{Column, Kind};

use super::text;
use crate::profile::ColumnProfile;
use crate::reason::show_value;

/// The most pairs for the usual values. Those far outside, new levels and gaps have their own.
const USUAL_PAIRS: usize = 6;

/// Some of a column's cells.
#[derive(Debug)]
pub(super) struct Pair {
    pub(super) label: String,
    /// In training and in the batch: their share in words, and a bar's length of at most 100.
    pub(super) bars: [(String, f64); 2],
}

/// The batch's `cells` and `bins` are counted as those of `training` are.
pub(super) fn pairs(
    column: &Column,
    training: &ColumnProfile,
    cells: [u64; 3],
    bins: &[u64],
) -> Vec<Pair> {
    let share = |count: u64, of: u64| count as f64 / of.max(1) as f64;
    let both = |old: u64, new: u64| [share(old, training.rows()), share(new, cells.iter().sum())];
    let by_bin = training.counts.iter().zip(bins).map(|(&old, &new)| both(old, new));
    let by_bin = Vec::from_iter(by_bin);
    let mut parts = match column.kind {
        Kind::Category => of_levels(training, &by_bin),
        Kind::Boolean => of_booleans(training, &by_bin),
        _ => of_numbers(column, &training.edges, &by_bin),
    };
    parts.push(("empty".to_owned(), both(training.cells[1], cells[1])));
    parts.push(("wrong type".to_owned(), both(training.cells[2], cells[2])));
    parts.retain(|(_, shares)| *shares != [0.0; 2]);

    let most = parts.iter().flat_map(|(_, shares)| *shares).fold(0.0, f64::max);
    let bar = |share: f64| (text::percent(share), (1000.0 * share / most).ceil() / 10.0);
    parts.into_iter().map(|(label, shares)| Pair { label, bars: shares.map(bar) }).collect()
}

type Part = (String, [f64; 2]);

fn sum(shares: impl IntoIterator<Item = [f64; 2]>) -> [f64; 2] {
    shares.into_iter().fold([0.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]])
}

/// The levels that are commonest on either side have a pair each.
fn of_levels(training: &ColumnProfile, by_bin: &[[f64; 2]]) -> Vec<Part> {
    let mut levels = Vec::from_iter(0..training.levels.len());
    let size = |level: usize| by_bin[level][0].max(by_bin[level][1]);
    levels.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    let others = levels.split_off(USUAL_PAIRS.min(levels.len()));
    levels.sort_unstable();
    let named = levels.iter().map(|&at| (text::short(&training.levels[at].name), by_bin[at]));
    let rest = [
        ("other known levels".to_owned(), sum(others.iter().map(|&at| by_bin[at]))),
        ("new or rare levels".to_owned(), by_bin[training.levels.len()]),
    ];
    named.chain(rest).collect()
}

fn of_booleans(training: &ColumnProfile, by_bin: &[[f64; 2]]) -> Vec<Part> {
    match [0.0, 1.0].map(|value| training.bin_of(value, false)) {
        [no, yes] if no == yes => vec![("true or false".to_owned(), by_bin[no])],
        [no, yes] => vec![("false".to_owned(), by_bin[no]), ("true".to_owned(), by_bin[yes])],
    }
}

/// Neighbouring bins are joined, those with the fewest cells first.
fn of_numbers(column: &Column, edges: &[f64], by_bin: &[[f64; 2]]) -> Vec<Part> {
    let shares = |bins: &Range<usize>| sum(by_bin[bins.clone()].iter().copied());
    let filled = (1..edges.len()).filter(|&bin| by_bin[bin] != [0.0; 2]);
    let mut runs = Vec::from_iter(filled.map(|bin| bin..bin + 1));
    while runs.len() > USUAL_PAIRS {
        let size = |at: usize| shares(&(runs[at].start..runs[at + 1].end)).iter().sum::<f64>();
        let smallest = (0..runs.len() - 1).min_by(|&a, &b| size(a).total_cmp(&size(b)));
        let at = smallest.unwrap_or(0);
        runs[at].end = runs.remove(at + 1).end;
    }
    let [below, above] = if column.kind == Kind::Date {
        ["far earlier", "far later"]
    } else {
        ["far below", "far above"]
    };
    let usual = runs.iter().map(|bins| (label(column, edges, bins), shares(bins)));
    let outer = |word: &str, bin: usize| [(word.to_owned(), by_bin[bin])];
    outer(below, 0).into_iter().chain(usual).chain(outer(above, edges.len())).collect()
}

/// The outermost edges only say where "far" begins, and would mean nothing to a reader.
fn label(column: &Column, edges: &[f64], bins: &Range<usize>) -> String {
    // An edge just under a tied value stands for "below it".
    let edge = |at: usize| {
        let (own, next) = (edges[at], edges[at].next_up());
        let is_under = next.to_string().len() < own.to_string().len() || next == 0.0;
        (show_value(column, if is_under { next + 0.0 } else { own }), is_under)
    };
    let ((low, has_low), (high, lacks_high)) = (edge(bins.start - 1), edge(bins.end - 1));
    match (bins.start == 1, bins.end == edges.len()) {
        _ if low == high => low,
        (true, false) if lacks_high => format!("under {high}"),
        (true, false) => format!("up to {high}"),
        (false, true) if has_low => format!("from {low}"),
        (false, true) => format!("over {low}"),
        _ => {
            let (over, under) =
                (if has_low { "" } else { "over " }, if lacks_high { "under " } else { "" });
            format!("{over}{low} to {under}{high}")
        }
    }
}
