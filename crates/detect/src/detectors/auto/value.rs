//! Checks each cell against its own column: its size, its sign, and whether it is there at all.

use fearless_simd::{Level, dispatch};
use isogrove_data::{Column, INVALID, Kind, is_invalid};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::tail::{Tail, rarity};
use crate::calendar::{DAY, is_time};
use crate::oddity::{OddCell, Oddity};
use crate::survey::{ColumnSurvey, quantile};

/// Fewer values do not show what is usual.
const LEAST_VALUES: usize = 4;
/// A date is not odd for being later, unless it is later by more than this and by the column's span.
const LATER_DATES: f64 = 10.0 * 365.25 * DAY;
/// Nor is a year, a month or a week that is up to this much higher.
const LATER_UNITS: f64 = 53.0;
/// Adding and subtracting this rounds a number of ordinary size, in plain vector instructions.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// Clean tables have stray fractions and tiny values more often than other oddities.
const FRACTION_WEIGHT: f64 = 0.4;
const TINY_WEIGHT: f64 = 0.5;
/// They seldom have a wrong sign, or a placeholder beyond the other values.
const SIGN_BONUS: f64 = 0.5;
const PLACEHOLDER_STRENGTH: f64 = 1.0;
/// See [`joint_strength`].
const OVERLAP_WEIGHT: f64 = 0.3;

/// Each strength here is that of one such cell, and flags nothing unless it is above zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ValueCheck {
    gap: f64,
    invalid: f64,
    fraction: f64,
    centre: f64,
    /// Below and above the centre.
    sides: Option<[Tail; 2]>,
    /// For a positive column: the ratios to the centre of the values below it, and what zero counts as.
    ratios: Option<(Tail, f64)>,
    /// For a column of one sign: the value past which the other sign is no mere overshoot.
    sign: Option<(f64, f64)>,
    /// All but the outermost few values lie in here.
    inner: [f64; 2],
    /// Values up to this are merely later, unless they are among those that stood out in training.
    later: Option<(f64, Vec<f64>)>,
}

impl ValueCheck {
    pub(super) fn fit(column: &Column, survey: &ColumnSurvey) -> Self {
        // Text among numbers is wrong however much of it there is, unless it is a way of marking gaps.
        let invalid = rarity(survey.invalid, survey.rows) + 1.5;
        let gap = rarity(survey.gaps, survey.rows);
        let mut check = Self { gap, invalid, inner: [f64::MIN, f64::MAX], ..Self::default() };
        let (values, count) = (&survey.sorted[..], survey.sorted.len());
        if count < LEAST_VALUES || column.kind == Kind::Boolean {
            return check;
        }
        let (centre, grain) = (survey.median, survey.grain());
        let unit = typical_distance(values, centre).max(f64::MIN_POSITIVE);
        let below = Tail::fit(count, |rank| centre - values[rank], unit, grain);
        let above = Tail::fit(count, |rank| values[count - 1 - rank] - centre, unit, grain);
        if is_time(column) {
            let (start, end) = (centre - below.reach(), centre + above.reach());
            let ahead =
                if column.kind == Kind::Date { LATER_DATES.max(end - start) } else { LATER_UNITS };
            let outliers =
                values.iter().copied().filter(|&value| value > end && value <= end + ahead);
            check.later = Some((end + ahead, outliers.collect()));
        }
        // A column of one value has no distances; its check of levels finds any other.
        (check.centre, check.sides) =
            (centre, (survey.distinct.len() > 1).then_some([below, above]));
        if column.kind == Kind::Date {
            return check;
        }

        let fractions = values.iter().filter(|&&value| !is_whole(value)).count();
        check.fraction = FRACTION_WEIGHT * rarity(fractions, count);
        let (negative, few) = (values.partition_point(|&value| value < 0.0), count / 200);
        let positive = count - values.partition_point(|&value| value <= 0.0);
        let sign = if negative <= positive { 1.0 } else { -1.0 };
        let mirrored =
            |rank: usize| sign * values[if sign > 0.0 { rank } else { count - 1 - rank }];
        let fewer = negative.min(positive);
        let [lowest, low, middle] = [0.01, 0.1, 0.5]
            .map(|share| mirrored((fewer + (share * count as f64) as usize).min(count - 1)));
        // A tail that thins out slowly goes on through zero by itself.
        let overshoot = lowest - 3.0 * (low - lowest) * ((low - lowest) / (middle - low)).min(1.0);
        let line = overshoot.min(-mirrored((fewer + few).min(count - 1))).min(-f64::MIN_POSITIVE);
        let beyond = (0..fewer).filter(|&rank| mirrored(rank) < line).count();
        let (line, strength) = (sign * line, rarity(beyond, count).min(rarity(fewer, count) + 0.5));
        check.sign = (strength > 0.0).then_some((line, strength + SIGN_BONUS));
        if centre > 0.0 && 100 * positive > 99 * count && grain > 0.0 {
            let ratio = |value: f64| libm::log(centre / value.max(grain / 2.0));
            let unit = ratio(quantile(values, 0.1)).max(0.25);
            let tail =
                Tail::fit(count - negative, |rank| ratio(values[negative + rank]), unit, 0.0);
            check.ratios = Some((tail, grain / 2.0));
        }
        let outer = (count / 1000 + 3).min(count / 4);
        check.inner = [values[outer], values[count - 1 - outer]];
        check
    }

    /// Only a value outside this can be odd by its size or its sign.
    fn bounds(&self) -> [f64; 2] {
        let [mut low, mut high] = [f64::MIN, f64::MAX];
        if let Some([below, above]) = &self.sides {
            (low, high) =
                (low.max(self.centre - below.reach()), high.min(self.centre + above.reach()));
        }
        if let Some((tail, least)) = &self.ratios {
            let line = self.centre / libm::exp(tail.reach());
            low = if line > *least { low.max(line) } else { low };
        }
        match self.sign {
            Some((line @ ..0.0, _)) => low = low.max(line),
            Some((line, _)) => high = high.min(line),
            None => {}
        }
        let first_nines =
            |limit: f64| NINES.into_iter().find(|&nines| nines > limit).unwrap_or(f64::MAX);
        [
            low.max((-first_nines(-self.inner[0])).next_up()),
            high.min(first_nines(self.inner[1]).next_down()),
        ]
    }

    fn judge(&self, value: f64) -> Option<(Oddity, f64)> {
        if value.is_nan() {
            return Some(if is_invalid(value) {
                (Oddity::Invalid, self.invalid)
            } else {
                (Oddity::Gap, self.gap)
            });
        }
        let is_later =
            |(limit, outliers): &(f64, Vec<f64>)| value <= *limit && !outliers.contains(&value);
        let size = match &self.sides {
            Some([below, _]) if value < self.centre => below.strength(self.centre - value),
            Some([_, above]) if !self.later.as_ref().is_some_and(is_later) => {
                above.strength(value - self.centre)
            }
            _ => {
                if value.is_infinite() {
                    self.invalid
                } else {
                    0.0
                }
            }
        };
        let sign =
            self.sign.filter(|&(line, _)| value / line > 1.0).map_or(0.0, |(_, strength)| strength);
        let ratio = self.ratios.as_ref().filter(|_| value >= 0.0 && value < self.centre);
        let tiny = ratio
            .map_or(0.0, |(tail, least)| tail.strength(libm::log(self.centre / value.max(*least))));
        let is_placeholder =
            NINES.contains(&value.abs()) && !(self.inner[0]..=self.inner[1]).contains(&value);
        let found = [
            (Oddity::Fraction, if is_whole(value) { 0.0 } else { self.fraction }),
            (Oddity::Tiny, TINY_WEIGHT * tiny),
            (Oddity::Sign, sign),
            (Oddity::Placeholder, if is_placeholder { PLACEHOLDER_STRENGTH } else { 0.0 }),
            (if value < self.centre { Oddity::Low } else { Oddity::High }, size),
        ];
        let strength = joint_strength(found.iter().map(|(_, strength)| *strength));
        found.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(oddity, _)| (oddity, strength))
    }
}

/// What people type where they have no value.
const NINES: [f64; 7] =
    [999.0, 9999.0, 99_999.0, 999_999.0, 9_999_999.0, 99_999_999.0, 999_999_999.0];

/// The strongest of several findings counts in full, and the others, which overlap with it, in part.
pub(super) fn joint_strength(strengths: impl Iterator<Item = f64>) -> f64 {
    let (most, sum) =
        strengths.fold((0.0f64, 0.0), |(most, sum), own| (most.max(own), sum + own.max(0.0)));
    most + (OVERLAP_WEIGHT * (sum - most)).min(most)
}

#[inline(always)]
fn is_whole(value: f64) -> bool {
    ((value + ROUNDER) - ROUNDER == value) | (value.abs() >= ROUNDER / 4.0) | value.is_nan()
}

/// What four in five of the `sorted` values that differ from `centre` are within.
fn typical_distance(sorted: &[f64], centre: f64) -> f64 {
    let differing = sorted.iter().filter(|&&value| value != centre).count();
    let mut rest = sorted;
    for _ in 0..differing.div_ceil(5).min(differing.saturating_sub(1)) {
        let is_low = centre - rest[0] > rest[rest.len() - 1] - centre;
        rest = if is_low { &rest[1..] } else { &rest[..rest.len() - 1] };
    }
    (centre - rest[0]).max(rest[rest.len() - 1] - centre).min(f64::MAX)
}

/// The checks of all columns. Nearly every cell passes a quick test that is laid out like the rows, so
/// that it runs in vectors.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<ValueCheck>", into = "Vec<ValueCheck>")]
pub(super) struct ValueChecks {
    pub(super) columns: Vec<ValueCheck>,
    /// For each cell of a few rows: its two bounds, and all ones if it must be there, and be whole.
    lows: Vec<f64>,
    highs: Vec<f64>,
    required: Vec<u64>,
    whole: Vec<u64>,
}

impl From<ValueChecks> for Vec<ValueCheck> {
    fn from(checks: ValueChecks) -> Self {
        checks.columns
    }
}

impl From<Vec<ValueCheck>> for ValueChecks {
    fn from(columns: Vec<ValueCheck>) -> Self {
        let rows = 512usize.div_ceil(columns.len().max(1));
        let bounds = Vec::from_iter(columns.iter().map(ValueCheck::bounds));
        let mask = |strength: fn(&ValueCheck) -> f64| {
            Vec::from_iter(columns.iter().map(|own| u64::from(strength(own) > 0.0))).repeat(rows)
        };
        let side = |side: usize| Vec::from_iter(bounds.iter().map(|own| own[side])).repeat(rows);
        Self {
            lows: side(0),
            highs: side(1),
            required: mask(|own| own.gap),
            whole: mask(|own| own.fraction),
            columns,
        }
    }
}

impl ValueChecks {
    /// `cells` must be row-major.
    pub(super) fn find(&self, cells: ArrayView2<f64>, found: &mut Vec<OddCell>) {
        let (width, mut suspect) = (self.columns.len(), vec![0u8; self.lows.len()]);
        let tiles = cells.as_slice().expect("the cells are row-major").chunks(self.lows.len());
        for (tile, values) in tiles.enumerate() {
            let count = values.len();
            let (lows, highs) = (&self.lows[..count], &self.highs[..count]);
            let (required, whole, suspect) =
                (&self.required[..count], &self.whole[..count], &mut suspect[..count]);
            dispatch!(Level::new(), _ => for (at, &value) in values.iter().enumerate() {
                let is_outside = (value < lows[at]) | (value > highs[at]);
                let is_absent = (value.is_nan() & (required[at] != 0)) | (value.to_bits() == INVALID.to_bits());
                suspect[at] = u8::from(is_outside | is_absent | (!is_whole(value) & (whole[at] != 0)));
            });
            for at in memchr::memchr_iter(1, suspect) {
                let (row, feature) = ((tile * self.lows.len() + at) / width, at % width);
                let judged = self.columns[feature].judge(values[at]).filter(|own| own.1 > 0.0);
                found.extend(judged.map(|(oddity, strength)| OddCell {
                    row,
                    feature,
                    oddity,
                    strength,
                }));
            }
        }
    }
}
