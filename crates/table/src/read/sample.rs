//! Judges columns and the decimal mark from rows spread over the input, so that an odd start
//! does not decide them.

use std::io;
use std::ops::RangeInclusive;

use super::cell::{Content, formatted, is_number, unquote};
use super::head::Head;
use super::source::Source;
use super::window::Window;
use super::{DecimalMark, Delimiter, Reason};
use crate::Column;
use crate::ReadFault;
use crate::text::{TextColumn, lossy};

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
                Content::Missing => {}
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

    pub fn has_numbers(&self, position: usize) -> bool {
        self.all_cells(position).any(|cell| Content::of(cell, None).is_numeric())
    }

    /// Whether a name or a sampled cell is not UTF-8.
    pub fn has_foreign_text(&self) -> bool {
        let mut names = self.head.names.iter().flatten();
        names.any(|name| name.contains(char::REPLACEMENT_CHARACTER))
            || self.head.rows.iter().chain(&self.spread).any(|row| !row.is_utf8())
    }

    /// The mark that the features' cells show, if they show one.
    pub fn decimal_mark(&self, features: &[Column]) -> Result<Option<DecimalMark>, ReadFault> {
        // Enough cells of one kind, and none of the other, leave no doubt.
        const CONVINCING: usize = 2000;
        let (mut points, mut commas, mut doubt) = (0, 0, None);
        for column in features {
            for cell in self.all_cells(column.position) {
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
                Err(ReadFault::AmbiguousNumber { column: column.clone(), text: lossy(cell) })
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

fn cells(rows: &[TextColumn], position: usize) -> impl Iterator<Item = &[u8]> {
    rows.iter().filter(move |row| position < row.len()).map(move |row| row.bytes(position))
}
