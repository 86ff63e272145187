//! Judges columns and the decimal mark from rows spread over the input, so that an odd start
//! does not decide them.

use std::io;
use std::ops::RangeInclusive;

use super::cell::{Content, formatted, is_number, unquote};
use super::head::Head;
use super::source::{Source, Wait};
use super::survey::{Extent, Glance, Survey};
use super::window::Window;
use super::{DecimalMark, Delimiter, Halt, Reason};
use crate::ReadFault;
use crate::text::{TextColumn, lossy};
use crate::{Column, Kind};

/// Past this many cells, wide tables give fewer rows at each place, and then fewer places.
const CELLS: usize = 16_384;
const PLACES: RangeInclusive<usize> = 8..=32;
const ROWS_PER_PLACE: usize = 8;

pub(super) struct Sample<'a> {
    head: &'a Head,
    spread: Vec<TextColumn>,
    /// The mean length of a row.
    pub row_bytes: usize,
}

impl<'a> Sample<'a> {
    pub fn take(source: &Source, head: &'a Head) -> io::Result<Self> {
        let places = (8 * CELLS / head.width).clamp(*PLACES.start(), *PLACES.end());
        let rows = (CELLS / places / head.width).clamp(1, ROWS_PER_PLACE);
        let span = source.len() - head.data_offset;
        let place = |index: usize| head.data_offset + span * index as u64 / places as u64;
        let (mut window, mut spare, mut spread) = (Window::default(), Vec::new(), Vec::new());
        let mut bytes = 0;
        for index in 0..places {
            let (from, to) = (place(index), place(index + 1));
            window.load(source, from..from + (2 * (rows + 1) * head.row_bytes + 256) as u64)?;
            let Some(start) = window.guess_start(head.delimiter) else {
                continue;
            };
            window.split(start, to, head.delimiter);
            let regular = window
                .records()
                .filter(|cells| (head.width..=head.width + 1).contains(&cells.len()));
            let enough = spread.len() + rows;
            for cells in regular {
                let mut row = TextColumn::default();
                cells.clone().for_each(|cell| row.push(unquote(window.raw(cell), &mut spare)));
                if row.iter().any(|cell| !cell.is_empty()) {
                    bytes +=
                        (window.cell_offset(cells.end) - window.cell_offset(cells.start)) as usize;
                    spread.push(row);
                }
                if spread.len() == enough {
                    break;
                }
            }
        }
        if spread.len() < head.rows.len().min(places / 2) {
            // The rows are too irregular to be found from a guess, so the head must do.
            spread.clear();
        }
        let row_bytes = bytes.checked_div(spread.len()).unwrap_or(head.row_bytes);
        Ok(Self { head, spread, row_bytes })
    }

    /// For a head whose rows are the sample.
    pub fn of_head(head: &'a Head) -> Self {
        Self { head, spread: Vec::new(), row_bytes: head.row_bytes }
    }

    /// Why a column is no feature by default, unless at least half of its cells are numbers.
    pub fn objection(&self, position: usize) -> Option<Reason> {
        let rows = if self.spread.is_empty() { &self.head.rows } else { &self.spread };
        let (mut numbers, mut texts, mut example) = (0, 0, None);
        for cell in cells(rows, position) {
            match Content::of(cell, None) {
                Content::Number(_) | Content::Ambiguous => numbers += 1,
                Content::Missing | Content::Infinite(_) => {}
                Content::Text => {
                    texts += 1;
                    example.get_or_insert(cell);
                }
            }
            if 2 * numbers >= rows.len() {
                return None;
            }
        }
        match example {
            Some(example) if texts > numbers => Some(Reason::Text { example: lossy(example) }),
            _ if numbers == 0 => Some(Reason::Empty),
            _ => Some(Reason::MostlyEmpty),
        }
    }

    pub fn has_values(&self, column: &Column) -> bool {
        let is_numeric = column.kind == Kind::Number && !column.notation.is_time_of_day;
        self.all_cells(column.position)
            .any(|cell| if is_numeric { is_number(cell) } else { !cell.is_empty() })
    }

    /// Whether a column plainly holds measurements: fractions, or small whole numbers that repeat.
    pub fn is_measured(&self, position: usize) -> bool {
        const ENOUGH: usize = 32;
        let rows = if self.spread.is_empty() { &self.head.rows } else { &self.spread };
        let step = rows.len().div_ceil(ENOUGH).max(1);
        let is_fraction = |cell: &&[u8]| matches!(Content::of(cell, None), Content::Number(number) if number.fract() != 0.0);
        if 2 * cells(rows, position).step_by(step).filter(is_fraction).count()
            > rows.len().div_ceil(step)
        {
            return true;
        }
        let mut numbers = Vec::with_capacity(rows.len());
        for cell in cells(rows, position) {
            match Content::of(cell, None) {
                Content::Number(number) if number < 1e7 => numbers.push(number.to_bits()),
                Content::Missing => {}
                _ => return false,
            }
        }
        let count = numbers.len();
        numbers.truncate(2 * ENOUGH);
        numbers.sort_unstable();
        2 * count > rows.len() && numbers.windows(2).filter(|pair| pair[0] == pair[1]).count() >= 3
    }

    /// Whether a name or a sampled cell is not UTF-8.
    pub fn has_foreign_text(&self) -> bool {
        let mut names = self.head.names.iter().flatten();
        names.any(|name| name.contains(char::REPLACEMENT_CHARACTER))
            || self.head.rows.iter().chain(&self.spread).any(|row| !row.is_utf8())
    }

    /// The mark that the features' cells show, if any, here or among those that come with them.
    pub fn decimal_mark<'c>(
        &self,
        features: impl Iterator<Item = (&'c Column, &'c TextColumn)>,
    ) -> Result<Option<DecimalMark>, ReadFault> {
        // Enough cells of one kind, and none of the other, leave no doubt.
        const CONVINCING: usize = 2000;
        let (mut points, mut commas, mut doubt) = (0, 0, None);
        for (column, surveyed) in features {
            for cell in self.all_cells(column.position).chain(surveyed.iter()) {
                let has_comma = cell.contains(&b',');
                if !has_comma && !cell.contains(&b'.') {
                    continue;
                }
                match (formatted(cell, DecimalMark::Point), formatted(cell, DecimalMark::Comma)) {
                    (Some(_), None) => points += 1,
                    (None, Some(_)) if has_comma => commas += 1,
                    (Some(_), Some(_)) if doubt.is_none() || has_comma => {
                        doubt = Some((column, cell))
                    }
                    _ => {}
                }
            }
            if points.max(commas) >= CONVINCING && points.min(commas) == 0 {
                break;
            }
        }
        // `1.234` is in doubt only where something hints at decimal commas.
        let hints_at_commas = |column| {
            commas > 0
                || self.head.delimiter == Delimiter::SEMICOLON && self.head.width > 1
                || self.head.delimiter != Delimiter::COMMA && self.looks_grouped(column)
        };
        match doubt {
            _ if points > 10 * commas => Ok(Some(DecimalMark::Point)),
            _ if commas > 10 * points => Ok(Some(DecimalMark::Comma)),
            Some((column, cell)) if hints_at_commas(column) || cell.contains(&b',') => {
                Err(ReadFault::AmbiguousNumber { column: column.clone().into(), text: lossy(cell) })
            }
            _ => Ok(None),
        }
    }

    /// Whether whole numbers such as `835` stand among such as `1.307`, as no rounding leaves them.
    fn looks_grouped(&self, column: &Column) -> bool {
        const ENOUGH: usize = 4;
        let count = |has_point: bool| {
            let cells = self.all_cells(column.position).filter(|cell| cell.len() > 1);
            cells.filter(|cell| cell.contains(&b'.') == has_point && is_number(cell)).count()
        };
        count(true).min(count(false)) >= ENOUGH
    }

    fn all_cells(&self, position: usize) -> impl Iterator<Item = &[u8]> {
        cells(&self.head.rows, position).chain(cells(&self.spread, position))
    }
}

/// Looks at more of a text than its sample.
pub(super) struct TextSurvey<'a> {
    pub source: &'a mut Source,
    pub sample: &'a Sample<'a>,
    /// Whether a pipe may be waited for.
    pub may_wait: bool,
    /// The positions of the columns that are known to hold lists.
    pub lists: &'a [usize],
}

impl Survey for TextSurvey<'_> {
    fn glance(&self, position: usize) -> Glance {
        if self.lists.binary_search(&position).is_ok() {
            return Glance::Lists;
        }
        if self.sample.is_measured(position) { Glance::Is(Kind::Number) } else { Glance::Unsure }
    }

    fn visit(
        &mut self,
        positions: &[usize],
        extent: Extent,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<f64, Halt> {
        const WIDE_BYTES: u64 = 8 << 20;
        /// The most of a stream that is held for this.
        const STREAM_BYTES: u64 = 32 << 20;
        let (head, row_bytes) = (self.sample.head, self.sample.row_bytes as u64);
        if self.may_wait && !matches!(extent, Extent::Rows(_)) {
            self.source.fill(STREAM_BYTES, Wait::ForAll)?;
        }
        let span = self.source.len() - head.data_offset;
        let (wanted, place_bytes) = match extent {
            Extent::Rows(rows) => ((rows as u64 * row_bytes).min(WIDE_BYTES), 16 * row_bytes),
            Extent::Wide => (WIDE_BYTES, (16 << 10).max(8 * row_bytes)),
            Extent::Whole => (span, (64 << 10).max(8 * row_bytes)),
        };
        // Nearly all of a table is worth less than all of it.
        let wanted = if span < wanted + wanted / 2 { span } else { wanted };
        let places = wanted.div_ceil(place_bytes).max(1);
        let part = |bytes: u64, index: u64| {
            (u128::from(bytes) * u128::from(index) / u128::from(places)) as u64
        };

        let (mut window, mut spare, mut next_record) =
            (Window::default(), Vec::new(), head.data_offset);
        for index in 0..places {
            // The first stretch starts the text, and the last one ends it.
            let skipped = (span - wanted) / (places - 1).max(1) * index;
            let [from, to] =
                [index, index + 1].map(|index| head.data_offset + skipped + part(wanted, index));
            window.load(self.source, from..to + 2 * row_bytes + 1024)?;
            let known = (next_record >= from).then_some(next_record);
            let Some(start) =
                known.or_else(|| window.guess_start(head.delimiter)).filter(|&start| start < to)
            else {
                continue;
            };
            window.split(start, to, head.delimiter);
            next_record = window.cell_offset(window.cell_count());
            for cells in window
                .records()
                .filter(|cells| 2 * cells.len() > head.width && cells.len() <= head.width + 1)
            {
                for (place, position) in
                    positions.iter().take_while(|&&at| at < cells.len()).enumerate()
                {
                    visit(place, unquote(window.raw(cells.start + position), &mut spare));
                }
            }
        }
        let unseen = if self.source.has_ended() { 0 } else { span + 1 };
        Ok(if wanted == span + unseen { 1.0 } else { wanted as f64 / (span + unseen) as f64 })
    }
}

fn cells(rows: &[TextColumn], position: usize) -> impl Iterator<Item = &[u8]> {
    rows.iter().filter(move |row| position < row.len()).map(move |row| row.bytes(position))
}
