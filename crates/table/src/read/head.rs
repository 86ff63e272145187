//! Works out the delimiter, the header and where the data start, from the first lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use super::cell::{Content, trim, unquote};
use super::source::Source;
use super::window::count_lines;
use super::{DecimalMark, Delimiter, MAX_COLUMNS, MAX_LINE_BYTES, ReadOptions};
use crate::ReadFault;
use crate::text::{TextColumn, lossy};

/// The head ends after this many records that hold numbers,
const RECORDS: usize = 32;
/// or after this many cells, once it has a few such records.
const CELLS: usize = 50_000;
const FEW_RECORDS: usize = 4;
/// In order of preference.
const DELIMITERS: [Delimiter; 5] = [
    Delimiter::TAB,
    Delimiter::SEMICOLON,
    Delimiter::PIPE,
    Delimiter::COMMA,
    Delimiter::SPACES,
];

/// What the first lines tell.
pub(super) struct Head {
    pub delimiter: Delimiter,
    /// One name for each column, empty where the header has none.
    pub names: Option<Vec<String>>,
    /// Whether numbers were taken as the header without the user's word.
    pub is_numbered: bool,
    pub width: usize,
    pub title_lines: u64,
    pub data_offset: u64,
    pub lines_before_data: u64,
    /// The first data rows, and the mean of their lengths in bytes.
    pub rows: Vec<TextColumn>,
    pub row_bytes: usize,
}

struct Record {
    /// Offsets in the text, without line ends.
    start: usize,
    end: usize,
    cells: TextColumn,
    contents: Vec<Content>,
    is_comment: bool,
}

/// The first records under one delimiter.
struct Reading {
    delimiter: Delimiter,
    records: Vec<Record>,
    /// The number of cells in the records that hold most of the numbers.
    width: usize,
    is_full: bool,
}

impl Head {
    /// Also tells whether more input could still change the outcome.
    pub fn find(source: &Source, options: &ReadOptions) -> (Result<Self, ReadFault>, bool) {
        let mut len = 16 << 10;
        loop {
            let mut text = vec![0; source.len().min(len) as usize];
            if let Err(cause) = source.read_at(0, &mut text) {
                return (Err(cause.into()), false);
            }
            if is_binary(&text) {
                return (Err(ReadFault::NotText), false);
            }
            let has_all = text.len() as u64 == source.len();
            let is_whole = has_all && source.has_ended();
            let is_last_try = text.len() > MAX_LINE_BYTES;
            let reading = match Reading::best(&text, is_whole, options) {
                Ok(reading) => reading,
                Err(fault) => return (Err(fault), false),
            };
            if is_last_try
                && !is_whole
                && reading.records.iter().all(|record| record.numbers() == 0)
            {
                let end = reading.records.last().map_or(0, |record| record.end + 1);
                if end < text.len() / 2 {
                    return (
                        Err(ReadFault::LineTooLong {
                            line: lines_in(&text[..end]) + 1,
                        }),
                        false,
                    );
                }
            }
            let is_settled = reading.is_full || is_whole || is_last_try;
            if is_settled || has_all {
                return (reading.into_head(&text, options), !is_settled);
            }
            len = (8 * len).min(MAX_LINE_BYTES as u64 + 1);
        }
    }
}

fn is_binary(text: &[u8]) -> bool {
    let start = &text[..text.len().min(512)];
    let is_control = |byte: &&u8| matches!(byte, 1..=8 | 14..=25 | 28..=31);
    let spaced_by_nuls = matches!(
        start,
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]
    );
    let is_all_nuls = start.len() > 8 && start.iter().all(|&byte| byte == 0);
    start.iter().filter(is_control).count() >= 4
        || start.starts_with(b"PK\x03\x04")
        || spaced_by_nuls
        || is_all_nuls
}

fn lines_in(text: &[u8]) -> u64 {
    count_lines(text) + u64::from(matches!(text, [b'\n' | b'\r', ..]))
}

impl Reading {
    fn best(text: &[u8], is_whole: bool, options: &ReadOptions) -> Result<Self, ReadFault> {
        if let Some(delimiter) = options.delimiter {
            return Self::new(text, is_whole, delimiter);
        }
        let mut readings = Vec::new();
        for delimiter in DELIMITERS {
            if memchr::memchr(delimiter.0, text).is_some() {
                readings.push(Self::new(text, is_whole, delimiter)?);
            }
        }
        let splitting = readings.into_iter().filter(|reading| reading.width > 1);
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
            untabbed = text
                .iter()
                .map(|&byte| if byte == b'\t' { b' ' } else { byte })
                .collect();
            text = &untabbed;
        }
        // With the added line end, a record that is cut short ends beyond the text.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter.0)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.chain(&b"\n"[..]));
        let mut fields = csv::ByteRecord::new();
        let mut records = Vec::new();
        let (mut start, mut cells, mut with_numbers, mut is_full) = (0, 0, 0, false);
        while !is_full
            && reader
                .read_byte_record(&mut fields)
                .map_err(std::io::Error::from)?
        {
            let end = reader.position().byte() as usize;
            if fields.len() > MAX_COLUMNS + 1 && !is_spaced {
                return Err(ReadFault::TooManyColumns);
            }
            if end > text.len() && !is_whole {
                break;
            }
            start += text[start..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte))
                .count();
            let record = Record::new(start, end.min(text.len() + 1) - 1, &fields, is_spaced);
            start = end.min(text.len());
            if record.filled() > 0 {
                cells += record.len();
                with_numbers += usize::from(record.numbers() > 0 && !record.is_comment);
                is_full = with_numbers >= RECORDS
                    || cells >= CELLS && (with_numbers >= FEW_RECORDS || records.len() >= RECORDS);
                records.push(record);
            }
        }

        // Records without numbers only break ties.
        let mut weights = BTreeMap::<usize, (usize, usize)>::new();
        for record in records.iter().filter(|record| !record.is_comment) {
            let weight = weights.entry(record.len()).or_default();
            *weight = (weight.0 + record.numbers(), weight.1 + 1);
        }
        let width = weights
            .iter()
            .max_by_key(|&(_, weight)| weight)
            .map_or(1, |(&width, _)| width);
        Ok(Self {
            delimiter,
            records,
            width,
            is_full,
        })
    }

    fn regular(&self) -> impl Iterator<Item = &Record> {
        self.records
            .iter()
            .filter(|record| record.len() == self.width && !record.is_comment)
    }

    /// The right delimiter bares numbers, splits the header like the rows, and cuts no number.
    fn merit(&self) -> (bool, bool, bool, usize) {
        let cells = self
            .regular()
            .flat_map(|record| record.cells.iter().zip(&record.contents));
        let numeric = cells.filter(|(_, content)| content.is_numeric());
        let number_bytes: usize = numeric.map(|(cell, _)| cell.len()).sum();
        let rows = self.regular().filter(|record| record.numbers() > 0).count();
        let lines = self
            .records
            .iter()
            .filter(|record| !record.is_comment)
            .count();
        let has_names = self
            .regular()
            .next()
            .is_some_and(|record| record.numbers() == 0);
        (
            rows > 0,
            2 * self.regular().count() > lines,
            has_names,
            number_bytes / rows.max(1),
        )
    }

    /// Whether the rows may be one column of numbers with decimal commas.
    fn is_split_number(&self) -> bool {
        let is_digits = |cell: &[u8]| cell.iter().all(u8::is_ascii_digit);
        let is_one_number = |record: &Record| {
            record.numbers() == 2
                && !record.cells.bytes(0).contains(&b'.')
                && is_digits(record.cells.bytes(1))
        };
        self.delimiter == Delimiter::COMMA && self.width == 2 && self.regular().all(is_one_number)
    }

    /// For each column, whether it holds more numbers than text, counting from the first number.
    fn numeric_columns(&self) -> Vec<bool> {
        let mut leads = vec![0_i32; self.width];
        let rows = self.regular().skip_while(|record| record.numbers() == 0);
        for record in rows.filter(|record| record.numbers() > 0) {
            for (lead, content) in leads.iter_mut().zip(&record.contents) {
                *lead += 2 * i32::from(content.is_numeric()) - i32::from(*content == Content::Text);
            }
        }
        leads.into_iter().map(|lead| lead > 0).collect()
    }

    /// Whether a record numbers its columns, as pandas does for an array, or names them by years.
    fn is_numbering(&self, index: usize) -> bool {
        let record = &self.records[index];
        let integers: Vec<_> = record.integers().collect();
        let counts_up = integers.len() == record.numbers()
            && matches!(integers[..], [0 | 1900..=2100, ..])
            && integers.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        // `0,1` is a likely row among whole numbers, and an unlikely one above fractions.
        let is_above_fractions = || {
            let mut below = self.records[index + 1..].iter().peekable();
            below.peek().is_some() && below.all(|row| row.integers().count() < row.numbers())
        };
        counts_up && (integers.len() >= 3 || integers[0] == 0 && is_above_fractions())
    }

    /// Which record is the header, if any.
    fn header(&self, text: &[u8], numeric: &[bool], is_known: bool) -> Option<usize> {
        let is_wide = |record: &Record| 2 * record.filled() >= self.width;
        let mut best = None;
        for (index, record) in self.records.iter().enumerate() {
            // A comment is the header only if it has one name for each column, as NumPy writes it.
            if !is_wide(record) || record.is_comment && record.len() != self.width {
                continue;
            }
            let names = record.names_columns(numeric, self.width);
            if !names && record.is_comment {
                continue;
            }
            if !names && record.numbers() > 0 && record.len() + 1 >= self.width {
                let is_header = best.is_none() && (is_known || self.is_numbering(index));
                return if is_header {
                    Some(index)
                } else {
                    best.map(|(_, index)| index)
                };
            }
            // A row of group names above the header, or of units below it, repeats itself more.
            let cells = record.cells.iter().zip(&record.contents);
            let words = cells
                .filter(|(cell, _)| !cell.is_empty())
                .map(|(cell, _)| cell);
            let distinct = words.collect::<HashSet<_>>().len().min(self.width);
            let merit = (!record.is_comment, distinct, record.numbers() == 0);
            let outranks = |&(best, earlier): &(_, usize)| {
                let gap = &text[self.records[earlier].end..record.start];
                let is_apart = lines_in(gap) as usize > index - earlier;
                merit > best || merit == best && (is_apart || record.is_comment)
            };
            if (names || is_known) && best.as_ref().is_none_or(outranks) {
                best = Some((merit, index));
            }
        }
        best.map(|(_, index)| index)
    }

    fn into_head(mut self, text: &[u8], options: &ReadOptions) -> Result<Head, ReadFault> {
        if self.records.is_empty() {
            return Err(ReadFault::Empty);
        }
        let mut numeric = self.numeric_columns();
        if !numeric.contains(&true) {
            numeric.fill(true);
        }
        let header = match options.header {
            Some(false) => None,
            known => self.header(text, &numeric, known.is_some()),
        };
        let is_title = |record: &Record| {
            record.is_comment
                || record.contents.contains(&Content::Text)
                    && (record.len() != self.width
                        || record.numbers() == 0 && 2 * record.filled() < self.width)
        };
        let first = header.unwrap_or_else(|| {
            self.records
                .iter()
                .take_while(|record| is_title(record))
                .count()
        });
        let first_row = first + usize::from(header.is_some());
        if first_row == self.records.len() {
            return Err(ReadFault::NoRows);
        }
        if options.delimiter.is_none()
            && options.decimal.is_none()
            && self.is_split_number()
            && self.records[..first_row]
                .last()
                .is_some_and(|above| !above.is_comment)
        {
            let Record { start, end, .. } = self.records[first_row];
            return Err(ReadFault::AmbiguousComma {
                row: lossy(&text[start..end]),
            });
        }

        let rows = self.records.split_off(first_row);
        let header = header.map(|index| &self.records[index]);
        let mut width = self.width;
        let ends_in_separator =
            |row: &Record| row.len() < width || row.cells.bytes(width - 1).is_empty();
        if width > 1 && header.into_iter().chain(&rows).all(ends_in_separator) {
            width -= 1;
        }
        let names = header.map(|header| {
            let mut names: Vec<_> = header.cells.iter().map(lossy).collect();
            if names.len() + 1 == width {
                // R gives its row names no place in the header.
                names.insert(0, String::new());
            }
            width = width.max(
                names
                    .iter()
                    .rposition(|name| !name.is_empty())
                    .map_or(0, |last| last + 1),
            );
            names.resize(width, String::new());
            names
        });
        if width > MAX_COLUMNS {
            return Err(ReadFault::TooManyColumns);
        }

        let data_offset = header.map_or(rows[0].start, |header| header.end + 1);
        let has_titles = first > 0;
        Ok(Head {
            delimiter: self.delimiter,
            names,
            is_numbered: options.header.is_none()
                && header.is_some_and(|header| !header.contents.contains(&Content::Text)),
            width,
            title_lines: if has_titles {
                lines_in(&text[..header.unwrap_or(&rows[0]).start])
            } else {
                0
            },
            data_offset: data_offset as u64,
            lines_before_data: lines_in(&text[..data_offset]),
            row_bytes: rows
                .iter()
                .map(|row| row.end + 1 - row.start)
                .sum::<usize>()
                / rows.len(),
            rows: rows.into_iter().map(|row| row.cells).collect(),
        })
    }
}

impl Record {
    fn new(start: usize, end: usize, fields: &csv::ByteRecord, is_spaced: bool) -> Self {
        let mut fields = fields
            .iter()
            .filter(|field| !(is_spaced && field.is_empty()))
            .peekable();
        let mut cells = TextColumn::default();
        // Neither `#N/A` nor a column named `#` starts a comment.
        let comment = fields.next_if(|first| {
            first.starts_with(b"#")
                && (is_spaced || first.len() > 1)
                && Content::of(trim(first), None) == Content::Text
        });
        if let Some(first) = comment.map(|first| trim(&first[1..]))
            && !first.is_empty()
        {
            cells.push(first);
        }
        let mut spare = Vec::new();
        // The csv crate leaves the quotes on a cell that is padded.
        fields.for_each(|field| match field {
            [b' ', ..] => cells.push(unquote(field, &mut spare)),
            _ => cells.push(trim(field)),
        });
        let contents = cells.iter().map(|cell| Content::of(cell, None)).collect();
        Self {
            start,
            end,
            cells,
            contents,
            is_comment: comment.is_some(),
        }
    }

    fn len(&self) -> usize {
        self.cells.len()
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn numbers(&self) -> usize {
        self.contents
            .iter()
            .filter(|content| content.is_numeric())
            .count()
    }

    fn integers(&self) -> impl Iterator<Item = i64> {
        self.cells.iter().filter_map(|cell| {
            str::from_utf8(cell)
                .ok()?
                .parse::<i32>()
                .ok()
                .map(i64::from)
        })
    }

    /// Whether text stands above the numeric columns. Beside numbers that could not be names, a
    /// little text is only a bad cell.
    fn names_columns(&self, numeric: &[bool], width: usize) -> bool {
        let unnamed = usize::from(self.len() + 1 == width && !numeric[0]);
        let above = self.contents.iter().zip(&numeric[unnamed..]);
        let words = above
            .filter(|&(content, &numeric)| numeric && *content == Content::Text)
            .count();
        let could_be_names = || {
            self.integers().count() == self.numbers()
                && self.integers().is_sorted_by(|a, b| a < b)
                && (self.contents[0] == Content::Text || self.integers().next() == Some(0))
        };
        words > self.numbers() || words > 0 && could_be_names()
    }
}
