//! A few rows of many, small enough to stay in the cache while a ranking is written.

/// Some of a table's rows, each with its place among them.
#[derive(Clone, Debug, Default)]
pub struct RowSet {
    /// For each 64 rows: a bit for each, and how many earlier rows are in the set.
    words: Vec<(u64, u32)>,
}

impl RowSet {
    /// The `members` among `rows` rows.
    pub fn new(rows: usize, members: impl IntoIterator<Item = usize>) -> Self {
        let mut words = vec![(0, 0); rows.div_ceil(64)];
        members.into_iter().for_each(|row| words[row / 64].0 |= 1 << (row % 64));
        let mut count = 0;
        for (bits, earlier) in &mut words {
            (*earlier, count) = (count, count + u64::count_ones(*bits));
        }
        Self { words }
    }

    /// How many members come before `row`, if it is one.
    #[inline(always)]
    pub fn place(&self, row: usize) -> Option<usize> {
        let ((bits, earlier), bit) = (*self.words.get(row / 64)?, 1 << (row % 64));
        (bits & bit != 0).then(|| (earlier + (bits & (bit - 1)).count_ones()) as usize)
    }
}
