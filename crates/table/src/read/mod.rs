//! Reads a table: `delimited` text, or a `typed` file such as Parquet. Both fill one [`Table`].

mod cell;
mod chunk;
mod comment;
mod convert;
mod date;
mod decimals;
mod delimited;
mod exclusion;
mod footer;
mod gaps;
mod head;
mod import;
mod input;
mod layout;
mod levels;
mod name;
mod notice;
mod options;
mod profile;
mod reading;
#[cfg(any(feature = "zip", feature = "parquet"))]
mod region;
mod sample;
mod signature;
mod source;
mod stamp;
mod storage;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod transcript;
mod typed;
mod window;

use std::io::Read;
use std::path::{Path, PathBuf};

use isogrove_scheduler::{Cancelled, Pool};

use crate::{Error, ReadFault};
pub use cell::CURRENCIES;
pub(crate) use cell::is_number;
use footer::Sums;
pub use gaps::GapSpellings;
use input::Input;
pub use layout::{Layout, LeftOut, Reason};
pub use notice::{Flaw, Notice, Place, Problem, Problems};
pub use options::{DecimalMark, Delimiter, Features, ReadOptions};
use source::Source;
pub use stamp::Stamp;
pub use table::Table;

/// The longest row that is read, in bytes.
pub const MAX_LINE_BYTES: usize = 8 << 20;
/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 250_000;

/// About the most text, and the most matrix, in one batch.
const BATCH_BYTES: u64 = 8 << 20;

/// Reads a whole table. The path `-` is standard input.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions, pool: &Pool) -> Result<Table, Error> {
    Reader::open(path, options)?.read_to_end(pool)
}

/// An input whose layout is known, ready to give its rows at once or in batches.
///
/// ```
/// use isogrove_scheduler::Pool;
/// use isogrove_table::{ReadOptions, Reader};
///
/// let text = &b"x,y\n1,2\n3,NA\n"[..];
/// let mut reader = Reader::from_stream(text, "example", &ReadOptions::default())?;
/// let mut complete = 0;
/// while let Some(batch) = reader.next_batch(&Pool::sequential())? {
///     complete += batch.rows() - batch.incomplete().len();
/// }
/// assert_eq!(complete, 1);
/// assert_eq!(reader.row_notices()[0].to_string(), r#"line 3, column "y": "NA" is not a number"#);
/// # Ok::<(), isogrove_table::Error>(())
/// ```
pub struct Reader {
    path: PathBuf,
    input: Input,
    table: Table,
    sums: Sums,
}

/// How much the caller will take before the table is emptied.
#[derive(Clone, Copy, PartialEq)]
enum Amount {
    Batch,
    All,
}

/// An [`Error`] that has yet to be given its path.
enum Halt {
    Fault(ReadFault),
    Cancelled,
}

impl Halt {
    fn at(self, path: &Path) -> Error {
        match self {
            Self::Fault(fault) => fault.at(path),
            Self::Cancelled => Cancelled.into(),
        }
    }
}

impl<F: Into<ReadFault>> From<F> for Halt {
    fn from(fault: F) -> Self {
        Self::Fault(fault.into())
    }
}

impl From<Cancelled> for Halt {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl Reader {
    /// Opens a file, a pipe, `-` or a folder of Parquet parts, and works out its layout.
    ///
    /// With [`Features::Saved`], a slow pipe's first row is enough. Otherwise this waits for
    /// enough of the pipe to judge the columns.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.is_dir() && !crate::error::is_standard_stream(path) {
            let (input, layout) =
                Input::open_folder(path, options).map_err(|halt| halt.at(path))?;
            return Ok(Self::new(path, input, layout));
        }
        Self::start(Source::open(path, options.encoding), path, options)
    }

    /// Like [`open`](Self::open), for a file that is open and at its start. Errors call it `name`.
    pub fn from_file(
        file: std::fs::File,
        name: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        Self::start(Source::file(file, options.encoding), name.as_ref(), options)
    }

    /// Like [`open`](Self::open), for any stream of bytes. Errors call it `name`.
    pub fn from_stream(
        stream: impl Read + Send + 'static,
        name: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        Self::start(Source::pipe(stream, options.encoding), name.as_ref(), options)
    }

    /// Like [`open`](Self::open), for a frame in Arrow's layout. Its batches are held, not copied.
    /// Errors call it `name`.
    #[cfg(feature = "arrow")]
    pub fn from_arrow(
        batches: impl arrow_array::RecordBatchReader,
        name: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let name = name.as_ref();
        let frame = typed::arrow::Frame::collect(batches).map_err(|fault| fault.at(name))?;
        let (input, layout) = Input::typed(frame, options).map_err(|halt| halt.at(name))?;
        Ok(Self::new(name, input, layout))
    }

    fn start(
        source: std::io::Result<Source>,
        path: &Path,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let source = source.map_err(|cause| ReadFault::from(cause).at(path))?;
        let (input, layout) = Input::open(source, options).map_err(|halt| halt.at(path))?;
        Ok(Self::new(path, input, layout))
    }

    fn new(path: &Path, input: Input, layout: Layout) -> Self {
        let mut table = Table::new(layout);
        if let Input::Typed(input) = &input {
            table.spellings = input.spellings(&table.layout);
        }
        Self { path: path.to_owned(), input, table, sums: Sums::default() }
    }

    /// The columns and their roles.
    pub fn layout(&self) -> &Layout {
        &self.table.layout
    }

    /// About how many rows are left, judged by a sample, where the input's length is known.
    pub fn estimated_rows(&self) -> Option<u64> {
        match &self.input {
            Input::Delimited(input) => input.estimated_rows(),
            Input::Typed(input) => Some(input.rows_left()),
        }
    }

    /// Notices about the rows read so far. Those about the layout are in [`Layout::notices`].
    pub fn row_notices(&self) -> Vec<Notice> {
        self.table.row_notices()
    }

    /// The next rows, at least one, or `None` at the end. A slow pipe gives what has arrived.
    pub fn next_batch(&mut self, pool: &Pool) -> Result<Option<&Table>, Error> {
        self.table.start_next_batch();
        while self.table.rows == 0 && !self.is_done() {
            self.advance(Amount::Batch, pool)?;
        }
        // Only what follows can tell whether a row of totals is the last.
        let rows = self.table.rows;
        while self.table.problems.totals_line.is_some()
            && self.table.rows <= rows + 1
            && !self.is_done()
        {
            self.advance(Amount::Batch, pool)?;
        }
        if self.is_done() {
            self.sums.drop_footer(&mut self.table);
        } else if let Input::Delimited(_) = self.input {
            self.sums.add(&self.table);
        }
        Ok((self.table.rows > 0).then_some(&self.table))
    }

    /// All the rows that are left.
    pub fn read_to_end(self, pool: &Pool) -> Result<Table, Error> {
        self.read_at_most(u64::MAX, pool)
    }

    /// All the rows that are left, or an error as soon as they seem to be more than `most_rows`.
    pub fn read_at_most(mut self, most_rows: u64, pool: &Pool) -> Result<Table, Error> {
        self.table.start_next_batch();
        while !self.is_done() {
            let rows = self.table.rows as u64 + self.estimated_rows().unwrap_or(0);
            if rows > most_rows {
                return Err(ReadFault::TooManyRows { rows, most_rows }.at(&self.path));
            }
            self.advance(Amount::All, pool)?;
        }
        self.sums.drop_footer(&mut self.table);
        Ok(self.table)
    }

    fn is_done(&self) -> bool {
        match &self.input {
            Input::Delimited(input) => input.is_done(),
            Input::Typed(input) => input.rows_left() == 0,
        }
    }

    fn advance(&mut self, amount: Amount, pool: &Pool) -> Result<(), Error> {
        let advanced = match &mut self.input {
            Input::Delimited(input) => input.advance(&mut self.table, amount, pool),
            Input::Typed(input) => input.advance(&mut self.table, amount, pool),
        };
        advanced.map_err(|halt| halt.at(&self.path))
    }
}
