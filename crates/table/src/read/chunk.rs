//! Turns the records that start within a range of bytes into rows.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use isogrove_data::Kind;

use super::cell::{trim, unquote};
use super::comment;
use super::convert::{Converter, KEY_BYTES, RawCells};
use super::footer::may_be_footer;
use super::source::Source;
use super::transcript::Mark;
use super::window::Window;
use super::{DecimalMark, Delimiter, Flaw, Layout, MAX_LINE_BYTES, Place};
use crate::{ReadFault, TextColumn};

/// What every chunk of a file is read by.
pub(super) struct Plan<'a> {
    pub source: &'a Source,
    pub layout: &'a Layout,
    pub feature_positions: Vec<usize>,
    /// The first of them, if they are several and stand side by side.
    pub adjacent_from: Option<usize>,
    pub text_positions: Vec<usize>,
    /// Whether a row of plain decimals needs no more work.
    pub is_numeric: bool,
    /// Whether every record is a row, so that none is a comment or a row of totals.
    pub is_exact: bool,
    pub starts_with_text: bool,
    /// The first row of the batch.
    pub batch: u64,
    pub rows_per_mark: usize,
    /// How far to read past a chunk, hoping to find the end of its last record.
    pub overhang: u64,
}

/// The rows of one range. Its row and line numbers count from zero.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    /// Where the first record was taken to start, unless the attempt was given up.
    pub start: Option<u64>,
    /// Where the next record starts.
    pub end: u64,
    pub lines: u64,
    pub rows: usize,
    /// Stale past the rows.
    pub values: Vec<f64>,
    pub texts: Vec<TextColumn>,
    pub marks: Vec<Mark>,
    pub converter: Converter,
    records: Vec<Record>,
    spare: Vec<u8>,
}

/// The cells of a row, as indices in its window.
#[derive(Clone, Copy, Debug)]
struct Record {
    first: u32,
    found: u32,
    /// None are, where no cell is sure to be in its column.
    usable: u32,
}

#[derive(Clone, Copy)]
struct Records<'a> {
    plan: &'a Plan<'a>,
    window: &'a Window,
    records: &'a [Record],
}

impl RawCells for Records<'_> {
    const MAY_BE_QUOTED: bool = true;

    fn is_parsed(&self, feature: usize) -> bool {
        let column = &self.plan.layout.features[feature];
        column.kind == Kind::Number && !column.notation.is_time_of_day
    }

    #[inline(always)]
    fn column<'a>(&'a self, feature: usize) -> impl Fn(usize) -> (&'a [u8], usize) {
        let (position, Self { window, records, .. }) =
            (self.plan.feature_positions[feature], *self);
        move |row| match records[row] {
            record if position < record.usable as usize => {
                window.raw_onward(record.first as usize + position)
            }
            _ => (&[0; KEY_BYTES], 0),
        }
    }

    fn place(&self, row: usize) -> Place {
        Place::Line(self.window.lines_before(self.records[row].first as usize))
    }

    fn flaw(&self, row: usize) -> Option<Flaw> {
        let Record { found, usable, .. } = self.records[row];
        let lacks_feature = self.plan.feature_positions.iter().any(|&at| at >= usable as usize);
        lacks_feature
            .then_some(Flaw::CellCount { found: found as usize, expected: self.plan.layout.width })
    }
}

impl Chunk {
    /// Reads `range` before anyone knows where its first record starts. A guess that fails, or
    /// that proves wrong, is made good by [`read`](Self::read).
    pub fn attempt(&mut self, plan: &Plan, window: &mut Window, range: Range<u64>) {
        let delimiter = plan.layout.delimiter;
        self.start = None;
        if window.load(plan.source, range.start..range.end + plan.overhang).is_ok()
            && let Some(start) = window.guess_start(delimiter).filter(|&start| start < range.end)
        {
            window.split(start, range.end, delimiter);
            if window.cell_offset(window.cell_count()) >= range.end
                && window.lines_before_nuls(window.cell_offset(window.cell_count())).is_none()
                && self.take_rows(plan, window).is_ok()
            {
                self.start = Some(start);
            }
        }
    }

    /// Reads the records from `range.start`, which is on `line`. The chunk ends before
    /// `range.end` only if the rest of its last record has yet to arrive.
    pub fn read(
        &mut self,
        plan: &Plan,
        window: &mut Window,
        range: Range<u64>,
        line: u64,
    ) -> Result<(), ReadFault> {
        let mut reach = range.end + plan.overhang;
        loop {
            window.load(plan.source, range.start..reach)?;
            window.split(range.start, range.end, plan.layout.delimiter);
            let cells = window.cell_count();
            let end = window.cell_offset(cells);
            let is_complete = end >= range.end;
            let (last, last_end) = match window.records().last() {
                Some(record) if is_complete => (record.start, end - 1),
                _ => (cells, reach.min(plan.source.len())),
            };
            let last_line = || line + window.lines_before(last);
            let nuls = window.lines_before_nuls(if is_complete { end } else { last_end });
            let fault = if let Some(lines) = nuls {
                return Err(ReadFault::NulBytes { line: line + lines });
            } else if last_end - window.cell_offset(last) > MAX_LINE_BYTES as u64 {
                Some(ReadFault::LineTooLong { line: last_line() })
            } else if is_complete {
                None
            } else if reach < plan.source.len() {
                reach = (reach + 3 * (reach - range.end)).min(end + MAX_LINE_BYTES as u64 + 1);
                continue;
            } else {
                plan.source.has_ended().then(|| ReadFault::UnclosedQuote { line: last_line() })
            };
            // A fault in an earlier row comes first, as it would with other cuts.
            window.truncate(if fault.is_some() { last } else { cells });
            self.take_rows(plan, window)?;
            return fault.map_or(Ok(()), Err);
        }
    }

    fn take_rows(&mut self, plan: &Plan, window: &mut Window) -> Result<(), ReadFault> {
        let (features, width) = (plan.feature_positions.len(), plan.layout.width);
        window.convert(plan.layout.decimal.unwrap_or(DecimalMark::Point).byte());
        self.records.clear();
        self.marks.clear();
        self.converter.start(plan.layout, plan.batch);
        self.texts.resize_with(plan.text_positions.len(), TextColumn::default);
        self.texts.iter_mut().for_each(TextColumn::clear);

        let last_position = plan.feature_positions[features - 1];
        let (mut rows, mut next_mark) = (0, 0);
        for cells in window.records() {
            if window.is_blank(&cells) {
                continue;
            }
            if comment::may_open(window.first_byte(cells.start))
                && !plan.is_exact
                && comment::is_comment(
                    cells.clone().map(|cell| window.raw(cell)),
                    width,
                    plan.starts_with_text,
                )
            {
                self.converter.problems.comment_lines += 1;
                next_mark = rows;
                continue;
            }
            let end = (rows + 1) * features;
            if self.values.len() < end {
                self.grow(end)?;
            }
            let mut usable = width;
            let row = &mut self.values[end - features..end];
            match plan.adjacent_from {
                _ if cells.len() != width => {}
                Some(first) => {
                    row.copy_from_slice(&window.values(cells.clone())[first..first + features])
                }
                None => {
                    let values = window.values(cells.clone());
                    row.iter_mut()
                        .zip(&plan.feature_positions)
                        .for_each(|(slot, &at)| *slot = values[at]);
                }
            }
            if cells.len() != width || window.values(cells.clone())[last_position].is_nan() {
                if !self.is_row(plan.layout, window, cells.clone()) {
                    next_mark = rows;
                    continue;
                }
                if cells.len() != width {
                    usable = self.usable_cells(plan.layout, window, cells.clone());
                    let values = &window.values(cells.clone())[..usable];
                    for (slot, &position) in
                        self.values[end - features..end].iter_mut().zip(&plan.feature_positions)
                    {
                        *slot = values.get(position).copied().unwrap_or(f64::NAN);
                    }
                }
            }
            for (column, &position) in self.texts.iter_mut().zip(&plan.text_positions) {
                let raw =
                    if position < cells.len() { window.raw(cells.start + position) } else { &[] };
                column.push(unquote(raw, &mut self.spare));
            }
            if rows == next_mark {
                self.marks.push(Mark { row: rows, offset: window.cell_offset(cells.start) });
                next_mark += plan.rows_per_mark;
            }
            self.records.push(Record {
                first: cells.start as u32,
                found: cells.len() as u32,
                usable: usable as u32,
            });
            rows += 1;
        }
        self.rows = rows;
        if !plan.is_numeric
            || dispatch!(Level::new(), _ => has_nan(&self.values[..rows * features]))
        {
            let cells = Records { plan, window, records: &self.records };
            self.converter.convert(plan.layout, &cells, &mut self.values[..rows * features])?;
        }

        let last = self.records.last().map(|record| (record.first as usize, record.found as usize));
        let footer = last.filter(|&(first, found)| {
            !plan.is_exact
                && may_be_footer(unquote(window.raw(first), &mut self.spare), found, width)
        });
        self.converter.problems.totals_line = footer.map(|(first, _)| window.lines_before(first));
        self.lines = window.lines_before(window.cell_count());
        self.end = window.cell_offset(window.cell_count()).min(plan.source.len());
        Ok(())
    }

    #[cold]
    fn grow(&mut self, len: usize) -> Result<(), ReadFault> {
        let len = len.next_multiple_of(1024);
        self.values.try_reserve(len - self.values.len()).map_err(|_| ReadFault::OutOfMemory)?;
        self.values.resize(len, 0.0);
        Ok(())
    }

    /// Whether a record is more than a line of padding.
    #[inline]
    fn is_row(&mut self, layout: &Layout, window: &Window, cells: Range<usize>) -> bool {
        let has_separators = cells.len() > 1 && layout.delimiter != Delimiter::SPACES;
        // `""` is how a table of one column holds a missing value.
        has_separators
            || !self.are_empty(window, cells.clone())
            || layout.width == 1 && !trim(window.raw(cells.start)).is_empty()
    }

    #[inline(never)]
    fn usable_cells(&mut self, layout: &Layout, window: &Window, cells: Range<usize>) -> usize {
        // Between runs of spaces an empty cell leaves no trace, so any may be the one that is gone.
        let is_shifted = !self.are_empty(window, cells.start + layout.width..cells.end)
            || layout.delimiter == Delimiter::SPACES
                && cells.len() < layout.width
                && !layout.ends_in_text();
        if is_shifted { 0 } else { cells.len().min(layout.width) }
    }

    #[inline]
    fn are_empty(&mut self, window: &Window, mut cells: Range<usize>) -> bool {
        cells.all(|cell| unquote(window.raw(cell), &mut self.spare).is_empty())
    }
}

#[inline(always)]
fn has_nan(values: &[f64]) -> bool {
    let mut any = false;
    for value in values {
        any |= value.is_nan();
    }
    any
}
