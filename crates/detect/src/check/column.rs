//! Decides whether a column has changed, and says how. A change must be both unlikely to be chance and
//! large enough to matter.

use isogrove_data::{Column, Kind};
use serde::Serialize;

use super::counts::Counts;
use super::limits::{Limits, Verdict, percent};
use crate::calendar::is_time;
use crate::profile::ColumnProfile;
use crate::reason::{quoted, show_range, show_value};

/// A shift among the usual values must move this many times as much of a column as the limits allow
/// to be unusual, since batches differ a little in that as a matter of course.
const SHIFT: f64 = 2.5;
/// A part of a column has all but vanished, or multiplied, if its share changes by this factor.
const FACTOR: f64 = 10.0;
/// Rarer parts than this may come and go.
const LEAST_SHARE: f64 = 0.005;
/// A category with this share of rare levels is a column of names, in which new ones are no change.
const NAMES_SHARE: f64 = 0.1;
const STUCK: &str = "every value is";

/// How one column of a batch compares with training.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnFinding {
    /// What the column is called.
    pub name: String,
    /// By its greatest change.
    pub verdict: Verdict,
    /// That change, in words. Empty if it passes.
    pub change: String,
    /// By its gaps, types, range and levels alone.
    #[serde(skip)]
    pub(super) without_shifts: Verdict,
}

/// How far a batch's counts are from those of training. That of several groups adds up.
#[derive(Clone, Copy, Default)]
struct Evidence {
    /// The G statistic of the two samples, and its degrees of freedom.
    g: f64,
    freedom: f64,
    /// The batch's cells, and how many of them would have to move, less what chance accounts for.
    cells: f64,
    moved: f64,
}

impl Evidence {
    fn of(old: &[u64], new: &[u64]) -> Self {
        let [old_all, new_all] = [old, new].map(|counts| counts.iter().sum::<u64>() as f64);
        if old_all * new_all == 0.0 {
            return Self::default();
        }
        let mut own = Self { freedom: -1.0, cells: new_all, ..Self::default() };
        let mut chance = 0.0;
        for (old, new) in old.iter().zip(new).map(|(&old, &new)| (old as f64, new as f64)) {
            let share = (old + new) / (old_all + new_all);
            let term = |count: f64, all: f64| {
                if count > 0.0 { count * libm::log(count / all / share) } else { 0.0 }
            };
            own.g += 2.0 * (term(old, old_all) + term(new, new_all));
            own.freedom += f64::from(share > 0.0);
            own.moved += (new - old / old_all * new_all).abs() / 2.0;
            chance +=
                0.4 * new_all * (share * (1.0 - share) * (1.0 / old_all + 1.0 / new_all)).sqrt();
        }
        Self { moved: own.moved - if own.freedom > 1.0 { chance } else { 0.0 }, ..own }
    }

    /// The share that moved, or zero if chance could give it once in a hundred thousand batches.
    fn share(self) -> f64 {
        let is_significant = self.g > 1.2 * self.freedom + 6.0 * (2.0 * self.freedom).sqrt() + 10.0;
        if is_significant { self.moved / self.cells } else { 0.0 }
    }
}

/// One column in each group that the batch has rows of: training, and the batch.
pub(super) struct Comparison<'a> {
    pub(super) column: &'a Column,
    pub(super) groups: Vec<(&'a ColumnProfile, &'a Counts)>,
}

/// Some of a column's cells, and all that they are among, given its counts of cells and of bins.
type Portion<'a> = &'a dyn Fn(&ColumnProfile, &[u64; 3], &[u64]) -> [u64; 2];

impl Comparison<'_> {
    pub(super) fn finding(&self, limits: Limits, compares_gaps: bool) -> ColumnFinding {
        let by_cell = |at: usize| {
            move |_: &ColumnProfile, cells: &[u64; 3], _: &[u64]| [cells[at], cells.iter().sum()]
        };
        let mut changes =
            vec![self.portion(&by_cell(2), limits, "of the cells are of the wrong type")];
        if compares_gaps {
            changes.push(self.portion(&by_cell(1), limits, "of the cells are empty"));
            changes.push(self.vanished(&by_cell(0), "of the cells are filled"));
        }
        let [outside, shifts] = self.values(limits);
        let without_shifts =
            changes.iter().chain(&outside).map(|own| own.0).max().unwrap_or(Verdict::Pass);
        // Of equal verdicts the first is told, and that a column is stuck says most.
        let is_stuck = |own: &(Verdict, String)| own.1.starts_with(STUCK);
        let (stuck, shifts): (Vec<_>, Vec<_>) = shifts.into_iter().partition(is_stuck);
        changes.extend([stuck, outside, shifts].concat());
        let worst = changes.into_iter().rev().max_by_key(|change| change.0);
        let (verdict, change) =
            worst.filter(|own| own.0 != Verdict::Pass).unwrap_or((Verdict::Pass, String::new()));
        ColumnFinding { name: self.column.to_string(), verdict, change, without_shifts }
    }

    /// Values that training did not have, and shifts among those that it had.
    fn values(&self, limits: Limits) -> [Vec<(Verdict, String)>; 2] {
        let Some(&(profile, counts)) = self.groups.iter().max_by_key(|(_, counts)| counts.cells[0])
        else {
            return Default::default();
        };
        let is_text = self.column.kind == Kind::Category;
        let usual = show_range(self.column, profile.usual);
        // Time goes on, and so does a running count.
        let runs_on = !is_text && (is_time(self.column) || profile.is_ascending);
        let is_later = runs_on && counts.range[0] >= profile.usual[1];
        let is_stuck = counts.range[0] == counts.range[1] && !is_later;
        let shift = self.shift(limits);
        let (mut changes, mut shifts) = (Vec::new(), Vec::new());
        if is_stuck
            && (!runs_on || self.column.kind == Kind::Date || counts.range[0] < profile.usual[0])
        {
            let value = match is_text {
                true => quoted(
                    profile
                        .level_name(counts.range[0])
                        .or(counts.other_level.as_deref())
                        .unwrap_or_default(),
                ),
                false => show_value(self.column, counts.range[0]),
            };
            let others = |own: &ColumnProfile, _: &[u64; 3], bins: &[u64]| {
                let all: u64 = bins.iter().sum();
                [all - bins[own.bin_of(counts.range[0], is_text)], all]
            };
            let verdict = shift.0.max(self.vanished(&others, "").0);
            let usual = if is_text { String::new() } else { format!("; the usual is {usual}") };
            shifts.push((verdict, format!("{STUCK} {value}{usual}")));
        }
        let first = |_: &ColumnProfile, cells: &[u64; 3], bins: &[u64]| [bins[0], cells[0]];
        let last =
            |_: &ColumnProfile, cells: &[u64; 3], bins: &[u64]| [bins[bins.len() - 1], cells[0]];
        if is_text {
            let [rare, all] = last(profile, &profile.cells, &profile.counts);
            let example = counts
                .other_level
                .as_deref()
                .map_or(String::new(), |own| format!(", such as {}", quoted(own)));
            if rare as f64 <= NAMES_SHARE * all as f64 {
                changes.push(self.portion(
                    &last,
                    limits,
                    &format!("of the values are new or rare levels{example}"),
                ));
                shifts.push(shift);
            } else {
                // Names come and go, but not all of those that many rows have.
                let common = |own: &ColumnProfile, cells: &[u64; 3], bins: &[u64]| {
                    let levels = own.counts.iter().zip(bins).take(own.levels.len());
                    [
                        levels
                            .filter(|&(&rows, _)| 50 * rows >= own.cells[0])
                            .map(|(_, bin)| bin)
                            .sum(),
                        cells[0],
                    ]
                };
                shifts.push(self.vanished(&common, "of the values are its commonest levels"));
            }
            return [changes, shifts];
        }
        let [below, above] =
            if self.column.kind == Kind::Date { ["before", "after"] } else { ["below", "above"] };
        if !(runs_on
            && self.column.kind == Kind::Number
            && counts.range[0] >= 1.0
            && profile.usual[1] <= 366.0)
        {
            changes.push(self.portion(
                &first,
                limits,
                &format!("of the values are far {below} the usual {usual}"),
            ));
        }
        let is_leap = self.column.kind == Kind::Number
            && is_later
            && counts.range[1] > 10.0 * profile.usual[1].abs().max(40.0);
        if !runs_on || (is_leap && is_time(self.column)) {
            changes.push(self.portion(
                &last,
                limits,
                &format!("of the values are far {above} the usual {usual}"),
            ));
        }
        if !runs_on
            || (self.column.kind == Kind::Number
                && !is_time(self.column)
                && counts.range[0] < profile.median)
        {
            shifts.push(shift);
        }
        [changes, shifts]
    }

    fn evidence(&self, counts: impl Fn(&ColumnProfile, &[u64; 3], &[u64]) -> Vec<u64>) -> Evidence {
        self.groups.iter().fold(Evidence::default(), |sum, (old, new)| {
            let own = Evidence::of(
                &counts(old, &old.cells, &old.counts),
                &counts(old, &new.cells, &new.bins),
            );
            let (g, freedom) = (sum.g + own.g, sum.freedom + own.freedom);
            Evidence { g, freedom, cells: sum.cells + own.cells, moved: sum.moved + own.moved }
        })
    }

    /// The portion's share in training, weighted as the batch's groups are, and in the batch; and
    /// whether they differ by more than chance.
    fn shares(&self, portion: Portion) -> ([f64; 2], bool) {
        let (mut old, mut new) = ([0.0; 2], [0; 2]);
        for (profile, counts) in &self.groups {
            let [before, now] = [
                portion(profile, &profile.cells, &profile.counts),
                portion(profile, &counts.cells, &counts.bins),
            ];
            if before[1] > 0 {
                old = [
                    old[0] + before[0] as f64 / before[1] as f64 * now[1] as f64,
                    old[1] + before[1] as f64,
                ];
                new = [new[0] + now[0], new[1] + now[1]];
            }
        }
        let shares = [old[0], new[0] as f64].map(|part| part / new[1].max(1) as f64);
        let part = (shares[0] * old[1]).round() as u64;
        let evidence = Evidence::of(
            &[part, (old[1] as u64).saturating_sub(part)],
            &[new[0], new[1].saturating_sub(new[0])],
        );
        (shares, evidence.share() > 0.0)
    }

    /// Cells of a kind that counts against a batch: more of them by the limits, or far fewer.
    fn portion(&self, portion: Portion, limits: Limits, words: &str) -> (Verdict, String) {
        let ([old, new], is_significant) = self.shares(portion);
        let change = (new - old + 1e-12).max((old - new) / SHIFT);
        (limits.verdict(if is_significant { change } else { 0.0 }), against([old, new], words))
    }

    fn vanished(&self, portion: Portion, words: &str) -> (Verdict, String) {
        let ([old, new], is_significant) = self.shares(portion);
        let has_vanished = is_significant && old >= LEAST_SHARE && FACTOR * new <= old;
        (if has_vanished { Verdict::Fail } else { Verdict::Pass }, against([old, new], words))
    }

    /// A change in how the values are spread over the bins: over all, or over those beside a bin that
    /// most of them are in, which would hide it.
    fn shift(&self, limits: Limits) -> (Verdict, String) {
        let dominant = |own: &ColumnProfile| {
            own.counts.iter().position(|&rows| 2 * rows > own.counts.iter().sum())
        };
        let beside = |own: &ColumnProfile, _: &[u64; 3], bins: &[u64]| {
            let (mut bins, place) = (bins.to_vec(), dominant(own));
            place.map_or(Vec::new(), |place| {
                bins.remove(place);
                bins
            })
        };
        let moved = self
            .evidence(|_, _, bins| bins.to_vec())
            .share()
            .max(self.evidence(beside).share() / 2.0);
        let words = self
            .groups
            .iter()
            .max_by_key(|(_, counts)| counts.cells[0])
            .map(|own| self.largest_shift(own.0, own.1));
        (limits.verdict(moved / SHIFT), words.unwrap_or_default())
    }

    fn largest_shift(&self, old: &ColumnProfile, new: &Counts) -> String {
        let [old_all, new_all] =
            [&old.counts, &new.bins].map(|bins| bins.iter().sum::<u64>().max(1) as f64);
        let mut sums = [0.0; 2];
        let shares = old.counts.iter().zip(&new.bins).map(|(&old, &new)| {
            let own = [old as f64 / old_all, new as f64 / new_all];
            sums = [sums[0] + own[0], sums[1] + own[1]];
            if self.column.kind == Kind::Category { own } else { sums }
        });
        let shares = shares.take(old.counts.len() - 1).enumerate();
        let Some((bin, [before, now])) =
            shares.max_by(|a, b| (a.1[0] - a.1[1]).abs().total_cmp(&(b.1[0] - b.1[1]).abs()))
        else {
            return String::new();
        };
        if let Some(level) = old.levels.get(bin) {
            return against([before, now], &format!("of the values are {}", quoted(&level.name)));
        }
        // An edge just under a tied value stands for "below it".
        let (edge, next) = (old.edges[bin], old.edges[bin].next_up());
        let is_under = format!("{next}").len() < format!("{edge}").len();
        let edge = show_value(self.column, if is_under { next } else { edge });
        match (self.column.kind, now > before, is_under) {
            (Kind::Boolean, ..) => against([1.0 - before, 1.0 - now], "of the values are true"),
            (_, true, true) => against([before, now], &format!("of the values are below {edge}")),
            (_, true, false) => {
                against([before, now], &format!("of the values are at most {edge}"))
            }
            (_, false, true) => {
                against([1.0 - before, 1.0 - now], &format!("of the values are at least {edge}"))
            }
            (_, false, false) => {
                against([1.0 - before, 1.0 - now], &format!("of the values are above {edge}"))
            }
        }
    }
}

fn against([old, new]: [f64; 2], words: &str) -> String {
    let rounded = |share: f64| percent((share.clamp(0.0, 1.0) * 1e3).round() / 1e3);
    format!("{}% {words}, against {}% in training", rounded(new), rounded(old))
}
