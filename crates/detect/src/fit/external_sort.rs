//! Order statistics of more scores than fit in memory: sorted runs in a file, merged once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use isogrove_scheduler::Pool;

use crate::quantiles::select;
use crate::ranking::key;
use crate::{Error, rank};

/// The scores that are read from a run at once.
const READ_SCORES: usize = 1 << 12;

pub(super) struct ExternalSort {
    pending: Vec<f64>,
    run_scores: usize,
    /// Made when the first run is full, and deleted by the system.
    file: Option<File>,
    /// The parts of the file, in scores, each of which is ascending.
    runs: Vec<Range<usize>>,
}

impl ExternalSort {
    /// Holds about `run_scores` scores in memory.
    pub(super) fn new(run_scores: usize) -> Self {
        Self { pending: Vec::new(), run_scores, file: None, runs: Vec::new() }
    }

    /// Adds `score`, if it is a number.
    #[inline]
    pub(super) fn push(&mut self, score: f64, pool: &Pool) -> Result<(), Error> {
        if self.pending.len() == self.run_scores {
            self.write_run(pool)?;
        }
        self.pending.extend((!score.is_nan()).then_some(score));
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.end) + self.pending.len()
    }

    fn write_run(&mut self, pool: &Pool) -> Result<(), Error> {
        let file = match self.file.take() {
            Some(file) => file,
            None => tempfile::tempfile().map_err(Error::TemporaryFile)?,
        };
        let file = self.file.insert(file);
        for part in rank(&self.pending, pool)?.rchunks(16 * READ_SCORES) {
            let ascending: Vec<_> =
                part.iter().rev().map(|&row| self.pending[row as usize]).collect();
            file.write_all(bytemuck::cast_slice(&ascending)).map_err(Error::TemporaryFile)?;
        }
        self.runs.push(self.len() - self.pending.len()..self.len());
        self.pending.clear();
        Ok(())
    }

    /// The scores at `places`, which are ascending and below [`len`](Self::len), in their order.
    pub(super) fn select(mut self, places: &[u64], pool: &Pool) -> Result<Vec<f64>, Error> {
        if self.file.is_none() {
            return Ok(select(&self.pending, &rank(&self.pending, pool)?, places));
        }
        self.write_run(pool)?;
        self.merge(places).map_err(Error::TemporaryFile)
    }

    fn merge(self, places: &[u64]) -> std::io::Result<Vec<f64>> {
        let mut file = self.file.expect("a run has been written");
        let mut runs: Vec<_> = self
            .runs
            .into_iter()
            .map(|unread| Run { unread, read: Vec::new().into_iter() })
            .collect();
        let head = |score: f64, run: usize| (key(score), score.to_bits(), Reverse(run));
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.next(&mut file)?.map(|score| head(score, index)));
        }
        let (mut selected, mut place) = (Vec::with_capacity(places.len()), 0);
        while let Some(&wanted) = places.get(selected.len())
            && let Some(mut lowest) = heads.peek_mut()
        {
            let (_, bits, Reverse(index)) = *lowest;
            if place == wanted {
                selected.push(f64::from_bits(bits));
            }
            match runs[index].next(&mut file)? {
                Some(score) => *lowest = head(score, index),
                None => _ = std::collections::binary_heap::PeekMut::pop(lowest),
            }
            place += 1;
        }
        Ok(selected)
    }
}

struct Run {
    unread: Range<usize>,
    read: std::vec::IntoIter<f64>,
}

impl Run {
    #[inline]
    fn next(&mut self, file: &mut File) -> std::io::Result<Option<f64>> {
        if self.read.len() == 0 && !self.unread.is_empty() {
            let mut scores = vec![0.0; self.unread.len().min(READ_SCORES)];
            file.seek(SeekFrom::Start((self.unread.start * size_of::<f64>()) as u64))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut scores))?;
            self.unread.start += scores.len();
            self.read = scores.into_iter();
        }
        Ok(self.read.next())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_what_a_sort_would_whatever_the_size_of_the_runs() {
        let scores: Vec<_> = (0..30_000).map(|i| f64::from(i * 7919 % 10_007) - 5000.0).collect();
        let mut sorted = scores.clone();
        sorted.sort_by(f64::total_cmp);
        let (places, pool) = ([0, 1, 2, 14_999, 29_998, 29_999], Pool::sequential());
        for run_scores in [1000, 9000, 30_000] {
            let mut sort = ExternalSort::new(run_scores);
            for score in scores.iter().flat_map(|&score| [score, f64::NAN]) {
                sort.push(score, &pool).unwrap();
            }
            assert_eq!(sort.len(), 30_000);
            assert_eq!(
                sort.select(&places, &pool).unwrap(),
                places.map(|place| sorted[place as usize])
            );
        }
    }
}
