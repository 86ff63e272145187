//! Turns the records that start within a range of bytes into rows.

use std::ops::Range;

use super::cell::{Content, trim, unquote};
use super::footer::may_be_footer;
use super::notice::PROBLEMS_SHOWN;
use super::source::Source;
use super::window::Window;
use super::{DecimalMark, Delimiter, Flaw, Layout, MAX_LINE_BYTES, Place, Problem, Problems};
use crate::ReadFault;
use crate::text::{TextColumn, lossy};

/// What every chunk of a file is read by.
pub(super) struct Plan<'a> {
    pub source: &'a Source,
    pub layout: &'a Layout,
    pub feature_positions: Vec<usize>,
    pub text_positions: Vec<usize>,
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
    pub unusable: Vec<usize>,
    pub problems: Problems,
    spare: Vec<u8>,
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
            let fault = if last_end - window.cell_offset(last) > MAX_LINE_BYTES as u64 {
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
        self.rows = 0;
        self.unusable.clear();
        self.problems.reset(features);
        self.texts.resize_with(plan.text_positions.len(), TextColumn::default);
        self.texts.iter_mut().for_each(TextColumn::clear);

        let mut last_row = None;
        for cells in window.records() {
            if cells.len() == 1 && window.raw(cells.start).is_empty() {
                continue;
            }
            let end = (self.rows + 1) * features;
            if self.values.len() < end {
                self.grow(end)?;
            }
            let mut is_plain = cells.len() == width;
            if is_plain {
                let values = window.values(cells.clone());
                for (slot, &position) in
                    self.values[end - features..end].iter_mut().zip(&plan.feature_positions)
                {
                    *slot = values[position];
                    is_plain &= !slot.is_nan();
                }
            }
            if !is_plain && !self.take_odd_row(plan, window, cells.clone())? {
                continue;
            }
            for (column, &position) in self.texts.iter_mut().zip(&plan.text_positions) {
                let raw =
                    if position < cells.len() { window.raw(cells.start + position) } else { &[] };
                column.push(unquote(raw, &mut self.spare));
            }
            self.rows += 1;
            last_row = Some(cells);
        }

        let footer = last_row.filter(|cells| {
            may_be_footer(unquote(window.raw(cells.start), &mut self.spare), cells.len(), width)
        });
        self.problems.totals_line = footer.map(|cells| window.lines_before(cells.start));
        self.problems.rows = self.unusable.len() as u64;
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

    /// Takes a record that is more than plain decimals, and returns whether it is a row at all.
    #[inline(never)]
    fn take_odd_row(
        &mut self,
        plan: &Plan,
        window: &Window,
        cells: Range<usize>,
    ) -> Result<bool, ReadFault> {
        let Plan { layout, feature_positions, .. } = plan;
        let mut is_empty = |cell| unquote(window.raw(cell), &mut self.spare).is_empty();
        if cells.clone().all(&mut is_empty) {
            // `""` is how a table of one column holds a missing value.
            let is_row = layout.width == 1 && !trim(window.raw(cells.start)).is_empty();
            if !is_row {
                self.problems.separator_rows += u64::from(cells.len() > 1);
                return Ok(false);
            }
        }
        // Between runs of spaces an empty cell leaves no trace, so any may be the one that is gone.
        let is_shifted = !(cells.start + layout.width..cells.end).all(is_empty)
            || layout.delimiter == Delimiter::SPACES
                && cells.len() < layout.width
                && !layout.ends_in_text();
        let is_too_short =
            cells.len() < layout.width && feature_positions.iter().any(|&at| at >= cells.len());

        let row =
            &mut self.values[self.rows * feature_positions.len()..][..feature_positions.len()];
        let mut report = |flaw: &dyn Fn() -> Flaw| {
            if self.unusable.last() != Some(&self.rows) {
                self.unusable.push(self.rows);
            }
            if self.problems.first.len() < PROBLEMS_SHOWN {
                self.problems.first.push(Problem {
                    place: Place::Line(window.lines_before(cells.start)),
                    flaw: flaw(),
                });
            }
        };
        if is_shifted || is_too_short {
            report(&|| Flaw::CellCount { found: cells.len(), expected: layout.width });
        }
        let values = window.values(cells.clone());
        for (feature, (slot, &position)) in row.iter_mut().zip(feature_positions).enumerate() {
            *slot = f64::NAN;
            match values.get(position) {
                // No cell of such a row is sure to be in its column.
                _ if is_shifted => {}
                None => self.problems.per_feature[feature] += 1,
                Some(value) if !value.is_nan() => *slot = *value,
                Some(_) => {
                    let text = unquote(window.raw(cells.start + position), &mut self.spare);
                    let column = || layout.features[feature].clone();
                    match Content::of(text, layout.decimal) {
                        Content::Number(number) => *slot = number,
                        Content::Ambiguous => {
                            return Err(ReadFault::AmbiguousNumber {
                                column: column(),
                                text: lossy(text),
                            });
                        }
                        Content::Missing | Content::Text => {
                            self.problems.per_feature[feature] += 1;
                            if !is_too_short {
                                report(&|| Flaw::NotANumber {
                                    column: column(),
                                    text: lossy(text),
                                });
                            }
                        }
                    }
                }
            }
        }
        Ok(true)
    }
}
