//! Divides rows into classes by one cell: its level, its bin, or a part of its date.

use std::hint::select_unpredictable;

use isogrove_data::{Kind, is_invalid};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::calendar::Part;
use crate::survey::ColumnSurvey;

/// The class of a cell that is in none.
pub(super) const NO_CLASS: u16 = u16::MAX;

const BINS: usize = 32;
/// A number with more values than this is no key to anything.
const MOST_VALUES: usize = 2048;
/// Levels that occur once get classes only if they are no more than this.
const MOST_SINGLES: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Key {
    pub(super) feature: usize,
    pub(super) part: Part,
    /// Ascending: the value of each class, or the highest value of each bin. One more class is the gaps.
    pub(super) values: Vec<f64>,
    pub(super) is_binned: bool,
}

impl Key {
    /// All that a column offers.
    pub(super) fn all(feature: usize, survey: &ColumnSurvey, parts: &[Part]) -> Vec<Self> {
        let key = |part, values, is_binned| Self { feature, part, values, is_binned };
        let (distinct, mut keys) = (&survey.distinct, Vec::new());
        if survey.kind == Kind::Category
            || distinct.len() <= (survey.counted() / 4).clamp(2, MOST_VALUES)
        {
            let singles = distinct.iter().filter(|&&(_, count)| count == 1).count();
            let kept = distinct.iter().filter(|&&(_, count)| count > 1 || singles <= MOST_SINGLES);
            keys.push(key(Part::Whole, kept.map(|&(value, _)| value).collect(), false));
        }
        if survey.kind != Kind::Category && distinct.len() > BINS {
            let bins = BINS.min(survey.counted() / 16).max(2);
            let mut edges =
                Vec::from_iter((1..=bins).map(|bin| survey.quantile(bin as f64 / bins as f64)));
            // A later date has no bin, but a higher number belongs to the last.
            edges[bins - 1] = if survey.kind == Kind::Date { survey.highest } else { f64::MAX };
            edges.dedup();
            keys.push(key(Part::Whole, edges, true));
        }
        for &part in parts {
            let classes = if part == Part::Weekday {
                7
            } else if part == Part::Hour {
                24
            } else {
                48
            };
            keys.push(key(part, (0..classes).map(f64::from).collect(), false));
        }
        keys
    }

    pub(super) fn classes(&self) -> usize {
        self.values.len() + 1
    }

    /// The class of each row.
    pub(super) fn classify(&self, cells: ArrayView2<f64>) -> Vec<u16> {
        const LANES: usize = 16;
        let mut values = Vec::from_iter(cells.column(self.feature).iter().copied());
        if self.part != Part::Whole {
            values.iter_mut().for_each(|value| *value = self.part.of(*value));
        }
        values.resize(cells.nrows().next_multiple_of(LANES), 0.0);
        let mut classes = Vec::with_capacity(values.len());
        for group in values.as_chunks::<LANES>().0 {
            // Binary searches side by side, which do not wait for one another's loads.
            let (mut places, mut size) = ([0; LANES], self.values.len());
            while size > 1 {
                let half = size / 2;
                for (place, &value) in places.iter_mut().zip(group) {
                    *place = select_unpredictable(
                        self.values[*place + half - 1] < value,
                        *place + half,
                        *place,
                    );
                }
                size -= half;
            }
            classes.extend(group.iter().zip(places).map(|(&value, place)| {
                let found = self.values.get(place).copied().unwrap_or(f64::NAN);
                let is_in = (value == found) | (self.is_binned & (value < found));
                let other = if value.is_nan() & !is_invalid(value) {
                    self.values.len() as u16
                } else {
                    NO_CLASS
                };
                select_unpredictable(is_in, place as u16, other)
            }));
        }
        classes.truncate(cells.nrows());
        classes
    }

    /// How many of `rows` are in each class.
    pub(super) fn count(&self, rows: &[u16]) -> Vec<usize> {
        let mut counts = vec![0; self.classes()];
        rows.iter()
            .filter(|&&class| class != NO_CLASS)
            .for_each(|&class| counts[class as usize] += 1);
        counts
    }
}
