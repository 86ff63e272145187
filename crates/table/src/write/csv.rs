//! Writes CSV: tasks format pieces of the table, and take turns to write them in order.

use fearless_simd::{Level, dispatch};
use isogrove_data::simd::prefetch;
use isogrove_scheduler::{Pipeline, Pool};

use super::cell::{Short, push_fixed, push_text};
use super::field::{Field, RowOrder, Words, sparse_cell};
use super::output::Output;
use crate::Error;

/// Cells in a piece: about 200 kB of text.
const PIECE_CELLS: usize = 32_768;
/// Rows that are formatted together, column by column.
const GROUP_ROWS: usize = 128;

pub(crate) fn header(names: impl Iterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let mut line = Vec::new();
    for name in names {
        push_text(&mut line, name.as_ref().as_bytes());
        line.push(b',');
    }
    line.pop();
    line.push(b'\n');
    line
}

#[derive(Debug, Default)]
pub(super) struct CsvRows(Pipeline<Vec<Group>, Piece>);

impl CsvRows {
    pub fn write(
        &self,
        output: &mut Output,
        fields: &[Field],
        order: RowOrder,
        pool: &Pool,
    ) -> Result<(), Error> {
        let count = order.count();
        let piece_rows = PIECE_CELLS.div_ceil(fields.len());
        let level = Level::new();
        let mut lookups: Vec<_> = fields.iter().filter_map(Field::first_lookup).collect();
        lookups.dedup_by_key(|(memory, _)| memory.as_ptr());
        self.0.run(
            pool,
            "write rows",
            count.div_ceil(piece_rows),
            |groups, index, piece| {
                groups.resize_with(fields.len(), Group::default);
                piece.len = 0;
                let end = count.min((index + 1) * piece_rows);
                let (mut rows, mut next_rows) = ([0; GROUP_ROWS], [0; GROUP_ROWS]);
                let list = |rows: &mut [usize], first: usize| {
                    rows.iter_mut()
                        .zip(first..end)
                        .for_each(|(row, place)| *row = order.row(place));
                };
                list(&mut next_rows, index * piece_rows);
                for first in (index * piece_rows..end).step_by(GROUP_ROWS) {
                    rows.copy_from_slice(&next_rows);
                    list(&mut next_rows, first + GROUP_ROWS);
                    let rows = &rows[..GROUP_ROWS.min(end - first)];
                    for (group, field) in groups.iter_mut().zip(fields) {
                        dispatch!(level, _ => group.format(field, rows));
                    }
                    // A ranking reads rows at random, so the next group is fetched meanwhile.
                    piece.push_rows(groups, fields, rows, |place| {
                        for &(memory, stride) in &lookups {
                            prefetch(
                                memory.as_ptr().wrapping_add(next_rows[place].wrapping_mul(stride)),
                            );
                        }
                    });
                }
            },
            |_, _, piece| output.write_bytes(&piece.text[..piece.len]),
            |_, ()| (),
        )
    }
}

impl Field<'_> {
    /// The memory that a row is looked up in, and how much of it each row takes.
    fn first_lookup(&self) -> Option<(&[u8], usize)> {
        match self {
            Self::RowId { .. } | Self::Flag(_) | Self::Sparse(..) => None,
            Self::Number { values, .. } | Self::Word(Words { places: values, .. }) => {
                Some((bytemuck::cast_slice(values), size_of::<f64>()))
            }
            Self::Text(column) => Some(column.first_lookup()),
        }
    }
}

/// One field's cells for a group of rows.
#[derive(Debug)]
struct Group {
    numbers: [f64; GROUP_ROWS],
    cells: [Short; GROUP_ROWS],
}

impl Default for Group {
    fn default() -> Self {
        Self { numbers: [0.0; GROUP_ROWS], cells: [Short::LONG; GROUP_ROWS] }
    }
}

impl Group {
    /// Plain loops, because an iterator's `for_each` may be compiled without the vector features.
    #[inline(always)]
    fn format(&mut self, field: &Field, rows: &[usize]) {
        match *field {
            Field::RowId { offset } => {
                for (cell, &row) in self.cells.iter_mut().zip(rows) {
                    *cell = Short::whole(offset + row as u64);
                }
            }
            Field::Text(column) => {
                for (cell, &row) in self.cells.iter_mut().zip(rows) {
                    *cell = Short::text(column.bytes(row));
                }
            }
            Field::Flag(set) => {
                let digits = [Short::whole(0), Short::whole(1)];
                for (cell, &row) in self.cells.iter_mut().zip(rows) {
                    *cell = digits[usize::from(set.place(row).is_some())];
                }
            }
            Field::Sparse(set, _) => {
                let kinds = [Short::text(&[]), Short::LONG];
                for (cell, &row) in self.cells.iter_mut().zip(rows) {
                    *cell = kinds[usize::from(set.place(row).is_some())];
                }
            }
            Field::Word(words) => {
                for (cell, &row) in self.cells.iter_mut().zip(rows) {
                    *cell = Short::text(words.get(row).as_bytes());
                }
            }
            Field::Number { values, decimals } => {
                let numbers = &mut self.numbers[..rows.len()];
                for (number, &row) in numbers.iter_mut().zip(rows) {
                    *number = values[row];
                }
                for (cell, &number) in self.cells.iter_mut().zip(&self.numbers) {
                    *cell = Short::fixed(number, decimals);
                }
            }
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
    fn push_rows(
        &mut self,
        groups: &[Group],
        fields: &[Field],
        rows: &[usize],
        look_ahead: impl Fn(usize),
    ) {
        let room = rows.len() * fields.len() * Short::BYTES;
        let mut len = self.len;
        let mut text = self.with_room(len + room);
        for (place, &row) in rows.iter().enumerate().take(GROUP_ROWS) {
            look_ahead(place);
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
            Field::Text(column) => push_text(cell, column.bytes(row)),
            Field::Word(words) => push_text(cell, words.get(row).as_bytes()),
            Field::Number { decimals, .. } => push_fixed(cell, number, decimals),
            Field::Sparse(rows, cells) => push_text(cell, sparse_cell(rows, cells, row)),
            Field::RowId { .. } | Field::Flag(_) => field.push(cell, row),
        }
        cell.push(b',');
        let end = at + cell.len();
        self.with_room(end);
        self.text[at..end].copy_from_slice(&self.long_cell);
        end
    }
}
