//! Reads delimited text in one parallel pass.
//!
//! `head`, `sample` and `layout` settle what the file looks like. Its bytes are then cut into
//! chunks. A task guesses where its chunk's first record starts and parses from there. The chunks
//! are joined in order: that checks each guess against the end of the chunk before, reads the chunk
//! again if it was wrong, and gives it its place in the matrix, to which it is copied in parallel.

mod cell;
mod chunk;
mod decimals;
mod head;
mod layout;
mod notice;
mod options;
mod reading;
mod sample;
mod source;
mod storage;
mod table;
#[cfg(test)]
mod tests;
mod window;

use std::io::Read;
use std::path::{Path, PathBuf};

use isogrove_scheduler::{Cancelled, Pool};

use crate::pipeline::Pipeline;
use crate::{Error, ReadFault};
pub(crate) use cell::is_number;
use chunk::{Chunk, Plan};
use head::Head;
pub use layout::{Column, Layout, LeftOut, Reason};
pub use notice::{Flaw, Notice, Problem, Problems};
pub use options::{DecimalMark, Delimiter, Features, ReadOptions};
use sample::Sample;
use source::{Source, Wait};
pub use table::Table;
use window::Window;

/// The longest row that is read, in bytes.
pub const MAX_LINE_BYTES: usize = 8 << 20;
/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 250_000;

/// With its index and values, a chunk stays in a core's own cache.
const CHUNK_BYTES: u64 = 128 << 10;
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
/// let mut usable = 0;
/// while let Some(batch) = reader.next_batch(&Pool::sequential())? {
///     usable += batch.rows() - batch.unusable().len();
/// }
/// assert_eq!(usable, 1);
/// assert_eq!(reader.row_notices()[0].to_string(), r#"line 3, column "y": "NA" is not a number"#);
/// # Ok::<(), isogrove_table::Error>(())
/// ```
pub struct Reader {
    path: PathBuf,
    source: Source,
    table: Table,
    pipeline: Pipeline<Window, Chunk>,
    chunk_bytes: u64,
    batch_bytes: u64,
    /// The mean length of the sampled rows.
    row_bytes: u64,
    cursor: Cursor,
}

/// The start of the next record.
struct Cursor {
    offset: u64,
    line: u64,
    /// Whether the rest of that record has yet to arrive.
    is_starved: bool,
}

/// Why chunks stopped being joined.
enum Halt {
    /// The matrix needs room for this many values.
    Full(usize),
    Fault(ReadFault),
    Cancelled,
}

impl From<Cancelled> for Halt {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl Reader {
    /// Opens a file, a pipe or `-`, and works out its layout.
    ///
    /// With [`Features::Saved`], a slow pipe's first row is enough. Otherwise this waits for
    /// enough of the pipe to judge the columns.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, Error> {
        Self::start(Source::open(path.as_ref()), path.as_ref(), options)
    }

    /// Like [`open`](Self::open), for any stream of bytes. Errors call it `name`.
    pub fn from_stream(
        stream: impl Read + Send + 'static,
        name: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        Self::start(Source::pipe(stream), name.as_ref(), options)
    }

    fn start(
        source: std::io::Result<Source>,
        path: &Path,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let mut source = source.map_err(|cause| ReadFault::Io(cause).at(path))?;
        let (head, layout) = examine(&mut source, options).map_err(|fault| fault.at(path))?;
        let row_bytes = head.row_bytes as u64;
        let matrix_row_bytes = (layout.features.len() * size_of::<f64>()) as u64;
        Ok(Self {
            path: path.to_owned(),
            source,
            table: Table::new(layout),
            pipeline: Pipeline::default(),
            chunk_bytes: (4 * row_bytes).clamp(CHUNK_BYTES, MAX_LINE_BYTES as u64 / 4),
            batch_bytes: (BATCH_BYTES * row_bytes / matrix_row_bytes)
                .clamp(CHUNK_BYTES, BATCH_BYTES),
            row_bytes,
            cursor: Cursor {
                offset: head.data_offset,
                line: head.lines_before_data + 1,
                is_starved: false,
            },
        })
    }

    /// The columns and their roles.
    pub fn layout(&self) -> &Layout {
        &self.table.layout
    }

    /// About how many rows are left, judged by a sample, where the input's length is known.
    pub fn estimated_rows(&self) -> Option<u64> {
        self.source
            .has_ended()
            .then(|| (self.source.len() - self.cursor.offset) / self.row_bytes)
    }

    /// Notices about the rows read so far. Those about the layout are in [`Layout::notices`].
    pub fn row_notices(&self) -> Vec<Notice> {
        self.table.row_notices()
    }

    /// The next rows, at least one, or `None` at the end. A slow pipe gives what has arrived.
    pub fn next_batch(&mut self, pool: &Pool) -> Result<Option<&Table>, Error> {
        self.table.start_next_batch();
        while self.table.rows == 0 && !self.is_done() {
            self.advance(self.batch_bytes, pool)?;
        }
        Ok((self.table.rows > 0).then_some(&self.table))
    }

    /// All the rows that are left.
    pub fn read_to_end(mut self, pool: &Pool) -> Result<Table, Error> {
        self.table.start_next_batch();
        while !self.is_done() {
            self.advance(
                if self.source.has_ended() {
                    self.source.len()
                } else {
                    self.batch_bytes
                },
                pool,
            )?;
        }
        Ok(self.table)
    }

    fn is_done(&self) -> bool {
        self.source.has_ended() && self.cursor.offset == self.source.len()
    }

    /// Adds the records that start within the next `span` bytes to the table.
    fn advance(&mut self, span: u64, pool: &Pool) -> Result<(), Error> {
        if !self.source.has_ended() {
            let needs_more = std::mem::take(&mut self.cursor.is_starved)
                || self.cursor.offset == self.source.len();
            let (from, wait) = match needs_more {
                true => (self.source.len(), Wait::ForSome),
                false => (self.cursor.offset, Wait::Briefly),
            };
            let filled = pool.map("read stream", [&mut self.source], |source| {
                source.release(self.cursor.offset);
                source.fill(from + span, wait)
            })?;
            filled
                .into_iter()
                .collect::<Result<(), _>>()
                .map_err(|cause| ReadFault::Io(cause).at(&self.path))?;
        }
        let stop = self.source.len().min(self.cursor.offset + span);
        let features = self.table.layout.features.len();
        let expected_rows = ((stop - self.cursor.offset) / self.row_bytes) as usize;
        let mut room =
            (self.table.rows + expected_rows + expected_rows / 4).saturating_mul(features);
        loop {
            if room > self.table.storage.values().len() {
                let room = room.max(self.table.storage.values().len() / 2 * 3);
                self.table
                    .storage
                    .reserve(room)
                    .map_err(|_| ReadFault::OutOfMemory.at(&self.path))?;
            }
            match self.join_chunks(stop, pool) {
                Ok(()) => return Ok(()),
                Err(Halt::Full(needed)) => room = needed,
                Err(Halt::Fault(fault)) => return Err(fault.at(&self.path)),
                Err(Halt::Cancelled) => return Err(Cancelled.into()),
            }
        }
    }

    fn join_chunks(&mut self, stop: u64, pool: &Pool) -> Result<(), Halt> {
        let Self {
            source,
            pipeline,
            chunk_bytes,
            cursor,
            ..
        } = self;
        let Table {
            layout,
            storage,
            rows,
            unusable,
            texts,
            problems,
            ..
        } = &mut self.table;
        let plan = Plan {
            source,
            layout,
            feature_positions: layout
                .features
                .iter()
                .map(|column| column.position)
                .collect(),
            text_positions: layout
                .text_columns()
                .map(|column| column.position)
                .collect(),
            overhang: (self.row_bytes + self.row_bytes.min(32 << 10) + 2048)
                .min(MAX_LINE_BYTES as u64 / 2),
        };
        let features = layout.features.len();
        let mut free = &mut storage.values_mut()[*rows * features..];
        let (first, size) = (cursor.offset, *chunk_bytes);
        let range =
            |index: usize| first + index as u64 * size..stop.min(first + (index as u64 + 1) * size);

        pipeline.run(
            pool,
            "read rows",
            (stop - first).div_ceil(size) as usize,
            |window, index, chunk| chunk.attempt(&plan, window, range(index)),
            |window, index, chunk| {
                let end = range(index).end;
                if cursor.is_starved || cursor.offset >= end {
                    return Ok(Default::default());
                }
                if chunk.start != Some(cursor.offset) {
                    chunk
                        .read(&plan, window, cursor.offset..end, cursor.line)
                        .map_err(Halt::Fault)?;
                }
                let place = free.split_off_mut(..chunk.rows * features);
                let place = place.ok_or(Halt::Full((*rows + chunk.rows) * features))?;
                unusable.extend(chunk.unusable.iter().map(|row| *rows + row));
                texts
                    .iter_mut()
                    .zip(&chunk.texts)
                    .for_each(|(column, cells)| column.append(cells));
                problems.absorb(&mut chunk.problems, cursor.line);
                if chunk.rows > 0 {
                    problems.totals_line =
                        chunk.problems.totals_line.map(|line| cursor.line + line);
                }
                *rows += chunk.rows;
                *cursor = Cursor {
                    offset: chunk.end,
                    line: cursor.line + chunk.lines,
                    is_starved: chunk.end < end,
                };
                Ok(place)
            },
            |chunk, place: &mut [f64]| place.copy_from_slice(&chunk.values[..place.len()]),
        )
    }
}

fn examine(source: &mut Source, options: &ReadOptions) -> Result<(Head, Layout), ReadFault> {
    let wait = if matches!(options.features, Features::Saved(_)) {
        Wait::ForSome
    } else {
        Wait::ForAll
    };
    loop {
        source.fill(MAX_LINE_BYTES as u64 + 1, wait)?;
        let (head, may_change) = Head::find(source, options);
        let examined = head.and_then(|mut head| {
            let sample = Sample::take(source, &head)?;
            let layout = Layout::new(&head, &sample, options)?;
            let has_numbers = layout
                .features
                .iter()
                .any(|column| sample.has_numbers(column.position));
            head.row_bytes = sample.row_bytes;
            Ok((head, layout, has_numbers))
        });
        // Title lines alone may have arrived, so a fault counts only once the head is whole.
        if !may_change || matches!(examined, Ok((.., true))) {
            return examined.map(|(head, layout, _)| (head, layout));
        }
    }
}
