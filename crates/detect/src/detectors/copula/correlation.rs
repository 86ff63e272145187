//! Three measures of how two columns move together.

use std::fmt;

use isogrove_scheduler::Pool;
use serde::{Deserialize, Serialize};

use super::margin::Ranked;
use crate::Error;

/// Each runs from −1 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correlations {
    /// The linear correlation of the values.
    pub pearson: f64,
    /// The linear correlation of their average ranks.
    pub spearman: f64,
    /// Concordant less discordant pairs of rows, as a share of those that are not tied.
    pub kendall_tau_b: f64,
}

impl Correlations {
    pub(super) fn of(x: &Ranked, y: &Ranked, pool: &Pool) -> Result<Self, Error> {
        let measures: [&(dyn Fn() -> f64 + Sync); 3] =
            [&|| kendall_tau_b(x, y), &|| pearson(&x.values, &y.values), &|| {
                pearson(&x.ranks, &y.ranks)
            }];
        let found = pool.map("correlate", measures, |measure| measure().clamp(-1.0, 1.0))?;
        Ok(Self { kendall_tau_b: found[0], pearson: found[1], spearman: found[2] })
    }
}

impl fmt::Display for Correlations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Pearson {:.6}, Spearman {:.6}, Kendall's tau-b {:.6}",
            self.pearson, self.spearman, self.kendall_tau_b
        )
    }
}

fn pearson(xs: &[f64], ys: &[f64]) -> f64 {
    let (mut xx, mut yy, mut xy) = (0.0, 0.0, 0.0);
    for (x, y) in deviations(xs).zip(deviations(ys)) {
        (xx, yy, xy) = (xx + x * x, yy + y * y, xy + x * y);
    }
    xy / (xx * yy).sqrt()
}

/// The distances from the mean, in a unit that lets no square overflow or vanish.
fn deviations(values: &[f64]) -> impl Iterator<Item = f64> {
    let largest = values.iter().map(|value| value.abs()).fold(0.0, f64::max);
    // A power of two rounds nothing.
    let unit = libm::scalbn(1.0, -libm::ilogb(largest).clamp(-1000, 1000));
    let shifted = values.iter().map(move |v| v * unit - values[0] * unit);
    let mean = shifted.clone().sum::<f64>() / values.len() as f64;
    shifted.map(move |value| value - mean)
}

fn pairs(rows: usize) -> u64 {
    rows as u64 * (rows as u64 - 1) / 2
}

/// Knight's method: with the rows in order of x and then y, the discordant pairs are the
/// inversions of y.
fn kendall_tau_b(x: &Ranked, y: &Ranked) -> f64 {
    let mut ys = Vec::from_iter(x.order.iter().map(|&row| y.below[row as usize]));
    let (mut tied_in_both, mut start) = (0, 0);
    for run in x.margin.values().chunk_by(|a, b| a == b) {
        let tied = &mut ys[start..start + run.len()];
        tied.sort_unstable();
        tied_in_both += tied_pairs(tied);
        start += run.len();
    }
    let all = pairs(ys.len());
    let [free_x, free_y] = [x, y].map(|column| all - tied_pairs(column.margin.values()));
    let free = free_x + free_y + tied_in_both - all;
    let surplus = i128::from(free) - 2 * i128::from(inversions(&ys));
    surplus as f64 / (free_x as f64 * free_y as f64).sqrt()
}

fn tied_pairs<T: PartialEq>(sorted: &[T]) -> u64 {
    let runs = sorted.chunk_by(|a, b| a == b);
    runs.map(|run| pairs(run.len())).sum()
}

/// The pairs in which the earlier key is greater. Every key is below the number of keys.
///
/// Each level of a tree counts the keys so far by one more hexadecimal digit. A node holds, for
/// each digit, how many of its keys have a greater one, and is updated as one vector.
fn inversions(keys: &[u32]) -> u64 {
    let is_below: [[u32; 16]; 16] =
        std::array::from_fn(|digit| std::array::from_fn(|other| u32::from(other < digit)));
    let mut inversions = 0;
    for shift in (0..=keys.len().ilog2()).step_by(4) {
        let mut nodes = vec![[0_u32; 16]; (keys.len() >> shift) / 16 + 1];
        for &key in keys {
            let prefix = (key >> shift) as usize;
            let (greater, digit) = (&mut nodes[prefix / 16], prefix % 16);
            inversions += u64::from(greater[digit]);
            *greater = std::array::from_fn(|other| greater[other] + is_below[digit][other]);
        }
    }
    inversions
}
