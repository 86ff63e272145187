//! Writes CSV: tasks format pieces of the table, and take turns to write them in order.

mod cell;
mod output;

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use isogrove_scheduler::Pool;

use crate::pipeline::Pipeline;
use crate::{Error, TextColumn};
pub(crate) use cell::push_fixed;
use cell::{Short, push_text};
pub use output::Output;

/// Cells in a piece: about 200 kB of text.
const PIECE_CELLS: usize = 32_768;
/// Rows that are formatted together, column by column.
const GROUP_ROWS: usize = 128;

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
    /// Like `Number`, for `derive(value)`. A NaN before or after `derive` is an empty cell.
    Derived {
        /// One argument for each row.
        values: &'a [f64],
        /// Turns a value into the number to write.
        derive: &'a (dyn Fn(f64) -> f64 + Sync),
        /// Digits after the point.
        decimals: u8,
    },
    /// Text, quoted where needed. What a spreadsheet would run as a formula gets a leading `'`.
    Text(&'a TextColumn),
}

/// Writes a CSV table, in one call or batch after batch, in bounded memory.
#[derive(Debug)]
pub struct TableWriter {
    output: Output,
    pipeline: Pipeline<Vec<Group>, Piece>,
}

impl TableWriter {
    /// Starts a table by writing its header.
    pub fn new(
        mut output: Output,
        header: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let mut line = Vec::new();
        for name in header {
            push_text(&mut line, name.as_ref().as_bytes());
            line.push(b',');
        }
        line.pop();
        line.push(b'\n');
        output.write_bytes(&line)?;
        Ok(Self {
            output,
            pipeline: Pipeline::default(),
        })
    }

    /// Writes rows `0..rows`. Panics if a field has fewer.
    pub fn write(&mut self, rows: usize, fields: &[Field], pool: &Pool) -> Result<(), Error> {
        self.write_rows(rows, |place| place, fields, pool)
    }

    /// Writes the rows that `order` lists: a ranking, or a selection. Panics if a field lacks one.
    pub fn write_in_order(
        &mut self,
        order: &[u32],
        fields: &[Field],
        pool: &Pool,
    ) -> Result<(), Error> {
        self.write_rows(order.len(), |place| order[place] as usize, fields, pool)
    }

    /// Ends the table and puts it in place. A writer that is dropped leaves the earlier file.
    pub fn commit(self) -> Result<(), Error> {
        self.output.commit()
    }

    /// The output, not yet committed.
    pub fn into_output(self) -> Output {
        self.output
    }

    fn write_rows(
        &mut self,
        count: usize,
        row_at: impl Fn(usize) -> usize + Sync,
        fields: &[Field],
        pool: &Pool,
    ) -> Result<(), Error> {
        if fields.is_empty() {
            return Ok(());
        }
        let piece_rows = PIECE_CELLS.div_ceil(fields.len());
        let level = Level::new();
        self.pipeline.run(
            pool,
            "write rows",
            count.div_ceil(piece_rows),
            |groups, index, piece| {
                groups.resize_with(fields.len(), Group::default);
                piece.len = 0;
                let mut rows = [0; GROUP_ROWS];
                for places in ranges(index * piece_rows..count.min((index + 1) * piece_rows)) {
                    let rows = &mut rows[..places.len()];
                    rows.iter_mut()
                        .zip(places)
                        .for_each(|(row, place)| *row = row_at(place));
                    for (group, field) in groups.iter_mut().zip(fields) {
                        dispatch!(level, _ => group.format(field, rows));
                    }
                    piece.push_rows(groups, fields, rows);
                }
            },
            |_, _, piece| self.output.write_bytes(&piece.text[..piece.len]),
            |_, ()| (),
        )
    }
}

fn ranges(whole: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole
        .step_by(GROUP_ROWS)
        .map(move |start| start..end.min(start + GROUP_ROWS))
}

/// One field's cells for a group of rows.
#[derive(Debug)]
struct Group {
    numbers: [f64; GROUP_ROWS],
    cells: [Short; GROUP_ROWS],
}

impl Default for Group {
    fn default() -> Self {
        Self {
            numbers: [0.0; GROUP_ROWS],
            cells: [Short::LONG; GROUP_ROWS],
        }
    }
}

impl Group {
    #[inline(always)]
    fn format(&mut self, field: &Field, rows: &[usize]) {
        let cells = self.cells.iter_mut().zip(rows);
        let (values, decimals) = match *field {
            Field::RowId { offset } => {
                return cells.for_each(|(cell, &row)| *cell = Short::whole(offset + row as u64));
            }
            Field::Text(column) => {
                return cells.for_each(|(cell, &row)| *cell = Short::text(column.bytes(row)));
            }
            Field::Number { values, decimals }
            | Field::Derived {
                values, decimals, ..
            } => (values, decimals),
        };
        // Loads alone, so that the cache misses of a ranking overlap.
        let numbers = &mut self.numbers[..rows.len()];
        numbers
            .iter_mut()
            .zip(rows)
            .for_each(|(number, &row)| *number = values[row]);
        if let Field::Derived { derive, .. } = field {
            for number in numbers.iter_mut().filter(|number| !number.is_nan()) {
                *number = derive(*number);
            }
        }
        for (cell, &number) in self.cells.iter_mut().zip(&*numbers) {
            *cell = Short::fixed(number, decimals);
        }
    }
}

/// Formatted rows. `text` runs on past `len`, so that a cell is copied as one fixed-size block.
#[derive(Debug, Default)]
struct Piece {
    text: Vec<u8>,
    len: usize,
    long_cell: Vec<u8>,
}

impl Piece {
    fn push_rows(&mut self, groups: &[Group], fields: &[Field], rows: &[usize]) {
        let room = rows.len() * fields.len() * Short::BYTES;
        let mut len = self.len;
        let mut text = self.with_room(len + room);
        for (place, &row) in rows.iter().enumerate().take(GROUP_ROWS) {
            for (group, field) in groups.iter().zip(fields) {
                if let Some(written) = group.cells[place].copy_to(&mut text[len..]) {
                    len += written;
                } else {
                    len = self.push_long(len, field, row, group.numbers[place]);
                    text = self.with_room(len + room);
                }
            }
            text[len - 1] = b'\n';
        }
        self.len = len;
    }

    fn with_room(&mut self, room: usize) -> &mut [u8] {
        if self.text.len() < room {
            self.text.resize(room, 0);
        }
        &mut self.text
    }

    /// Writes a cell of any length and its comma at `at`, and returns their end.
    #[inline(never)]
    fn push_long(&mut self, at: usize, field: &Field, row: usize, number: f64) -> usize {
        let cell = &mut self.long_cell;
        cell.clear();
        match *field {
            Field::RowId { offset } => {
                cell.extend(itoa::Buffer::new().format(offset + row as u64).bytes());
            }
            Field::Text(column) => push_text(cell, column.bytes(row)),
            Field::Number { decimals, .. } | Field::Derived { decimals, .. } => {
                push_fixed(cell, number, decimals);
            }
        }
        cell.push(b',');
        let end = at + cell.len();
        self.with_room(end);
        self.text[at..end].copy_from_slice(&self.long_cell);
        end
    }
}
