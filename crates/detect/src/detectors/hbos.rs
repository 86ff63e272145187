//! The histogram-based outlier score of Goldstein and Dengel (2012).

mod binning;

use std::str::FromStr;

use isogrove_data::simd::InstructionSet;
use isogrove_data::{column_ranges, memory, merge_ranges};
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::binning::{Binning, Range};
use crate::rows::fill_columns;
use crate::{
    Centres, Columns, Description, Detector, Error, Explain, HeldOut, Policy, Rows, Scorer,
};

/// Added to every count, so that an empty bin has a finite score.
const SMOOTHING: f64 = 1e-6;
const MOST_BINS: usize = 100_000;
/// Over all columns. It bounds a model's memory to about half a gigabyte.
const MOST_SLOTS: usize = 1 << 25;
const TASK_VALUES: usize = 1 << 17;
/// With this many rows for each bin of each column, leaving one out changes next to nothing.
const ROWS_TO_FORGET: u64 = 1000;

/// The settings of the histogram-based outlier score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hbos {
    bins: Bins,
    seed: u64,
}

impl Hbos {
    setters! {
        /// 20 by default.
        bins(bins: Bins) => bins = bins;
        /// Decides only which rows of a long table are used and kept.
        seed(seed: u64) => seed = seed;
    }
}

impl Default for Hbos {
    fn default() -> Self {
        Self { bins: Bins::Count(20), seed: 42 }
    }
}

/// How many bins of equal width a column's range is cut into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bins {
    /// This many.
    Count(usize),
    /// The square root of the number of rows, rounded.
    Sqrt,
}

impl FromStr for Bins {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            word if word.eq_ignore_ascii_case("sqrt") => Ok(Self::Sqrt),
            count => count.parse().map(Self::Count).map_err(|_| "give a whole number, or sqrt"),
        }
    }
}

impl Detector for Hbos {
    built_in!("hbos");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        if let Bins::Count(bins) = self.bins {
            let rule = format_args!("from 2 to {MOST_BINS}, or sqrt");
            Error::check_setting((2..=MOST_BINS).contains(&bins), "bins", rule, bins)?;
        }
        Ok(Policy { seed: self.seed, defines_verdict: true, ..Policy::new(features) })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        let (rows, features) = (rows.matrix()?, rows.dim().1);
        let bins = match self.bins {
            Bins::Count(bins) => bins,
            Bins::Sqrt => ((rows.nrows() as f64).sqrt().round() as usize).max(2),
        };
        let slots = Binning::slots_per_column(bins);
        let rule = format_args!("under {} for {features} columns", MOST_SLOTS / features - 1);
        Error::check_setting(slots <= MOST_SLOTS / features, "bins", rule, bins)?;
        // Each task has counts of its own, which must stay small beside its rows.
        let tasks = || rows.axis_chunks_iter(Axis(0), (TASK_VALUES / features).max(16 * slots));
        let ranges = merge_ranges(features, pool.map("range", tasks(), column_ranges)?);

        let binning = Binning::new(&ranges, bins);
        memory::ensure(24 * (features * slots) as u64, "the histograms")?;
        let parts = pool.map("count", tasks(), |rows| {
            let mut counts = vec![0u32; features * slots];
            binning.for_each_block(rows, |block| {
                block.iter().for_each(|&slot| counts[slot as usize] += 1);
            });
            counts
        })?;
        let count = |slot: usize| parts.iter().map(|part| u64::from(part[slot])).sum();
        let histogram = |(column, range)| Histogram {
            range,
            counts: (column * slots..).take(bins).map(count).collect(),
        };
        let columns = Vec::from_iter(ranges.into_iter().enumerate().map(histogram));
        Ok(Box::new(Histograms::try_from(columns).map_err(|_| Error::NoRows)?))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Histogram {
    range: Range,
    counts: Vec<u64>,
}

/// A histogram for each column.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<Histogram>", into = "Vec<Histogram>")]
pub(crate) struct Histograms {
    columns: Vec<Histogram>,
    rows: u64,
    binning: Binning,
    /// What each slot adds to a score.
    terms: Vec<f64>,
}

impl From<Histograms> for Vec<Histogram> {
    fn from(histograms: Histograms) -> Self {
        histograms.columns
    }
}

impl TryFrom<Vec<Histogram>> for Histograms {
    type Error = &'static str;

    fn try_from(columns: Vec<Histogram>) -> Result<Self, Self::Error> {
        const MALFORMED: &str = "its histograms are malformed";
        let total =
            |column: &Histogram| column.counts.iter().copied().try_fold(0, u64::checked_add);
        let first = columns.first().ok_or(MALFORMED)?;
        let (bins, rows) = (first.counts.len(), total(first).ok_or(MALFORMED)?);
        let is_sound = |column: &Histogram| {
            let [low, high] = column.range;
            (column.counts.len(), total(column)) == (bins, Some(rows))
                && f64::MIN <= low
                && low <= high
                && high <= f64::MAX
        };
        let fits = Binning::slots_per_column(bins) <= MOST_SLOTS / columns.len();
        if rows == 0 || !fits || !columns.iter().all(is_sound) {
            return Err(MALFORMED);
        }
        let ranges = Vec::from_iter(columns.iter().map(|column| column.range));
        let mut histograms =
            Self { binning: Binning::new(&ranges, bins), terms: Vec::new(), columns, rows };
        histograms.terms = histograms.terms_without(0);
        Ok(histograms)
    }
}

impl Histograms {
    pub(crate) fn features(&self) -> usize {
        self.columns.len()
    }

    fn bins(&self) -> usize {
        self.columns[0].counts.len()
    }

    /// What a bin with `count` of `rows` rows adds to a score.
    fn term(&self, count: u64, rows: u64) -> f64 {
        libm::log((rows as f64 + self.bins() as f64 * SMOOTHING) / (count as f64 + SMOOTHING))
    }

    fn empty_term(&self) -> f64 {
        self.term(0, self.rows)
    }

    /// The term of each slot, were `left_out` rows taken from it.
    fn terms_without(&self, left_out: u64) -> Vec<f64> {
        let empty = self.empty_term();
        let term = |&count: &u64| match count.saturating_sub(left_out) {
            0 => empty,
            count => self.term(count, self.rows - left_out),
        };
        let columns = self.columns.iter();
        columns.flat_map(|column| column.counts.iter().map(term).chain([empty, f64::NAN])).collect()
    }

    fn task_rows(&self) -> usize {
        (TASK_VALUES / self.features()).max(1)
    }

    /// For each row, the sum of the `terms` of its slots, from the first column to the last.
    fn sums(&self, terms: &[f64], rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        let mut sums = vec![0.0; rows.nrows()];
        let tasks =
            rows.axis_chunks_iter(Axis(0), self.task_rows()).zip(sums.chunks_mut(self.task_rows()));
        pool.map("score", tasks, |(rows, sums)| {
            let mut sums = sums.iter_mut();
            self.binning.for_each_block(rows, |block| {
                for (slots, sum) in block.chunks_exact(self.features()).zip(&mut sums) {
                    *sum = slots.iter().map(|&slot| terms[slot as usize]).sum();
                }
            });
        })?;
        Ok(sums)
    }

    /// The score of each training row by histograms of the others. The edges stay as they are, but
    /// a value that alone marks an end of its range is beyond the range of the rest.
    fn leave_one_out(&self, matrix: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        let terms = self.terms_without(1);
        let mut scores = self.sums(&terms, matrix, pool)?;
        let lone_ends = pool.map(
            "calibrate",
            self.columns.iter().zip(matrix.columns()),
            |(histogram, values)| {
                histogram.range.map(|end| {
                    let mut at_end = (0..values.len())
                        .filter(|&row| values[row] == end && !scores[row].is_nan());
                    at_end.next().filter(|_| at_end.next().is_none())
                })
            },
        )?;
        let mut lone_rows = Vec::from_iter(lone_ends.iter().flatten().flatten().copied());
        lone_rows.sort_unstable();
        lone_rows.dedup();
        let empty = self.empty_term();
        for row in lone_rows {
            self.binning.for_each_block(matrix.row(row).insert_axis(Axis(0)), |slots| {
                let term = |(&slot, ends): (&u32, &[_; 2])| {
                    if ends.contains(&Some(row)) { empty } else { terms[slot as usize] }
                };
                scores[row] = slots.iter().zip(&lone_ends).map(term).sum();
            });
        }
        Ok(scores)
    }
}

impl Scorer for Histograms {
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        self.sums(&self.terms, rows, pool)
    }

    /// Summed as a score is, so that a row can reach it exactly.
    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(std::iter::repeat_n(self.empty_term(), self.features()).sum())
    }

    fn describe(&self, _: usize) -> Description {
        let kernel = format_args!("histogram {}", InstructionSet::best().name());
        Description::new(json!({ "bins": self.bins(), "smoothing": SMOOTHING }), kernel)
    }

    fn as_explain(&self) -> Option<&dyn Explain> {
        Some(self)
    }

    fn as_held_out(&self) -> Option<&dyn HeldOut> {
        Some(self)
    }
}

impl HeldOut for Histograms {
    fn scores(&self, rows: &Rows, pool: &Pool) -> Result<Option<Vec<f64>>, Error> {
        let are_few = self.rows < ROWS_TO_FORGET * (self.features() * self.bins()) as u64;
        are_few.then(|| self.leave_one_out(rows.matrix()?.view(), pool)).transpose()
    }
}

/// The terms that add up to the score.
impl Explain for Histograms {
    fn explain(&self, rows: ArrayView2<f64>, _: &Centres, pool: &Pool) -> Result<Columns, Error> {
        fill_columns("explain", rows.nrows(), self.features(), self.task_rows(), pool, |part| {
            let mut columns = vec![Vec::with_capacity(part.len()); self.features()];
            self.binning.for_each_block(rows.slice_axis(Axis(0), part.into()), |block| {
                for (feature, column) in columns.iter_mut().enumerate() {
                    let slots = block.chunks_exact(self.features()).map(|row| row[feature]);
                    column.extend(slots.map(|slot| self.terms[slot as usize]));
                }
            });
            Ok(columns)
        })
    }
}
