//! Reads inputs whose columns have types: NumPy, Parquet and Arrow.
//!
//! A batch is decoded column by column, and then laid out row by row; both steps are tasks. The
//! columns get their roles as those of a text file do, from a sample of their cells.

#![cfg_attr(
    not(all(feature = "numpy", feature = "parquet")),
    allow(unused, reason = "the formats share this code")
)]

#[cfg(feature = "parquet")]
mod annotations;
#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(feature = "numpy")]
pub mod npy;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "parquet")]
pub mod parts;
mod period;
mod sample;
mod value;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use isogrove_scheduler::{Pipeline, Pool};

use super::convert::{Converter, KEY_BYTES, RawCells};
use super::head::Head;
use super::sample::Sample;
use super::{Amount, BATCH_BYTES, Delimiter, Halt, Layout, MAX_COLUMNS, Place, ReadOptions, Table};
use crate::{Column, Kind, ReadFault, TextColumn};
use sample::TypedSurvey;
use value::{Cells, Native};

/// The values that one task lays out, which stay in a core's own cache.
const TASK_VALUES: usize = 16 << 10;
/// Fewer rows would not repay a visit to each column of a wide table.
const FEWEST_BATCH_ROWS: usize = 16;
/// The most text in a batch of more than one row.
const BATCH_TEXT_BYTES: usize = 32 << 20;

/// What a format provides.
pub(super) trait Decoder: Send {
    fn names(&self) -> Vec<String>;
    fn rows(&self) -> u64;
    fn native(&self, position: usize) -> Native;
    /// Whether a column should be sampled throughout, even if its first cells are all there.
    fn may_have_gaps(&self, position: usize) -> bool;
    /// Appends `rows` to each of `columns`, which are distinct and in the file's order.
    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt>;
}

/// How a column's cells are shown.
#[derive(Debug)]
pub(super) enum Spelling {
    Unknown,
    Value { feature: usize, native: Native },
    Level { feature: usize },
    Text(TextColumn),
}

impl Spelling {
    pub fn clear(&mut self) {
        if let Self::Text(cells) = self {
            cells.clear();
        }
    }

    /// The cell of `row`, whose features are `values`.
    pub fn text(&self, row: usize, values: &[f64], levels: &[TextColumn]) -> String {
        match *self {
            Self::Value { feature, native } => native.spell(values[feature]),
            Self::Level { feature } if !values[feature].is_nan() => {
                levels[feature].text(values[feature] as usize).into()
            }
            Self::Text(ref cells) => cells.text(row).into(),
            _ => String::new(),
        }
    }
}

/// The rows that one task lays out.
#[derive(Default)]
struct Part {
    converter: Converter,
    fault: Option<ReadFault>,
}

pub(super) struct Typed {
    decoder: Box<dyn Decoder>,
    next_row: u64,
    columns: Vec<Cells>,
    recalls_rows: bool,
    /// Lowered when a batch turns out to hold too much text.
    most_rows: usize,
    pipeline: Pipeline<(), Part>,
}

impl Typed {
    pub fn new(
        mut decoder: Box<dyn Decoder>,
        options: &ReadOptions,
    ) -> Result<(Self, Layout), Halt> {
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
            rows: sample::first_rows(&mut *decoder, names.len(), options)?,
            row_bytes: 0,
            names: Some(names),
        };
        let sample = Sample::of_head(&head);
        let mut survey = TypedSurvey { decoder: &mut *decoder, sample: &sample };
        let layout = Layout::new(&head, &sample, &mut survey, options)?;

        let mut columns: Vec<_> =
            (0..head.width).map(|position| Cells { position, ..Cells::default() }).collect();
        for column in &layout.features {
            let cells = &mut columns[column.position];
            if decoder.native(column.position).suits(column) {
                cells.numbers = Some(Vec::new());
            } else {
                cells.text = Some(TextColumn::default());
            }
        }
        let recalled =
            layout.left_out.iter().map(|left| &left.column).filter(|_| options.recall_rows);
        for column in layout.text_columns().chain(recalled) {
            columns[column.position].text.get_or_insert_default();
        }
        columns.retain(|cells| cells.numbers.is_some() || cells.text.is_some());
        let input = Self {
            decoder,
            next_row: 0,
            most_rows: usize::MAX,
            columns,
            recalls_rows: options.recall_rows,
            pipeline: Pipeline::default(),
        };
        Ok((input, layout))
    }

    /// One for each column.
    pub fn spellings(&self, layout: &Layout) -> Vec<Spelling> {
        let other = |_| {
            if self.recalls_rows {
                Spelling::Text(TextColumn::default())
            } else {
                Spelling::Unknown
            }
        };
        let mut spellings = Vec::from_iter((0..layout.width).map(other));
        for (feature, column) in layout.features.iter().enumerate() {
            spellings[column.position] = match self.decoder.native(column.position) {
                native if native.suits(column) => Spelling::Value { feature, native },
                _ if column.kind == Kind::Category => Spelling::Level { feature },
                _ => Spelling::Text(TextColumn::default()),
            };
        }
        spellings
    }

    pub fn rows_left(&self) -> u64 {
        self.decoder.rows() - self.next_row
    }

    /// Decodes up to `rows` rows, and returns how many.
    fn decode(&mut self, rows: usize, pool: &Pool) -> Result<usize, Halt> {
        let texts = self.columns.iter().filter(|cells| cells.text.is_some()).count();
        loop {
            let rows = rows.min(self.most_rows);
            for cells in &mut self.columns {
                cells.clear();
                cells.room = (rows > 1).then(|| BATCH_TEXT_BYTES / texts.max(1));
            }
            let first = self.next_row;
            self.decoder.decode(first..first + rows as u64, &mut self.columns, pool)?;
            let texts = self.columns.iter().filter_map(|cells| cells.text.as_ref());
            match texts.map(TextColumn::len).min() {
                Some(fitting) if fitting < rows => self.most_rows = (fitting / 4 * 3).max(1),
                _ => return Ok(rows),
            }
        }
    }

    /// Adds the next batch to the table.
    pub fn advance(&mut self, table: &mut Table, amount: Amount, pool: &Pool) -> Result<(), Halt> {
        let left = usize::try_from(self.rows_left()).unwrap_or(usize::MAX);
        // The columns and the matrix each take half of a batch's memory.
        let rows = BATCH_BYTES as usize / 2 / size_of::<f64>() / table.layout.width;
        let rows = self.decode(rows.max(FEWEST_BATCH_ROWS).min(left), pool)?;
        let features = table.layout.features.len();
        let room = table.rows.saturating_add(if amount == Amount::All { left } else { rows });
        let reserved = table.storage.reserve(room.saturating_mul(features));
        reserved.map_err(|_| ReadFault::OutOfMemory)?;

        let first = self.next_row;

        let Table { layout, storage, texts, incomplete, problems, levels, level_indices, .. } =
            table;
        let cells_of = |column: &Column| {
            &self.columns[self.columns.partition_point(|cells| cells.position < column.position)]
        };
        let columns: Vec<_> = layout
            .features
            .iter()
            .map(|column| (cells_of(column), self.decoder.native(column.position)))
            .collect();
        let task_rows = (TASK_VALUES / features).max(8);
        let matrix = &mut storage.values_mut()[table.rows * features..][..rows * features];
        let parts = Vec::from_iter(matrix.chunks_mut(task_rows * features).map(Mutex::new));
        let values = |part: usize| parts[part].lock().unwrap_or_else(PoisonError::into_inner);
        self.pipeline.run(
            pool,
            "lay out rows",
            parts.len(),
            |(), index, Part { converter, fault }| {
                converter.start(layout, table.first_row);
                let (rows, mut matrix) =
                    (Rows { columns: &columns, first: index * task_rows }, values(index));
                let is_plain = rows.copy_numbers(&mut matrix) && layout.gaps.texts.is_empty();
                *fault = if is_plain {
                    None
                } else {
                    converter.convert(layout, &rows, &mut matrix).err()
                };
            },
            |(), index, Part { converter, fault }| {
                fault.take().map_or(Ok(()), Err)?;
                let first_here = table.rows + index * task_rows;
                incomplete.extend(converter.incomplete.iter().map(|row| first_here + row));
                problems.absorb(&mut converter.problems, first);
                converter.join_levels(levels, level_indices);
                Ok::<_, Halt>(index)
            },
            |part, index| part.converter.renumber(&mut values(index)),
        )?;

        for (text, column) in texts.iter_mut().zip(layout.text_columns()) {
            cells_of(column).text.iter().for_each(|cells| text.append(cells));
        }
        for cells in &self.columns {
            if let (Spelling::Text(all), Some(text)) =
                (&mut table.spellings[cells.position], &cells.text)
            {
                all.append(text);
            }
        }
        table.rows += rows;
        self.next_row += rows as u64;
        Ok(())
    }
}

/// The features of a batch, from its row `first` on.
struct Rows<'a> {
    columns: &'a [(&'a Cells, Native)],
    first: usize,
}

impl Rows<'_> {
    /// Returns whether that gave every slot a finite value.
    fn copy_numbers(&self, matrix: &mut [f64]) -> bool {
        let mut is_plain = true;
        for (feature, (cells, _)) in self.columns.iter().enumerate() {
            let slots = matrix[feature..].iter_mut().step_by(self.columns.len());
            let Some(numbers) = &cells.numbers else {
                is_plain = false;
                continue;
            };
            for (slot, &number) in slots.zip(&numbers[self.first..]) {
                *slot = number;
                is_plain &= number.is_finite();
            }
        }
        is_plain
    }
}

impl RawCells for Rows<'_> {
    const MAY_BE_QUOTED: bool = false;

    fn is_parsed(&self, feature: usize) -> bool {
        self.columns[feature].0.numbers.is_some()
    }

    #[inline(always)]
    fn column<'a>(&'a self, feature: usize) -> impl Fn(usize) -> (&'a [u8], usize) {
        let (cells, native) = self.columns[feature];
        let text = cells.text.as_ref().filter(|_| cells.numbers.is_none());
        move |row| match text.map(|text| text.bytes_onward(self.first + row)) {
            // Frames turn whole numbers into floats to make room for a gap.
            Some((bytes, len)) if native.is_number() && bytes[..len].ends_with(b".0") => {
                (bytes, len - 2)
            }
            cell => cell.unwrap_or((&[0; KEY_BYTES], 0)),
        }
    }

    fn place(&self, row: usize) -> Place {
        Place::Row((self.first + row) as u64)
    }
}
