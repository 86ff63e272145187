//! A small picture of a column, in which odd values can be marked.

use std::cmp::Reverse;
use std::fmt::Write;

use isogrove_data::{Column, Kind};

use super::sample::Sample;
use crate::calendar::DAY;
use crate::profile::to_step;
use crate::reason::show_value;
use crate::survey::quantile;

/// A picture is 100 wide. The bars leave a margin on each side, for the marks of values beyond them.
const MARGIN: f64 = 9.0;
const HEIGHT: f64 = 30.0;
/// A bar of a single row is still seen.
const LEAST_HEIGHT: f64 = 1.2;
const BINS: f64 = 32.0;
const LEVELS: usize = 12;
/// The share of the values on each side that may lie beyond the bars.
const OUTER: f64 = 0.005;

/// An odd value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub(super) group: usize,
    pub(super) feature: usize,
    pub(super) value: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Histogram {
    /// The bars, as the data of an SVG path.
    pub(super) bars: String,
    /// What stands under the first bar and the last.
    pub(super) ends: [String; 2],
    axis: Axis,
}

#[derive(Clone, Debug)]
enum Axis {
    /// Where the bars start and end.
    Numbers([f64; 2]),
    /// The level of each bar.
    Levels(Vec<f64>),
}

impl Histogram {
    /// Of the sampled rows of one group, or of all.
    pub(super) fn new(
        column: &Column,
        feature: usize,
        group: Option<usize>,
        sample: &Sample,
    ) -> Option<Self> {
        let values = sample.values(feature, group);
        values.first()?;
        Some(match column.kind {
            Kind::Category => Self::of_levels(&values, |id| sample.level(id).to_owned()),
            Kind::Boolean => Self::of_levels(&values, |value| show_value(column, value)),
            _ => Self::of_numbers(&values, column),
        })
    }

    fn of_levels(sorted: &[f64], name: impl Fn(f64) -> String) -> Self {
        let mut levels = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
        levels.sort_by_key(|rows| Reverse(rows.len()));
        let has_more = levels.len() > LEVELS;
        levels.truncate(LEVELS);
        let (ids, counts): (Vec<_>, Vec<_>) = levels.iter().map(|own| (own[0], own.len())).unzip();
        let last = match ids[..] {
            _ if has_more => "rarer".to_owned(),
            [_, .., last] => name(last),
            _ => String::new(),
        };
        Self { bars: bars(&counts), ends: [name(ids[0]), last], axis: Axis::Levels(ids) }
    }

    fn of_numbers(sorted: &[f64], column: &Column) -> Self {
        let [low, high] = shown_range(sorted, column);
        // Bins that are not a whole number wide would hold whole numbers unevenly.
        let (range, bins) = if sorted.iter().all(|value| value.fract() == 0.0) && high - low < 1e4 {
            let width = ((high - low + 1.0) / BINS).ceil();
            let bins = ((high - low + 1.0) / width).ceil();
            ([low - 0.5, low - 0.5 + bins * width], bins as usize)
        } else {
            ([low, high], BINS as usize)
        };
        let mut counts = vec![0; bins];
        for &value in sorted.iter().filter(|value| (low..=high).contains(value)) {
            counts[((share(value, range) * bins as f64) as usize).min(bins - 1)] += 1;
        }
        let ends = [low, high].map(|end| show_value(column, end));
        Self { bars: bars(&counts), ends, axis: Axis::Numbers(range) }
    }

    /// Where to mark `value`, from 0 to 100. A gap has no place.
    pub(super) fn place(&self, value: f64) -> Option<f64> {
        let share = match &self.axis {
            _ if value.is_nan() => return None,
            Axis::Numbers(range) => share(value, *range),
            Axis::Levels(ids) => (ids.iter().position(|&id| id == value))
                .map_or(f64::INFINITY, |bar| (bar as f64 + 0.5) / ids.len() as f64),
        };
        let place = MARGIN + share * (100.0 - 2.0 * MARGIN);
        Some((10.0 * place.clamp(1.5, 98.5)).round() / 10.0)
    }
}

/// Round numbers around all the values but those that would squeeze the others together.
fn shown_range(sorted: &[f64], column: &Column) -> [f64; 2] {
    let (least, most) = (sorted[0], sorted[sorted.len() - 1]);
    // Even among a few rows, one wild value must not set the scale.
    let outer = OUTER.max(1.0 / sorted.len().max(4) as f64);
    let reach = 10.0 * (quantile(sorted, 0.9) - quantile(sorted, 0.1));
    let (mut low, mut high) = (quantile(sorted, outer), quantile(sorted, 1.0 - outer));
    if reach > 0.0 {
        let median = quantile(sorted, 0.5);
        (low, high) = (low.max(median - reach), high.min(median + reach));
    }
    let width = high - low;
    let low = if low - least <= width / 4.0 { least } else { low };
    let high = if most - high <= width / 4.0 { most } else { high };
    let unit = if high - low > 3.0 * DAY { DAY } else { 60.0 };
    let is_whole = high - low < 100.0 && low.fract() == 0.0 && high.fract() == 0.0;
    match column.kind {
        Kind::Date => [(low / unit).floor() * unit, (high / unit).ceil() * unit],
        _ if is_whole => [low, high],
        _ => [to_step(low, high - low, f64::floor), to_step(high, high - low, f64::ceil)],
    }
}

/// How far along `range` a value lies. The halves cannot overflow.
fn share(value: f64, [low, high]: [f64; 2]) -> f64 {
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    if share.is_nan() { 0.5 } else { share }
}

fn bars(counts: &[usize]) -> String {
    let most = counts.iter().copied().max().unwrap_or(0) as f64;
    let step = (100.0 - 2.0 * MARGIN) / counts.len() as f64;
    let width = (0.86 * step).min(16.0);
    let mut path = String::new();
    for (bin, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
        let left = MARGIN + (bin as f64 + 0.5) * step - width / 2.0;
        let height = (HEIGHT * count as f64 / most).max(LEAST_HEIGHT);
        let _ = write!(path, "M{left:.1} {HEIGHT}v-{height:.1}h{width:.1}V{HEIGHT}z");
    }
    path
}
