//! Writes tables: tasks format pieces, and take turns to write them in order.

mod cell;
pub(crate) mod csv;
mod field;
mod lines;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod pending;
mod row_set;
mod transaction;

use std::path::Path;

use isogrove_scheduler::Pool;

use crate::Error;
pub use cell::{push_fixed, push_text, runs_as_formula};
pub use field::{Field, RowOrder, Words};
pub use lines::write_lines;
pub use output::Output;
pub use pending::abandon_outputs;
pub use row_set::RowSet;
pub use transaction::Transaction;

/// How a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// With a header, and commas.
    Csv,
    /// An object for each row. Empty cells are null.
    JsonLines,
    /// Numbers keep all their digits. Empty cells are null. Needs the `parquet` feature.
    Parquet,
}

impl Format {
    /// The format that the ending of `path` names, or else CSV.
    pub fn of_path(path: impl AsRef<Path>) -> Self {
        match path.as_ref().extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("jsonl" | "ndjson") => Self::JsonLines,
            Some("parquet") => Self::Parquet,
            _ => Self::Csv,
        }
    }
}

/// Writes a table, in one call or batch after batch, in bounded memory.
#[derive(Debug)]
pub struct TableWriter {
    format: Format,
    /// Absent after a failure to start.
    state: Option<State>,
}

#[derive(Debug)]
enum State {
    /// No header has been written, or the format has none.
    Plain(Output),
    Csv(Output, csv::CsvRows),
    #[cfg(feature = "parquet")]
    Parquet(Box<parquet::ParquetWriter>),
}

impl TableWriter {
    /// Writes nothing yet: the first batch names the columns.
    pub fn new(output: Output, format: Format) -> Self {
        Self { format, state: Some(State::Plain(output)) }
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
        self.state = match (self.state.take(), self.format) {
            (Some(State::Plain(mut output)), Format::Csv) => {
                output.write_bytes(&csv::header(names.iter()))?;
                Some(State::Csv(output, csv::CsvRows::default()))
            }
            #[cfg(feature = "parquet")]
            (Some(State::Plain(output)), Format::Parquet) => {
                Some(State::Parquet(parquet::ParquetWriter::new(output, &names, &fields)?.into()))
            }
            #[cfg(not(feature = "parquet"))]
            (_, Format::Parquet) => return Err(Error::SwitchedOff("Parquet")),
            (state, _) => state,
        };
        match &mut self.state {
            Some(State::Plain(output)) => lines::write_json(output, &names, &fields, order, pool),
            Some(State::Csv(output, rows)) => rows.write(output, &fields, order, pool),
            #[cfg(feature = "parquet")]
            Some(State::Parquet(writer)) => writer.write(&fields, order, pool),
            None => Err(Error::EarlierFailure),
        }
    }

    /// Ends the table and puts it in place. A writer that is dropped leaves the earlier file.
    pub fn commit(self) -> Result<(), Error> {
        match self.state.ok_or(Error::EarlierFailure)? {
            State::Plain(output) | State::Csv(output, _) => output.commit(),
            #[cfg(feature = "parquet")]
            State::Parquet(writer) => writer.commit(),
        }
    }
}
