//! A parallel, stable sort of row numbers by score.
//!
//! It is a sample sort. Tasks deal stretches of rows into buckets of scores, and then each bucket,
//! which fits the cache, is sorted by a task of its own.

use isogrove_scheduler::Pool;

use crate::{Error, light_task_rows};

/// The rows that a bucket is meant to hold, until there are [`MOST_BUCKETS`].
const BUCKET_ROWS: usize = 1 << 13;
const MOST_BUCKETS: usize = 1 << 10;

/// Scores sampled for each bucket. More makes the buckets more even.
const SAMPLES_PER_BUCKET: usize = 8;

/// The rows in order of score, highest first. Ties keep their order, and NaN comes last.
///
/// ```
/// # use isogrove_scheduler::Pool;
/// let ranking = isogrove_detect::rank(&[0.4, f64::NAN, 0.7, 0.4], &Pool::sequential())?;
/// assert_eq!(ranking, [2, 0, 3, 1]);
/// # Ok::<(), isogrove_detect::Error>(())
/// ```
pub fn rank(scores: &[f64], pool: &Pool) -> Result<Vec<u32>, Error> {
    u32::try_from(scores.len()).map_err(|_| Error::TooManyRows(scores.len()))?;
    let (buckets, task_rows) =
        (Buckets::sampled_from(scores, pool.workers()), light_task_rows(scores.len(), pool));
    let hands = pool.map("deal", scores.chunks(task_rows), |scores| buckets.deal(scores))?;

    let mut ends = vec![0; buckets.len()];
    for hand in &hands {
        ends.iter_mut().zip(&hand.ends).for_each(|(end, own)| *end += own);
    }
    let lengths =
        ends.iter().scan(0, |start, &end| Some((end - std::mem::replace(start, end)) as usize));
    pool.try_fill_with("sort", lengths, Sorter::default, |sorter, bucket, places| {
        sorter.entries.clear();
        for (first, hand) in (0..).step_by(task_rows).zip(&hands) {
            let rows = hand.of(bucket).iter().map(|&row| first + usize::from(row));
            sorter.entries.extend(rows.map(|row| (key(scores[row]), row as u32)));
        }
        for (place, &(_, row)) in places.iter_mut().zip(sorter.sorted()) {
            *place = row;
        }
        Ok(())
    })
}

/// An integer that rises as the score falls.
pub(crate) fn key(score: f64) -> u64 {
    // Adding zero turns -0 into 0, with which it ties.
    let bits = (score + 0.0).to_bits();
    let falling = if bits >> 63 == 0 { bits ^ (u64::MAX >> 1) } else { bits };
    if score.is_nan() { u64::MAX } else { falling }
}

/// Ranges of keys that hold about equally many rows.
struct Buckets {
    /// Ascending, and a power of two of them. The first bucket also takes any key below its start.
    starts: Vec<u64>,
}

/// A stretch's rows, counted from its start and grouped by bucket.
struct Hand {
    rows: Vec<u16>,
    /// Where each bucket's rows end.
    ends: Vec<u32>,
}

impl Hand {
    fn of(&self, bucket: usize) -> &[u16] {
        let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.rows[start as usize..self.ends[bucket] as usize]
    }
}

impl Buckets {
    fn sampled_from(scores: &[f64], workers: usize) -> Self {
        // Many workers get a few each, unless those would be tiny.
        let shared = (4 * workers).min(8 * (scores.len() / BUCKET_ROWS));
        let buckets =
            (scores.len() / BUCKET_ROWS).max(shared).next_power_of_two().min(MOST_BUCKETS);
        let samples = buckets * SAMPLES_PER_BUCKET;
        let mut keys: Vec<_> = (0..samples)
            .map(|sample| scores.get(sample * scores.len() / samples).map_or(0, |&s| key(s)))
            .collect();
        keys.sort_unstable();
        let starts = keys.into_iter().step_by(SAMPLES_PER_BUCKET).collect();
        Self { starts }
    }

    fn len(&self) -> usize {
        self.starts.len()
    }

    /// Binary searches side by side, which do not wait for one another's loads.
    fn find<const N: usize>(&self, keys: [u64; N]) -> [usize; N] {
        let mut buckets = [0; N];
        for level in (0..self.len().ilog2()).rev() {
            for (bucket, key) in buckets.iter_mut().zip(keys) {
                let further = *bucket + (1 << level);
                *bucket =
                    std::hint::select_unpredictable(self.starts[further] <= key, further, *bucket);
            }
        }
        buckets
    }

    fn deal(&self, scores: &[f64]) -> Hand {
        let (groups, rest) = scores.as_chunks::<6>();
        let mut buckets = Vec::with_capacity(scores.len());
        for group in groups {
            buckets.extend(self.find(group.map(key)).map(|bucket| bucket as u16));
        }
        buckets.extend(rest.iter().map(|&score| self.find([key(score)])[0] as u16));

        let mut hand = Hand { rows: vec![0; scores.len()], ends: vec![0; self.len()] };
        let rows = buckets.iter().enumerate().map(|(row, &bucket)| (bucket.into(), row as u16));
        counting_sort(rows, &mut hand.ends, &mut hand.rows);
        hand
    }
}

/// Writes the items to `sorted` in stable order of their digits. `ends` must be zeros, one for each
/// digit, and is left holding where each digit's items end.
#[inline]
fn counting_sort<T>(
    items: impl Iterator<Item = (usize, T)> + Clone,
    ends: &mut [u32],
    sorted: &mut [T],
) {
    items.clone().for_each(|(digit, _)| ends[digit] += 1);
    let mut start = 0;
    for end in ends.iter_mut() {
        start += std::mem::replace(end, start);
    }
    for (digit, item) in items {
        sorted[ends[digit] as usize] = item;
        ends[digit] += 1;
    }
}

/// A worker's buffers of keys with their rows.
#[derive(Default)]
struct Sorter {
    entries: Vec<(u64, u32)>,
    spare: Vec<(u64, u32)>,
}

impl Sorter {
    /// Sorts by radix on the leading bits in which the keys differ, which leaves few of them tied.
    fn sorted(&mut self) -> &[(u64, u32)] {
        const DIGIT_BITS: u32 = 10;
        let keys = self.entries.iter().map(|entry| entry.0);
        let (least, most) =
            keys.fold((u64::MAX, 0), |(least, most), key| (key.min(least), key.max(most)));
        let Some(top_bit) = most.saturating_sub(least).checked_ilog2() else {
            return &self.entries;
        };
        let shift = (top_bit + 1).saturating_sub(2 * DIGIT_BITS);
        let leading = |entry: &(u64, u32)| ((entry.0 - least) >> shift) as usize;

        self.spare.resize(self.entries.len(), (0, 0));
        for place in [0, DIGIT_BITS] {
            let digits =
                self.entries.iter().map(|e| ((leading(e) >> place) % (1 << DIGIT_BITS), *e));
            counting_sort(digits, &mut [0; 1 << DIGIT_BITS], &mut self.spare);
            std::mem::swap(&mut self.entries, &mut self.spare);
        }
        // Looking for a descent is predictable even among many equal keys; looking for ties is not.
        let mut rest = &mut self.entries[..];
        while let Some(descent) = rest.windows(2).position(|pair| pair[0].0 > pair[1].0) {
            let tie = leading(&rest[descent]);
            let before = rest[..descent].iter().rev().take_while(|e| leading(e) == tie).count();
            let after = rest[descent..].iter().take_while(|e| leading(e) == tie).count();
            rest[descent - before..descent + after].sort_unstable();
            rest = &mut rest[descent + after..];
        }
        &self.entries
    }
}
