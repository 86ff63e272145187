//! Reads files whose columns have types: NumPy and Parquet.
//!
//! A batch is decoded column by column, and then laid out row by row; both steps are tasks. The
//! columns get their roles as those of a text file do, from a sample of their cells.

#![cfg_attr(
    not(all(feature = "numpy", feature = "parquet")),
    allow(unused, reason = "the formats share this code")
)]

#[cfg(feature = "numpy")]
mod npy;
#[cfg(feature = "parquet")]
mod parquet;
mod region;
mod value;

use std::fs::File;
use std::io;
use std::ops::Range;

use isogrove_scheduler::Pool;

use super::cell::Content;
use super::head::Head;
use super::notice::PROBLEMS_SHOWN;
use super::sample::Sample;
use super::source::Source;
use super::{
    Amount, BATCH_BYTES, Delimiter, Features, Flaw, Halt, Layout, MAX_COLUMNS, Place, Problem,
    Problems, ReadOptions, Table,
};
use crate::ReadFault;
use crate::text::{TextColumn, lossy};
use region::Region;

/// The values that one task lays out, which stay in a core's own cache.
const TASK_VALUES: usize = 16 << 10;
/// Fewer rows would not repay a visit to each column of a wide table.
const FEWEST_BATCH_ROWS: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Npy,
    Npz,
    Parquet,
}

impl Format {
    pub fn of(source: &Source) -> io::Result<Option<Self>> {
        let mut start = vec![0; source.len().min(6) as usize];
        source.read_at(0, &mut start)?;
        Ok(match &start[..] {
            b"\x93NUMPY" => Some(Self::Npy),
            [b'P', b'K', 3, 4, ..] => Some(Self::Npz),
            // A text file may have a column named PAR1.
            [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Self::Parquet),
            _ => None,
        })
    }
}

/// What a format provides.
trait Decoder: Send {
    fn names(&self) -> Vec<String>;
    fn rows(&self) -> u64;
    /// Whether a column's type is a number. Any other is decoded as text.
    fn is_numeric(&self, position: usize) -> bool;
    /// Whether a column should be sampled throughout, even if its first cells are all there.
    fn may_have_gaps(&self, position: usize) -> bool;
    /// Appends `rows` to each of `columns`, which are distinct and in the file's order.
    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt>;
}

/// Some rows of one column, in the forms that are wanted.
#[derive(Default)]
struct Cells {
    position: usize,
    /// NaN stands for a missing one.
    numbers: Option<Vec<f64>>,
    text: Option<TextColumn>,
}

impl Cells {
    fn clear(&mut self) {
        self.numbers.iter_mut().for_each(Vec::clear);
        self.text.iter_mut().for_each(TextColumn::clear);
    }

    /// A cell as a text file would have it. Any number will do for one of the file's own.
    fn sampled(&self, row: usize) -> &[u8] {
        match (&self.numbers, &self.text) {
            (Some(numbers), _) if numbers[row].is_finite() => b"0",
            (None, Some(text)) => text.bytes(row),
            _ => b"",
        }
    }
}

pub(super) struct Typed {
    decoder: Box<dyn Decoder>,
    next_row: u64,
    columns: Vec<Cells>,
}

impl Typed {
    pub fn open(file: File, format: Format, options: &ReadOptions) -> Result<(Self, Layout), Halt> {
        let file = Region::whole(file)?;
        let mut decoder: Box<dyn Decoder> = match format {
            #[cfg(feature = "numpy")]
            Format::Npy => Box::new(npy::Arrays::single(file)?),
            #[cfg(feature = "numpy")]
            Format::Npz => Box::new(npy::Arrays::archived(file)?),
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(parquet::Parquet::open(file)?),
            #[cfg(not(feature = "numpy"))]
            Format::Npy | Format::Npz => Err(ReadFault::switched_off("NumPy"))?,
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => Err(ReadFault::switched_off("Parquet"))?,
        };
        let names = decoder.names();
        if names.len() > MAX_COLUMNS {
            return Err(ReadFault::TooManyColumns.into());
        }
        if decoder.rows() == 0 || names.is_empty() {
            return Err(ReadFault::NoRows.into());
        }
        let head = Head {
            delimiter: Delimiter::COMMA,
            is_numbered: false,
            has_units: false,
            width: names.len(),
            title_lines: 0,
            data_offset: 0,
            lines_before_data: 0,
            rows: sample(&mut *decoder, names.len(), options)?,
            row_bytes: 0,
            names: Some(names),
        };
        let layout = Layout::new(&head, &Sample::of_head(&head), options)?;

        let mut columns: Vec<_> =
            (0..head.width).map(|position| Cells { position, ..Cells::default() }).collect();
        for &crate::Column { position, .. } in &layout.features {
            columns[position] = natural(&*decoder, position);
        }
        for column in layout.text_columns() {
            columns[column.position].text.get_or_insert_default();
        }
        columns.retain(|cells| cells.numbers.is_some() || cells.text.is_some());
        let input = Self { decoder, next_row: 0, columns };
        Ok((input, layout))
    }

    pub fn rows_left(&self) -> u64 {
        self.decoder.rows() - self.next_row
    }

    /// Adds the next batch to the table.
    pub fn advance(&mut self, table: &mut Table, amount: Amount, pool: &Pool) -> Result<(), Halt> {
        let left = usize::try_from(self.rows_left()).unwrap_or(usize::MAX);
        // The columns and the matrix each take half of a batch's memory.
        let rows = BATCH_BYTES as usize / 2 / size_of::<f64>() / table.layout.width;
        let rows = rows.max(FEWEST_BATCH_ROWS).min(left);
        let features = table.layout.features.len();
        let room = table.rows.saturating_add(if amount == Amount::All { left } else { rows });
        let reserved = table.storage.reserve(room.saturating_mul(features));
        reserved.map_err(|_| ReadFault::OutOfMemory)?;

        let first = self.next_row;
        self.columns.iter_mut().for_each(Cells::clear);
        self.decoder.decode(first..first + rows as u64, &mut self.columns, pool)?;

        let Table { layout, storage, texts, .. } = table;
        let cells_of = |column: &crate::Column| {
            &self.columns[self.columns.partition_point(|cells| cells.position < column.position)]
        };
        let columns: Vec<_> = layout.features.iter().map(cells_of).collect();
        let task_rows = (TASK_VALUES / features).max(8);
        let matrix = &mut storage.values_mut()[table.rows * features..][..rows * features];
        let parts = matrix.chunks_mut(task_rows * features).enumerate();
        let flaws = pool.map("lay out rows", parts, |(part, matrix)| {
            lay_out(layout, &columns, part * task_rows, matrix)
        })?;
        for flaws in flaws {
            let (unusable, mut problems) = flaws?;
            table.unusable.extend(unusable.iter().map(|row| table.rows + row));
            table.problems.absorb(&mut problems, first);
        }
        for (text, column) in texts.iter_mut().zip(layout.text_columns()) {
            cells_of(column).text.iter().for_each(|cells| text.append(cells));
        }
        table.rows += rows;
        self.next_row += rows as u64;
        Ok(())
    }
}

/// Asks for a column in the form of its type.
fn natural(decoder: &dyn Decoder, position: usize) -> Cells {
    let is_numeric = decoder.is_numeric(position);
    Cells {
        position,
        numbers: is_numeric.then(Vec::new),
        text: (!is_numeric).then(TextColumn::default),
    }
}

/// Rows by which to judge the columns: the first ones, or for a column with gaps, rows from all over.
fn sample(
    decoder: &mut dyn Decoder,
    width: usize,
    options: &ReadOptions,
) -> Result<Vec<TextColumn>, Halt> {
    const PLACES: u64 = 32;
    let pool = Pool::sequential();
    let rows = decoder.rows().min(((1 << 18) / width as u64).clamp(8, 256));
    let mut columns: Vec<_> = (0..width).map(|at| natural(decoder, at)).collect();
    if matches!(options.features, Features::Saved(_)) && (0..width).all(|at| decoder.is_numeric(at))
    {
        return Ok(Vec::new());
    }
    decoder.decode(0..rows, &mut columns, &pool)?;

    if matches!(options.features, Features::Numeric) && decoder.rows() > rows {
        let has_gaps = |cells: &mut Cells| {
            let is_missing = |row| Content::of(cells.sampled(row), None) == Content::Missing;
            decoder.may_have_gaps(cells.position) || (0..rows as usize).any(is_missing)
        };
        let mut gappy: Vec<_> = columns.extract_if(.., has_gaps).collect();
        gappy.iter_mut().for_each(Cells::clear);
        let places = PLACES.min(rows);
        for place in 0..places {
            let taken = rows * place / places..rows * (place + 1) / places;
            let skipped = (decoder.rows() - rows) / places * place;
            decoder.decode(skipped + taken.start..skipped + taken.end, &mut gappy, &pool)?;
        }
        columns.append(&mut gappy);
        columns.sort_by_key(|cells| cells.position);
    }
    let row = |row| columns.iter().map(|cells| cells.sampled(row)).collect();
    Ok((0..rows as usize).map(row).collect())
}

/// Fills `matrix` with the rows of `columns` from `first` on, and lists those that are unusable.
fn lay_out(
    layout: &Layout,
    columns: &[&Cells],
    first: usize,
    matrix: &mut [f64],
) -> Result<(Vec<usize>, Problems), ReadFault> {
    let features = columns.len();
    let mut is_plain = true;
    for (feature, cells) in columns.iter().enumerate() {
        let slots = matrix[feature..].iter_mut().step_by(features);
        if let Some(numbers) = &cells.numbers {
            for (slot, &number) in slots.zip(&numbers[first..]) {
                *slot = number;
                is_plain &= number.is_finite();
            }
        } else {
            slots.for_each(|slot| *slot = f64::NAN);
            is_plain = false;
        }
    }
    let (mut unusable, mut problems) = (Vec::new(), Problems::default());
    if is_plain {
        return Ok((unusable, problems));
    }

    problems.reset(features);
    for (row, values) in (first..).zip(matrix.chunks_mut(features)) {
        for (feature, slot) in values.iter_mut().enumerate().filter(|(_, slot)| !slot.is_finite()) {
            let (cells, column) = (columns[feature], || layout.features[feature].clone());
            let text = match cells.numbers {
                Some(_) if slot.is_infinite() => b"inf",
                _ => cells.sampled(row),
            };
            *slot = match Content::of(text, layout.decimal) {
                Content::Number(number) => number,
                Content::Ambiguous => {
                    return Err(ReadFault::AmbiguousNumber { column: column(), text: lossy(text) });
                }
                Content::Missing | Content::Text => f64::NAN,
            };
            if slot.is_nan() {
                problems.per_feature[feature] += 1;
                if unusable.last() != Some(&row) {
                    unusable.push(row);
                }
                if problems.first.len() < PROBLEMS_SHOWN {
                    let flaw = Flaw::NotANumber { column: column(), text: lossy(text) };
                    problems.first.push(Problem { place: Place::Row(row as u64), flaw });
                }
            }
        }
    }
    problems.rows = unusable.len() as u64;
    Ok((unusable, problems))
}
