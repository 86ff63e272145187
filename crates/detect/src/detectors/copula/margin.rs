//! One column on its own: its training values, and the ranks that they give.

use isogrove_data::math::ln;
use isogrove_scheduler::Pool;
use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::family::normal_quantile;
use crate::{Error, rank};

/// The training values of one column.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Margin(Vec<f64>);

impl TryFrom<Vec<f64>> for Margin {
    type Error = &'static str;

    fn try_from(values: Vec<f64>) -> Result<Self, Self::Error> {
        let is_finite = values.iter().all(|value| value.is_finite());
        let is_sound = is_finite && values.is_sorted() && values.first() < values.last();
        (is_sound.then_some(Self(values))).ok_or("a column's values are not in order")
    }
}

impl Margin {
    /// In ascending order. They are finite, and not all equal.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The points of a Q-Q plot against the standard normal: for the values at `places`, the
    /// quantile that each would be, and the value.
    pub fn against_normal(&self, places: &[usize]) -> Vec<[f64; 2]> {
        self.against(places, normal_quantile)
    }

    /// As [`against_normal`](Self::against_normal), for the standard exponential.
    pub fn against_exponential(&self, places: &[usize]) -> Vec<[f64; 2]> {
        self.against(places, |share| -ln(1.0 - share))
    }

    fn against(&self, places: &[usize], quantile: fn(f64) -> f64) -> Vec<[f64; 2]> {
        let share = |place| (place as f64 + 0.5) / self.0.len() as f64;
        let point = |&place: &usize| [quantile(share(place)), self.0[place]];
        places.iter().map(point).collect()
    }

    /// The share of the values that the commonest one makes up.
    pub(super) fn largest_tie(&self) -> f64 {
        let runs = self.0.chunk_by(|a, b| a == b).map(<[f64]>::len);
        let longest = runs.filter(|&run| run > 1).max().unwrap_or(0);
        longest as f64 / self.0.len() as f64
    }

    /// The average rank of `equal` values above `below` others, over n + 1.
    fn rank(&self, below: usize, equal: usize) -> f64 {
        (below as f64 + (equal as f64 + 1.0) / 2.0) / (self.0.len() as f64 + 1.0)
    }

    /// The rank of each of `values` among the training values, strictly between 0 and 1.
    pub(super) fn ranks(&self, values: ArrayView1<f64>) -> Vec<f64> {
        const LANES: usize = 32;
        let mut ranks = Vec::with_capacity(values.len());
        for group in values.axis_chunks_iter(Axis(0), LANES) {
            let keys: [_; LANES] = std::array::from_fn(|lane| group[lane.min(group.len() - 1)]);
            // Binary searches side by side, which do not wait for one another's loads.
            let (mut bases, mut size) = ([0; LANES], self.0.len());
            while size > 1 {
                let half = size / 2;
                for (base, key) in bases.iter_mut().zip(keys) {
                    let is_beyond = self.0[*base + half] < key;
                    *base = std::hint::select_unpredictable(is_beyond, *base + half, *base);
                }
                size -= half;
            }
            ranks.extend(group.iter().zip(bases).map(|(&key, base)| {
                let below = base + usize::from(self.0[base] < key);
                // Most runs of equal values are short, and a search of all the rest would miss the cache.
                let (rest, mut reach) = (&self.0[below..], 1);
                while rest.get(reach) == Some(&key) {
                    reach *= 8;
                }
                let equal = rest[..reach.min(rest.len())].partition_point(|&value| value == key);
                self.rank(below, equal)
            }));
        }
        ranks
    }
}

/// A training column, with what sorting it has shown.
#[derive(Debug)]
pub(super) struct Ranked {
    pub margin: Margin,
    /// By row, as are the next two.
    pub values: Vec<f64>,
    pub ranks: Vec<f64>,
    /// How many values are lower.
    pub below: Vec<u32>,
    /// The rows, from the lowest value up.
    pub order: Vec<u32>,
}

impl Ranked {
    pub fn new(values: Vec<f64>, feature: usize, pool: &Pool) -> Result<Self, Error> {
        let mut order = rank(&values, pool)?;
        order.reverse();
        let margin = Margin(order.iter().map(|&row| values[row as usize]).collect());
        if margin.0.first() == margin.0.last() {
            return Err(Error::in_feature(
                feature,
                "it is constant, so a copula has nothing to rank",
            ));
        }
        let (mut ranks, mut below) = (vec![0.0; values.len()], vec![0; values.len()]);
        let mut start = 0;
        for run in margin.0.chunk_by(|a, b| a == b) {
            for &row in &order[start..start + run.len()] {
                ranks[row as usize] = margin.rank(start, run.len());
                below[row as usize] = start as u32;
            }
            start += run.len();
        }
        Ok(Self { margin, values, ranks, below, order })
    }
}
