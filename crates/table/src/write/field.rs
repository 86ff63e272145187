//! What is written: columns, and the rows to take from them.

use super::cell::push_fixed;
use super::row_set::RowSet;
use crate::TextColumn;

/// A column to write, indexed by row.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    /// The row's index.
    RowId {
        /// Added to each index: the rows of earlier batches.
        offset: u64,
    },
    /// Numbers as `format!("{:.decimals$}")` gives them. NaN is an empty cell.
    Number {
        /// One number for each row.
        values: &'a [f64],
        /// Digits after the point.
        decimals: u8,
    },
    /// Text, quoted where needed. What a spreadsheet would run as a formula gets a leading `'`.
    Text(&'a TextColumn),
    /// Text from a fixed list.
    Word(Words<'a>),
    /// 1 for the rows in the set, and 0 for the others.
    Flag(&'a RowSet),
    /// Text for each row in the set, in their order. The other cells are empty.
    Sparse(&'a RowSet, &'a TextColumn),
}

impl Field<'_> {
    /// Appends the cell of `row` as a table would show it, before any quoting.
    #[inline]
    pub fn push(&self, text: &mut Vec<u8>, row: usize) {
        match *self {
            Self::RowId { offset } => {
                text.extend(itoa::Buffer::new().format(offset + row as u64).bytes())
            }
            Self::Number { values, decimals } => push_fixed(text, values[row], decimals),
            Self::Text(cells) => text.extend(cells.bytes(row)),
            Self::Word(words) => text.extend(words.get(row).bytes()),
            Self::Flag(rows) => text.push(b'0' + u8::from(rows.place(row).is_some())),
            Self::Sparse(rows, cells) => text.extend(sparse_cell(rows, cells, row)),
        }
    }
}

#[inline(always)]
pub(super) fn sparse_cell<'a>(rows: &RowSet, cells: &'a TextColumn, row: usize) -> &'a [u8] {
    rows.place(row).map_or(&[], |place| cells.bytes(place))
}

/// A column of words, each given by its place in a list.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    /// One for each row. NaN, or a place that the list lacks, is an empty cell.
    pub places: &'a [f64],
    /// The words to choose from.
    pub list: &'a [&'a str],
}

impl<'a> Words<'a> {
    /// The word of `row`, which may be empty.
    #[inline(always)]
    pub fn get(self, row: usize) -> &'a str {
        let place = self.places[row];
        let word = self.list.get(place as usize).filter(|_| place >= 0.0);
        word.copied().unwrap_or_default()
    }
}

/// The rows to write.
#[derive(Clone, Copy, Debug)]
pub enum RowOrder<'a> {
    /// This many, from row 0 on.
    First(usize),
    /// A ranking, or a selection.
    Listed(&'a [u32]),
}

impl RowOrder<'_> {
    /// How many rows there are.
    pub fn count(self) -> usize {
        match self {
            Self::First(count) => count,
            Self::Listed(rows) => rows.len(),
        }
    }

    /// The row that is written at `place`.
    #[inline(always)]
    pub fn row(self, place: usize) -> usize {
        match self {
            Self::First(_) => place,
            Self::Listed(rows) => rows[place] as usize,
        }
    }
}
