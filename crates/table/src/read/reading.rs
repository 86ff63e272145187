//! Parses the first lines under each likely delimiter, and picks the reading that fits best.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;

use super::cell::{Content, trim, unquote};
use super::date::Date;
use super::{DecimalMark, Delimiter, MAX_COLUMNS, ReadOptions};
use crate::{ReadFault, TextColumn};

/// A reading ends after this many records that hold numbers,
const RECORDS: usize = 32;
/// or after this many cells, once it has a few such records.
const CELLS: usize = 50_000;
/// or after this many records in all.
const MOST_RECORDS: usize = 512;
const FEW_RECORDS: usize = 4;
/// In order of preference.
const DELIMITERS: [Delimiter; 5] =
    [Delimiter::TAB, Delimiter::SEMICOLON, Delimiter::PIPE, Delimiter::COMMA, Delimiter::SPACES];

pub(super) struct Record {
    /// Offsets in the text, without line ends.
    pub start: usize,
    pub end: usize,
    pub cells: TextColumn,
    pub contents: Vec<Content>,
    pub is_comment: bool,
    /// Whether it is the `#fields` comment that names the columns of a Zeek or W3C log.
    pub lists_fields: bool,
}

/// The first records under one delimiter.
pub(super) struct Reading {
    pub delimiter: Delimiter,
    pub records: Vec<Record>,
    /// The number of cells in the records that hold most of the numbers.
    pub width: usize,
    /// Whether the rows are mostly without numbers, so that those cannot show where the table is.
    pub is_wordy: bool,
    pub is_full: bool,
    /// The start of a last record whose quote is never closed.
    pub open_quote: Option<usize>,
}

impl Reading {
    pub fn best(text: &[u8], is_whole: bool, options: &ReadOptions) -> Result<Self, ReadFault> {
        if let Some(delimiter) = options.delimiter {
            return Self::new(text, is_whole, delimiter);
        }
        let mut readings = Vec::new();
        for delimiter in DELIMITERS {
            if memchr::memchr(delimiter.0, text).is_some() {
                readings.push(Self::new(text, is_whole, delimiter)?);
            }
        }
        let splitting = readings.into_iter().filter(|reading| {
            reading.width > 1 && !reading.cuts_one_column(text) && !reading.hides_cells()
        });
        match splitting.min_by_key(|reading| Reverse(reading.merit())) {
            Some(best)
                if !(best.is_split_number() && options.decimal == Some(DecimalMark::Comma)) =>
            {
                Ok(best)
            }
            // One column. This delimiter leaves a decimal comma whole.
            _ => Self::new(text, is_whole, Delimiter::SEMICOLON),
        }
    }

    fn new(text: &[u8], is_whole: bool, delimiter: Delimiter) -> Result<Self, ReadFault> {
        let is_spaced = delimiter == Delimiter::SPACES;
        let untabbed: Vec<u8>;
        let mut text = text;
        if is_spaced {
            untabbed = text.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
            text = &untabbed;
        }
        // With these added, a line that is cut short ends one past the text, and an open quote two.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter.0)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.chain(&b"\n\n"[..]));
        let mut fields = csv::ByteRecord::new();
        let (mut records, mut open_quote) = (Vec::new(), None);
        let (mut start, mut cells, mut with_numbers, mut is_full) = (0, 0, 0, false);
        while !is_full && reader.read_byte_record(&mut fields).map_err(std::io::Error::from)? {
            let end = reader.position().byte() as usize;
            let cells_here = fields.iter().filter(|field| !(is_spaced && field.is_empty()));
            if cells_here.count() > MAX_COLUMNS + 1 {
                return Err(ReadFault::TooManyColumns);
            }
            start += text[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            if end > text.len() + usize::from(is_whole) {
                open_quote = is_whole.then_some(start);
                break;
            }
            let record = Record::new(start, end - 1, &fields, is_spaced);
            start = end.min(text.len());
            if record.filled() > 0 {
                cells += record.len();
                with_numbers += usize::from(record.numbers() > 0 && !record.is_comment);
                is_full = with_numbers >= RECORDS
                    || records.len() >= MOST_RECORDS && record.len() > 1 && !record.is_comment
                    || cells >= CELLS && (with_numbers >= FEW_RECORDS || records.len() >= RECORDS);
                records.push(record);
            }
        }

        // Where nearly every line of numbers starts with a mark, it is part of a code: `#1001`.
        let marked = records.iter().filter(|record| record.is_comment && record.numbers() > 0);
        if with_numbers == 0 && marked.count() > 1 && (is_whole || is_full) {
            let coded = records.iter_mut().filter(
                |it| matches!(text[it.start..], [b'#', next, ..] if next.is_ascii_alphanumeric()),
            );
            for record in coded.filter(|record| record.is_comment && record.numbers() > 0) {
                record.restore_mark();
            }
        }
        let lines = Vec::from_iter(records.iter().filter(|record| !record.is_comment));
        let with_numbers =
            |lines: &[&Record]| lines.iter().filter(|line| line.numbers() > 0).count();
        let later = &lines[lines.len() / 2..];
        let is_wordy = 4 * with_numbers(later) < later.len()
            && with_numbers(&lines[lines.len().saturating_sub(4)..]) < 2;
        // In other tables, records without numbers only break ties.
        let mut weights = BTreeMap::<usize, (usize, usize)>::new();
        for record in lines {
            let weight = weights.entry(record.len()).or_default();
            *weight = (weight.0 + if is_wordy { 0 } else { record.numbers() }, weight.1 + 1);
        }
        let width = weights.iter().max_by_key(|&(_, weight)| weight).map_or(1, |(&width, _)| width);
        Ok(Self { delimiter, records, width, is_wordy, is_full, open_quote })
    }

    pub fn regular(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(|record| record.len() == self.width && !record.is_comment)
    }

    /// The right delimiter bares numbers, splits the header like the rows, and cuts no number.
    fn merit(&self) -> (bool, bool, bool, bool, usize, usize) {
        let cells = self.regular().flat_map(|record| record.cells.iter().zip(&record.contents));
        let numeric = cells.filter(|(_, content)| content.is_numeric());
        let number_bytes: usize = numeric.map(|(cell, _)| cell.len()).sum();
        let rows = self.regular().filter(|record| record.numbers() > 0).count();
        let lines = self.records.iter().filter(|record| !record.is_comment).count();
        let has_names = self.regular().next().is_some_and(|record| record.numbers() == 0);
        let regular = self.regular().count();
        let is_steady = 2 * regular > lines;
        // Spaces also bare the numbers in `12 High Street`.
        let numbers: usize = self.regular().map(Record::numbers).sum();
        let is_table = is_steady
            && (self.delimiter != Delimiter::SPACES
                || has_names
                || 2 * numbers >= regular * self.width);
        (
            is_table,
            rows > 0,
            is_steady,
            has_names,
            number_bytes / rows.max(1),
            if rows == 0 { regular } else { 0 },
        )
    }

    /// Whether most rows, split at spaces, have a word that looks like several cells.
    fn hides_cells(&self) -> bool {
        let is_several = |(cell, content): (&[u8], &Content)| {
            *content == Content::Text && memchr::memchr2_iter(b',', b';', cell).count() >= 2
        };
        let hiding = self
            .regular()
            .filter(|record| record.cells.iter().zip(&record.contents).any(is_several));
        self.delimiter == Delimiter::SPACES && 10 * hiding.count() > 9 * self.regular().count()
    }

    /// Whether this only cuts up one column of phrases or dates.
    fn cuts_one_column(&self, text: &[u8]) -> bool {
        let is_date = |record: &&Record| {
            Date::parse(trim(&text[record.start..record.end.min(text.len())])).is_some()
        };
        let is_ragged = 2 * self.regular().count()
            <= self.records.iter().filter(|record| !record.is_comment).count();
        let has_one_name =
            self.delimiter == Delimiter::SPACES && self.records[0].len() != self.width;
        self.is_wordy && (is_ragged || has_one_name)
            || has_one_name && self.records[0].len() == 1 && !self.merit().0
            || self.records[0].len() != self.width
                && 2 * self.records.iter().filter(is_date).count() > self.records.len()
    }

    /// Whether the rows may be one column of numbers with decimal commas.
    pub fn is_split_number(&self) -> bool {
        let is_digits = |cell: &[u8]| cell.iter().all(u8::is_ascii_digit);
        let is_one_number = |record: &Record| {
            record.numbers() == 2
                && !record.cells.bytes(0).contains(&b'.')
                && is_digits(record.cells.bytes(1))
        };
        self.delimiter == Delimiter::COMMA && self.width == 2 && self.regular().all(is_one_number)
    }
}

impl Record {
    fn new(start: usize, end: usize, fields: &csv::ByteRecord, is_spaced: bool) -> Self {
        let mut fields = fields.iter().filter(|field| !(is_spaced && field.is_empty())).peekable();
        let mut cells = TextColumn::default();
        // Neither `#N/A` nor a column named `#` starts a comment.
        let comment = fields.next_if(|first| {
            first.starts_with(b"#")
                && (is_spaced || first.len() > 1)
                && Content::of(trim(first), None) == Content::Text
                || is_spaced && matches!(*first, b"%" | b"%%" | b"//")
        });
        let first = comment.map(|first| first.strip_prefix(b"#").map_or(&[][..], trim));
        let lists_fields = matches!(first, Some(b"fields" | b"Fields:"));
        if let Some(first) = first.filter(|first| !first.is_empty() && !lists_fields) {
            cells.push(first);
        }
        // A column may be named `% change`, so these marks stay in their cell.
        let is_marked = |first: &&[u8]| {
            matches!(first, [b'%'] | [b'%', b' ' | b'%', ..] | [b'/', b'/', b' ', ..])
        };
        let is_comment = comment.is_some() || fields.peek().is_some_and(is_marked);
        let mut spare = Vec::new();
        // The csv crate leaves the quotes on a cell that is padded.
        fields.for_each(|field| match field {
            [b' ', ..] => cells.push(unquote(field, &mut spare)),
            _ => cells.push(trim(field)),
        });
        let contents = cells.iter().map(|cell| Content::of(cell, None)).collect();
        Self { start, end, cells, contents, is_comment, lists_fields }
    }

    fn restore_mark(&mut self) {
        let mut cells = TextColumn::default();
        cells.push(&[b"#", self.cells.bytes(0)].concat());
        self.cells.iter().skip(1).for_each(|cell| cells.push(cell));
        (self.cells, self.contents[0], self.is_comment) = (cells, Content::Text, false);
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn numbers(&self) -> usize {
        self.contents.iter().filter(|content| content.is_numeric()).count()
    }

    pub fn integers(&self) -> impl Iterator<Item = i64> {
        self.cells.iter().filter_map(integer)
    }
}

pub(super) fn integer(cell: &[u8]) -> Option<i64> {
    str::from_utf8(cell).ok()?.parse::<i32>().ok().map(i64::from)
}
