//! The figures that sum up scored rows.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use isogrove_scheduler::Pool;

use crate::{Cutoff, Detail, Error, Scored, light_task_rows};

const NAMED_CATEGORIES: usize = 10;

/// A sum in fixed point, which is the same however its terms are batched.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sum(i128);

impl Sum {
    const ONE: f64 = (1u64 << 36) as f64;

    #[inline]
    fn push(&mut self, term: f64) {
        let units = term * Self::ONE;
        // The narrow conversion is an instruction, and the wide one a library call.
        self.0 += if units.abs() < 9e18 {
            i128::from(units as i64)
        } else {
            (units as i128).clamp(-1 << 90, 1 << 90)
        };
    }

    fn value(self) -> f64 {
        self.0 as f64 / Self::ONE
    }
}

/// Sums over the rows of one group, each times its weight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sums {
    unscored: Sum,
    scored: Sum,
    flagged: Sum,
    scores: Sum,
}

impl Sums {
    #[inline]
    fn push(&mut self, score: f64, is_flagged: bool, weight: f64) {
        if score.is_nan() {
            return self.unscored.push(weight);
        }
        self.scored.push(weight);
        self.scores.push(weight * score);
        if is_flagged {
            self.flagged.push(weight);
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.unscored.0 += other.unscored.0;
        self.scored.0 += other.scored.0;
        self.flagged.0 += other.flagged.0;
        self.scores.0 += other.scores.0;
    }
}

/// Counts scored rows, batch after batch.
#[derive(Clone, Debug, Default)]
pub struct SummaryBuilder {
    rows: u64,
    examined: u64,
    /// `None` stands for the rows whose category has no detector.
    sums: BTreeMap<Option<usize>, Sums>,
    cutoffs: Vec<Cutoff>,
    /// The words of the first detail that has any, each with the rows that have it.
    words: Vec<(&'static str, Sum)>,
    /// Only the first few by name, so that a stream of ever new ones takes bounded memory.
    unknown_categories: BTreeMap<Vec<u8>, usize>,
    rows_of_other_categories: usize,
}

/// What a [`SummaryBuilder`] comes to. Where only a sample was scored, these are estimates for all rows.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All rows, scored or not.
    pub rows: u64,
    /// Rows that have no score.
    pub unscored: u64,
    /// Rows that score above the threshold.
    pub flagged: u64,
    /// How many would be flagged if the rows were like the training rows.
    pub expected_flagged: f64,
    /// The score that the threshold stands for, if that is the same for all these rows.
    pub threshold: Option<f64>,
    /// The mean score, if any row has one.
    pub mean_score: Option<f64>,
}

impl SummaryBuilder {
    /// Counts a batch.
    pub fn add(&mut self, scored: &Scored, pool: &Pool) -> Result<(), Error> {
        self.add_weighted(scored, scored.scores.len(), |_| 1.0, pool)
    }

    /// Counts a batch that stands for `rows` rows. Its *i*th row, if it was picked, stands for
    /// `weight(i)` of them.
    pub fn add_weighted(
        &mut self,
        scored: &Scored,
        rows: usize,
        weight: impl Fn(usize) -> f64 + Sync,
        pool: &Pool,
    ) -> Result<(), Error> {
        let picked = scored.picked.as_deref();
        let examined = picked.map_or(scored.scores.len(), <[u32]>::len);
        let task_rows = light_task_rows(examined, pool);
        let parts = pool.map("tally", (0..examined).step_by(task_rows), |first| {
            let mut by_group = BTreeMap::<_, Sums>::new();
            let places = first..examined.min(first + task_rows);
            let mut rows = places.map(|at| picked.map_or(at, |rows| rows[at] as usize)).peekable();
            while let Some(group) = rows.peek().map(|&row| scored.group(row)) {
                let mut run = Sums::default();
                let cutoff = group.map_or(f64::NAN, |group| scored.cutoffs[group].score);
                while let Some(row) = rows.next_if(|&row| scored.group(row) == group) {
                    run.push(scored.scores[row], scored.scores[row] > cutoff, weight(row));
                }
                *by_group.entry(group).or_default() += run;
            }
            by_group
        })?;
        for (group, sums) in parts.into_iter().flatten() {
            *self.sums.entry(group).or_default() += sums;
        }
        self.add_words(scored, &weight);
        for (name, rows) in &scored.unknown_categories {
            *self.unknown_categories.entry(name.clone()).or_default() += rows;
            if self.unknown_categories.len() > NAMED_CATEGORIES {
                let last = self.unknown_categories.pop_last();
                self.rows_of_other_categories += last.map_or(0, |(_, rows)| rows);
            }
        }
        self.rows = self.rows.saturating_add(rows as u64);
        self.examined += examined as u64;
        self.cutoffs.clone_from(&scored.cutoffs);
        Ok(())
    }

    fn add_words(&mut self, scored: &Scored, weight: impl Fn(usize) -> f64) {
        let mut details = scored.headings.iter().zip(&scored.details);
        let Some((words, places)) = details.find_map(|(kind, values)| match *kind {
            Detail::Word(_, words) => Some((words, values)),
            Detail::Number(..) => None,
        }) else {
            return;
        };
        if self.words.is_empty() {
            self.words = words.iter().map(|&word| (word, Sum::default())).collect();
        }
        for (row, &place) in places.iter().enumerate().filter(|(_, p)| !p.is_nan()) {
            self.words[place as usize].1.push(weight(row));
        }
    }

    /// How many rows the detector gave each of its words, such as `low` and `high`.
    pub fn words(&self) -> Vec<(&'static str, u64)> {
        let count = |sum: Sum| (sum.value() * self.rows_per_weight()).round() as u64;
        Vec::from_iter(self.words.iter().map(|&(word, sum)| (word, count(sum))))
    }

    /// The first few categories that have no detector, each with its rows, and the rows of the rest.
    pub fn unknown_categories(&self) -> (&BTreeMap<Vec<u8>, usize>, usize) {
        (&self.unknown_categories, self.rows_of_other_categories)
    }

    /// How many rows were put to the model: all of them, but for sampling.
    pub fn examined(&self) -> u64 {
        self.examined
    }

    /// The figures of all rows.
    pub fn summary(&self) -> Summary {
        self.summary_of(self.sums.iter(), self.rows_per_weight())
    }

    /// The figures of each group that had rows, by its place among the model's groups.
    pub fn by_group(&self) -> impl Iterator<Item = (usize, Summary)> {
        let scale = self.rows_per_weight();
        let figures =
            move |entry: (&Option<usize>, _)| Some(((*entry.0)?, self.summary_of([entry], scale)));
        self.sums.iter().filter_map(figures)
    }

    /// The weights of a sample add up to the number of rows only on average.
    fn rows_per_weight(&self) -> f64 {
        let weights = self.sums.values().map(|sums| sums.scored.0 + sums.unscored.0);
        self.rows as f64 / Sum(weights.sum()).value().max(1.0)
    }

    fn summary_of<'a>(
        &self,
        groups: impl IntoIterator<Item = (&'a Option<usize>, &'a Sums)>,
        scale: f64,
    ) -> Summary {
        let (mut total, mut expected, mut cutoffs) = (Sums::default(), 0.0, Vec::new());
        for (group, &sums) in groups {
            total += sums;
            if let Some(cutoff) = group.map(|group| self.cutoffs[group]) {
                expected += cutoff.expected_share * sums.scored.value();
                cutoffs.push(cutoff.score);
            }
        }
        cutoffs.dedup();
        let count = |sum: Sum| (sum.value() * scale).round() as u64;
        Summary {
            rows: count(Sum(total.scored.0 + total.unscored.0)),
            unscored: count(total.unscored),
            flagged: count(total.flagged),
            expected_flagged: (expected * scale * 100.0).round() / 100.0,
            threshold: (cutoffs.len() == 1).then(|| cutoffs[0]),
            mean_score: (total.scored.0 > 0).then(|| total.scores.value() / total.scored.value()),
        }
    }
}
