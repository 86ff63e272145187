//! Reads delimited text in one parallel pass.
//!
//! `head`, `sample` and `layout` settle what the file looks like. Its bytes are then cut into
//! chunks. A task guesses where its chunk's first record starts and parses from there. The chunks
//! are joined in order: that checks each guess against the end of the chunk before, reads the chunk
//! again if it was wrong, and gives it its place in the matrix, to which it is copied in parallel.

use isogrove_scheduler::{Cancelled, Pipeline, Pool};

use super::chunk::{Chunk, Plan};
use super::footer::Tail;
use super::head::Head;
use super::import::Declared;
use super::sample::{Sample, TextSurvey};
use super::source::{Source, Wait};
use super::transcript::{MARK_BYTES, Mark};
use super::window::Window;
use super::{Amount, BATCH_BYTES, Features, Halt, Layout, MAX_LINE_BYTES, ReadOptions, Table};
use crate::{Kind, ReadFault};

/// With its index and values, a chunk stays in a core's own cache.
const CHUNK_BYTES: u64 = 128 << 10;

pub(super) struct Delimited {
    pub source: Source,
    pipeline: Pipeline<Window, Chunk>,
    pub chunk_bytes: u64,
    pub batch_bytes: u64,
    /// The mean length of the sampled rows.
    row_bytes: u64,
    pub cursor: Cursor,
    /// What ends the text at hand, and holds no rows unless one follows it.
    pub tail: Tail,
    counts_empty_end: bool,
    is_exact: bool,
    starts_with_text: bool,
}

/// The start of the next record.
pub(super) struct Cursor {
    pub offset: u64,
    line: u64,
    /// Whether the rest of that record has yet to arrive.
    is_starved: bool,
}

/// Why chunks stopped being joined.
enum Stop {
    /// The matrix needs room for this many values.
    Full(usize),
    Halt(Halt),
}

impl From<Cancelled> for Stop {
    fn from(_: Cancelled) -> Self {
        Self::Halt(Halt::Cancelled)
    }
}

impl Delimited {
    pub fn open(
        mut source: Source,
        declared: &Declared,
        options: &ReadOptions,
    ) -> Result<(Self, Layout), Halt> {
        let (head, layout) = examine(&mut source, declared, options)?;
        let row_bytes = head.row_bytes as u64;
        let matrix_row_bytes = (layout.features.len() * size_of::<f64>()) as u64;
        let input = Self {
            tail: Tail::find(&source, head.data_offset, &layout)?,
            counts_empty_end: options.count_empty_end,
            is_exact: declared.names.is_some(),
            starts_with_text: head.starts_with_text(),
            source,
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
        };
        Ok((input, layout))
    }

    pub fn estimated_rows(&self) -> Option<u64> {
        self.source.has_ended().then(|| (self.source.len() - self.cursor.offset) / self.row_bytes)
    }

    pub fn is_done(&self) -> bool {
        self.source.has_ended() && self.cursor.offset == self.source.len()
    }

    /// Adds the records that start within the next batch, or all that is at hand, to the table.
    pub fn advance(&mut self, table: &mut Table, amount: Amount, pool: &Pool) -> Result<(), Halt> {
        let span = match amount {
            Amount::All if self.source.has_ended() => self.source.len(),
            _ => self.batch_bytes,
        };
        if !self.source.has_ended() {
            let needs_more = std::mem::take(&mut self.cursor.is_starved)
                || self.cursor.offset >= self.tail.start;
            let (from, wait) = match needs_more {
                true => (self.source.len(), Wait::ForSome),
                false => (self.cursor.offset, Wait::Briefly),
            };
            // Decoding is serial, so another worker is free to put the last text away meanwhile.
            let (source, transcript) = (&mut self.source, &mut table.transcript);
            let jobs: [&mut (dyn FnMut() -> std::io::Result<()> + Send); 2] =
                [&mut || source.fill(from + span, wait), &mut || {
                    transcript.set_aside();
                    Ok(())
                }];
            pool.map("read stream", jobs, |job| job())?.into_iter().collect::<Result<(), _>>()?;
        }
        table.transcript.set_aside();
        self.tail = match self.is_exact {
            true => Tail::at(self.source.len()),
            false => Tail::find(&self.source, self.cursor.offset, &table.layout)?,
        };
        if self.source.has_ended() && self.cursor.offset == self.tail.start {
            let rows = table.first_row + table.rows as u64;
            if !self.counts_empty_end || self.tail.empty_rows <= rows {
                table.problems.separator_rows += self.tail.empty_rows;
                table.problems.comment_lines += self.tail.comments;
                self.cursor.offset = self.source.len();
                return Ok(());
            }
            (self.tail, self.is_exact) = (Tail::at(self.source.len()), true);
        }
        let stop = self.tail.start.min(self.cursor.offset + span);
        if stop == self.cursor.offset {
            return Ok(());
        }
        let features = table.layout.features.len();
        let expected_rows = ((stop - self.cursor.offset) / self.row_bytes) as usize;
        let mut room = (table.rows + expected_rows + expected_rows / 4).saturating_mul(features);
        let start = self.cursor.offset;
        loop {
            if room > table.storage.values().len() {
                let room = room.max(table.storage.values().len() / 2 * 3);
                table.storage.reserve(room).map_err(|_| ReadFault::OutOfMemory)?;
            }
            match self.join_chunks(table, stop, pool) {
                Ok(()) => break,
                Err(Stop::Full(needed)) => room = needed,
                Err(Stop::Halt(halt)) => return Err(halt),
            }
        }
        table.transcript.extend(&mut self.source, start..self.cursor.offset);
        Ok(())
    }

    fn join_chunks(&mut self, table: &mut Table, stop: u64, pool: &Pool) -> Result<(), Stop> {
        let Self { source, pipeline, chunk_bytes, cursor, is_exact, starts_with_text, .. } = self;
        let Table {
            layout,
            storage,
            rows,
            first_row,
            incomplete,
            texts,
            levels,
            level_indices,
            problems,
            transcript,
            ..
        } = table;
        let plan = Plan {
            source,
            layout,
            feature_positions: layout.features.iter().map(|column| column.position).collect(),
            adjacent_from: (layout.features.len() > 2
                && layout.features.is_sorted_by(|a, b| a.position + 1 == b.position))
            .then(|| layout.features[0].position),
            text_positions: layout.text_columns().map(|column| column.position).collect(),
            is_numeric: layout.gaps.texts.is_empty()
                && layout
                    .features
                    .iter()
                    .all(|column| column.kind == Kind::Number && !column.notation.is_time_of_day),
            is_exact: *is_exact,
            starts_with_text: *starts_with_text,
            batch: *first_row,
            rows_per_mark: (MARK_BYTES / self.row_bytes).max(1) as usize,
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
                        .map_err(|fault| Stop::Halt(fault.into()))?;
                }
                let place = free.split_off_mut(..chunk.rows * features);
                let place = place.ok_or(Stop::Full((*rows + chunk.rows) * features))?;
                incomplete.extend(chunk.converter.incomplete.iter().map(|row| *rows + row));
                chunk.converter.join_levels(levels, level_indices);
                transcript
                    .marks
                    .extend(chunk.marks.iter().map(|&mark| Mark { row: *rows + mark.row, ..mark }));
                texts.iter_mut().zip(&chunk.texts).for_each(|(column, cells)| column.append(cells));
                problems.absorb(&mut chunk.converter.problems, cursor.line);
                if chunk.rows > 0 {
                    problems.totals_line =
                        chunk.converter.problems.totals_line.map(|line| cursor.line + line);
                }
                *rows += chunk.rows;
                *cursor = Cursor {
                    offset: chunk.end,
                    line: cursor.line + chunk.lines,
                    is_starved: chunk.end < end,
                };
                Ok(place)
            },
            |chunk, place: &mut [f64]| {
                place.copy_from_slice(&chunk.values[..place.len()]);
                chunk.converter.renumber(place);
            },
        )
    }
}

fn examine(
    source: &mut Source,
    declared: &Declared,
    options: &ReadOptions,
) -> Result<(Head, Layout), Halt> {
    loop {
        let (head, may_change) = Head::find(source, declared.names.as_deref(), options);
        let examined = head.map_err(Halt::from).and_then(|mut head| {
            let sample = Sample::take(source, &head)?;
            let layout = {
                let may_wait = !matches!(options.features, Features::Saved(_));
                Layout::new(
                    &head,
                    &sample,
                    &mut TextSurvey { source, sample: &sample, may_wait, lists: &declared.lists },
                    options,
                )?
            };
            let has_values = layout.features.iter().any(|column| sample.has_values(column));
            head.row_bytes = sample.row_bytes;
            Ok((head, layout, has_values))
        });
        // Title lines alone may have arrived, so a fault counts only once the head is whole.
        if !may_change || matches!(examined, Ok((.., true))) {
            return examined.map(|(head, layout, _)| (head, layout));
        }
        fill_head(source, options)?;
    }
}

/// Reads as much of a stream as is needed to work out its layout.
pub(super) fn fill_head(source: &mut Source, options: &ReadOptions) -> std::io::Result<()> {
    let wait = match options.features {
        Features::Saved(_) => Wait::ForSome,
        _ => Wait::ForAll,
    };
    source.fill(MAX_LINE_BYTES as u64 + 1, wait)
}
