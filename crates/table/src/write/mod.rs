//! Writes tables: tasks format pieces, and take turns to write them in order.

mod cell;
pub(crate) mod csv;
mod field;
mod format;
mod lines;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod pending;
mod row_set;
mod sheet;
mod transaction;
#[cfg(feature = "excel-writer")]
mod xlsx;

use isogrove_scheduler::Pool;

use crate::{Error, TextColumn};
pub use cell::{push_fixed, push_text, runs_as_formula};
pub use field::{Field, RowOrder, Words};
pub use format::Format;
pub use lines::write_lines;
pub use output::Output;
pub use pending::abandon_outputs;
pub use row_set::RowSet;
pub use sheet::{Cell, Value};
pub use transaction::Transaction;

/// Writes a table, in one call or batch after batch, in bounded memory.
#[derive(Debug)]
pub struct TableWriter {
    format: Format,
    /// Absent after a failure to start.
    state: Option<State>,
}

#[derive(Debug)]
enum State {
    /// Nothing has been written.
    New(Output),
    Tsv(Output),
    /// With the number of rows so far.
    Json(Output, usize),
    Csv(Output, csv::CsvRows),
    #[cfg(feature = "parquet")]
    Parquet(Box<parquet::ParquetWriter>),
    #[cfg(feature = "excel-writer")]
    Xlsx(Box<xlsx::XlsxWriter>),
}

impl TableWriter {
    /// Writes nothing yet: the first batch names the columns.
    pub fn new(output: Output, format: Format) -> Self {
        Self { format, state: Some(State::New(output)) }
    }

    /// What it writes.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Writes some rows of named columns. Panics if a field lacks one of the rows, and may if the
    /// columns are not those of the first call.
    pub fn write(
        &mut self,
        columns: &[(impl AsRef<str>, Field)],
        order: RowOrder,
        pool: &Pool,
    ) -> Result<(), Error> {
        if columns.is_empty() {
            return Ok(());
        }
        let (names, fields): (Vec<_>, Vec<_>) =
            columns.iter().map(|(name, field)| (name.as_ref(), *field)).unzip();
        let is_array = self.format == Format::Json;
        match self.start(&names, &fields)? {
            State::New(_) => Err(Error::EarlierFailure),
            State::Csv(output, rows) => rows.write(output, &fields, order, pool),
            State::Tsv(output) => lines::write_tsv(output, &fields, order, pool),
            State::Json(output, rows) => {
                let earlier = std::mem::replace(rows, *rows + order.count());
                lines::write_json(output, &names, &fields, order, is_array.then_some(earlier), pool)
            }
            #[cfg(feature = "parquet")]
            State::Parquet(writer) => writer.write(&fields, order, pool),
            #[cfg(feature = "excel-writer")]
            State::Xlsx(writer) => writer.write((0..order.count()).map(|place| {
                fields.iter().map(|field| Cell::of_field(field, order.row(place))).collect()
            })),
        }
    }

    /// Writes some rows, each with a cell for each of `names`. Only a workbook keeps their types and
    /// marks. The other formats get their text.
    pub fn write_rows(
        &mut self,
        names: &[impl AsRef<str>],
        rows: impl ExactSizeIterator<Item = Vec<Cell>>,
        pool: &Pool,
    ) -> Result<(), Error> {
        let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
        #[cfg(feature = "excel-writer")]
        if self.format == Format::Xlsx
            && let State::Xlsx(writer) = self.start(&names, &[])?
        {
            return writer.write(rows);
        }
        let (count, mut text) = (rows.len(), Vec::new());
        let mut columns = vec![TextColumn::default(); names.len()];
        for cells in rows {
            for (column, cell) in columns.iter_mut().zip(cells) {
                text.clear();
                cell.push(&mut text);
                column.push(&text);
            }
        }
        let columns = Vec::from_iter(names.iter().zip(columns.iter().map(Field::Text)));
        self.write(&columns, RowOrder::First(count), pool)
    }

    /// Writes what comes before the first row, unless that is done.
    #[cfg_attr(not(feature = "parquet"), allow(unused_variables))]
    fn start(&mut self, names: &[&str], fields: &[Field]) -> Result<&mut State, Error> {
        let mut output = match self.state.take().ok_or(Error::EarlierFailure)? {
            State::New(output) => output,
            started => return Ok(self.state.insert(started)),
        };
        Ok(self.state.insert(match self.format {
            Format::Csv => {
                output.write_bytes(&csv::header(names.iter()))?;
                State::Csv(output, csv::CsvRows::default())
            }
            Format::Tsv => {
                output.write_bytes(&lines::tsv_header(names))?;
                State::Tsv(output)
            }
            Format::Json | Format::JsonLines => State::Json(output, 0),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                State::Parquet(parquet::ParquetWriter::new(output, names, fields)?.into())
            }
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => return Err(Error::SwitchedOff("Parquet")),
            #[cfg(feature = "excel-writer")]
            Format::Xlsx => State::Xlsx(xlsx::XlsxWriter::new(output, names)?.into()),
            #[cfg(not(feature = "excel-writer"))]
            Format::Xlsx => return Err(Error::SwitchedOff("excel-writer")),
        }))
    }

    /// Ends the table and puts it in place. A writer that is dropped leaves the earlier file.
    pub fn commit(self) -> Result<(), Error> {
        match self.state.ok_or(Error::EarlierFailure)? {
            State::Json(mut output, rows) if self.format == Format::Json => {
                output.write_bytes(if rows == 0 { b"[]\n" } else { b"\n]\n" })?;
                output.commit()
            }
            State::New(output)
            | State::Csv(output, _)
            | State::Tsv(output)
            | State::Json(output, _) => output.commit(),
            #[cfg(feature = "parquet")]
            State::Parquet(writer) => writer.commit(),
            #[cfg(feature = "excel-writer")]
            State::Xlsx(writer) => writer.finish()?.commit(),
        }
    }
}
