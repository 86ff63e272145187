//! Works out the header and where the data start, from the first lines.

use std::collections::HashSet;

use super::cell::Content;
use super::date::Date;
use super::reading::{Reading, Record, integer};
use super::source::{Source, nul_run};
use super::window::count_lines;
use super::{Delimiter, MAX_COLUMNS, MAX_LINE_BYTES, ReadOptions};
use crate::ReadFault;
use crate::text::{TextColumn, lossy};

/// What the first lines tell.
pub(super) struct Head {
    pub delimiter: Delimiter,
    /// One name for each column, empty where the header has none.
    pub names: Option<Vec<String>>,
    /// Whether numbers were taken as the header without the user's word.
    pub is_numbered: bool,
    pub has_units: bool,
    pub width: usize,
    pub title_lines: u64,
    pub data_offset: u64,
    pub lines_before_data: u64,
    /// The first data rows, and the mean of their lengths in bytes.
    pub rows: Vec<TextColumn>,
    pub row_bytes: usize,
}

impl Head {
    /// How many columns at the start have no name. Of a long run, only the first is an index.
    pub fn index_levels(&self) -> usize {
        const MOST: usize = 3;
        let names = self.names.iter().flatten().take(MOST + 1);
        match names.take_while(|name| name.is_empty()).count() {
            levels if levels > MOST || levels + 2 > self.width => levels.min(1),
            levels => levels,
        }
    }

    /// Whether the first column holds other things than numbers and dates.
    pub fn starts_with_text(&self) -> bool {
        let is_text =
            |cell: &&[u8]| Content::of(cell, None) == Content::Text && Date::parse(cell).is_none();
        4 * self.rows.iter().map(|row| row.bytes(0)).filter(is_text).count() > self.rows.len()
    }

    /// With `names`, every record is a row. Also tells whether more input could still change the
    /// outcome.
    pub fn find(
        source: &Source,
        names: Option<&[String]>,
        options: &ReadOptions,
    ) -> (Result<Self, ReadFault>, bool) {
        let mut len = 16 << 10;
        loop {
            let mut text = vec![0; source.len().min(len) as usize];
            if let Err(cause) = source.read_at(0, &mut text) {
                return (Err(cause.into()), false);
            }
            if names.is_none() && is_binary(&text) {
                return (Err(ReadFault::NotText), false);
            }
            if let Some(run) = nul_run(&text) {
                return (Err(ReadFault::NulBytes { line: lines_in(&text[..run]) + 1 }), false);
            }
            let has_all = text.len() as u64 == source.len();
            let is_last_try = text.len() > MAX_LINE_BYTES;
            let is_whole = has_all && source.has_ended() && !is_last_try;
            let reading = match Reading::best(&text, is_whole, options) {
                Ok(reading) => reading,
                Err(fault) => return (Err(fault), false),
            };
            if is_last_try && reading.records.iter().all(|record| record.numbers() == 0) {
                let end = reading.records.last().map_or(0, |record| record.end + 1);
                if end < text.len() / 2 {
                    return (
                        Err(ReadFault::LineTooLong { line: lines_in(&text[..end]) + 1 }),
                        false,
                    );
                }
            }
            let is_settled = reading.is_full || is_whole || is_last_try;
            if is_settled || has_all {
                let head = match names {
                    Some(names) => reading.into_named_head(names),
                    None => reading.into_head(&text, options),
                };
                return (head, !is_settled);
            }
            len = (8 * len).min(MAX_LINE_BYTES as u64 + 1);
        }
    }
}

fn is_binary(text: &[u8]) -> bool {
    let start = &text[..text.len().min(512)];
    let is_control = |byte: &&u8| matches!(byte, 1..=8 | 14..=25 | 28..=31);
    let spaced_by_nuls =
        matches!(start, [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]);
    start.iter().filter(is_control).count() >= 4 || spaced_by_nuls
}

fn lines_in(text: &[u8]) -> u64 {
    count_lines(text) + u64::from(matches!(text, [b'\n' | b'\r', ..]))
}

impl Reading {
    /// For each column, whether it is numeric in the rows that hold numbers. A number outweighs a
    /// word, which may be the column's name.
    fn numeric_columns(&self) -> Vec<bool> {
        let mut leads = vec![0_i32; self.width];
        for record in self.regular().filter(|record| record.numbers() > 0) {
            for (lead, content) in leads.iter_mut().zip(&record.contents) {
                *lead += 2 * i32::from(content.is_numeric()) - i32::from(*content == Content::Text);
            }
        }
        leads.into_iter().map(|lead| lead > 0).collect()
    }

    /// Whether a record numbers its columns, as pandas does for an array, or names them by years or
    /// wavelengths.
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
        let is_an_axis = record.is_axis() && {
            let below = &self.records[index + 1..];
            below.len() >= 3 && !below.iter().any(Record::is_axis)
        };
        is_an_axis || counts_up && (integers.len() >= 3 || integers[0] == 0 && is_above_fractions())
    }

    /// Whether the first column could be R's row names: distinct words, or rising whole numbers.
    fn has_row_names(&self) -> bool {
        let rows = || self.regular().filter(|record| record.numbers() > 0);
        let number = |row: &Record| integer(row.cells.bytes(0));
        let mut seen = HashSet::new();
        rows().all(|row| row.contents[0] == Content::Text && seen.insert(row.cells.bytes(0)))
            || rows().map(number).is_sorted_by(|a, b| a.is_some() && a < b)
    }

    /// Which record is the header, if any.
    fn header(&self, text: &[u8], numeric: &[bool], is_known: bool) -> Option<usize> {
        // One phrase above two columns is a title, unless the first of them is an index.
        let has_row_names = self.has_row_names();
        let is_wide = |record: &Record| {
            let is_phrase =
                self.width == 2 && record.filled() == 1 && !record.cells.bytes(0).is_empty();
            let may_lack_index = record.len() == 1 && has_row_names;
            2 * record.filled() >= self.width
                && (!is_phrase || may_lack_index || record.numbers() > 0)
        };
        let mut best = None;
        let comments = self.records.iter().take_while(|record| record.is_comment);
        if let Some(index) = comments.enumerate().filter(|(_, it)| it.lists_fields).last() {
            return Some(index.0);
        }
        for (index, record) in self.records.iter().enumerate() {
            // A comment is the header only if it has one name for each column, as NumPy writes it.
            let is_prose = || record.len() != self.width || record.cells.iter().any(is_phrase);
            if !is_wide(record) || record.is_comment && is_prose() {
                continue;
            }
            let names = record.names_columns(numeric, self.width);
            if !names && record.is_comment {
                continue;
            }
            if !names && record.numbers() > 0 && record.len() + 1 >= self.width {
                let is_header = best.is_none() && (is_known || self.is_numbering(index));
                return if is_header { Some(index) } else { best.map(|(_, index)| index) };
            }
            // A row of group names above the header, or of units below it, repeats itself more.
            let cells = record.cells.iter().zip(&record.contents);
            let words = cells.filter(|(cell, _)| !cell.is_empty()).map(|(cell, _)| cell);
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

    /// The header of a table without numbers: its first full record, unless that is like the rest.
    fn header_of_words(&self, text: &[u8], is_known: bool) -> Option<usize> {
        const MOST_TITLES: usize = 12;
        let is_full = |record: &Record| {
            !record.is_comment && record.len() + 1 >= self.width && 2 * record.filled() > self.width
        };
        // Export details may be as wide as the table, but then a blank line ends them.
        let is_apart = |&index: &usize| {
            let (above, record) = (&self.records[index - 1], &self.records[index]);
            lines_in(&text[above.end..record.start]) > 1
                && is_full(record)
                && self.is_unlike_rows(index)
        };
        let start = (1..MOST_TITLES.min(self.records.len() / 2)).rfind(is_apart).unwrap_or(0);
        let first = (start..self.records.len()).find(|&index| is_full(&self.records[index]))?;
        (is_known || self.is_unlike_rows(first)).then_some(first)
    }

    fn is_unlike_rows(&self, index: usize) -> bool {
        let (record, below) = (&self.records[index], &self.records[index + 1..]);
        let recurs = |&(at, cell): &(usize, &[u8])| {
            let same = below.iter().filter(|row| at < row.len() && row.cells.bytes(at) == cell);
            !cell.is_empty() && same.count() > 0
        };
        let dates = record.cells.iter().filter(|cell| Date::parse(cell).is_some()).count();
        let recurring = record.cells.iter().enumerate().filter(recurs).count();
        record.contents.contains(&Content::Text) && 2 * (dates + recurring) < record.filled()
    }

    fn into_named_head(self, names: &[String]) -> Result<Head, ReadFault> {
        let bytes: usize = self.records.iter().map(|row| row.end + 1 - row.start).sum();
        Ok(Head {
            delimiter: self.delimiter,
            names: Some(names.to_vec()),
            is_numbered: false,
            has_units: false,
            width: names.len(),
            title_lines: 0,
            data_offset: 0,
            lines_before_data: 0,
            row_bytes: bytes.checked_div(self.records.len()).ok_or(ReadFault::NoRows)?,
            rows: self.records.into_iter().map(|row| row.cells).collect(),
        })
    }

    fn into_head(mut self, text: &[u8], options: &ReadOptions) -> Result<Head, ReadFault> {
        if let Some(start) = self.open_quote
            && self.records.iter().all(|record| record.numbers() == 0)
        {
            return Err(ReadFault::UnclosedQuote { line: lines_in(&text[..start]) + 1 });
        }
        if self.records.is_empty() {
            return Err(ReadFault::Empty);
        }
        let mut numeric = self.numeric_columns();
        if !numeric.contains(&true) {
            numeric.fill(true);
        }
        let header = match options.header {
            Some(false) => None,
            known if self.is_wordy && !self.records.iter().any(|record| record.lists_fields) => {
                self.header_of_words(text, known.is_some())
            }
            known => self.header(text, &numeric, known.is_some()),
        };
        let is_title = |record: &Record| {
            record.is_comment
                || record.contents.contains(&Content::Text)
                    && (record.len() != self.width
                        || record.numbers() == 0 && 2 * record.filled() <= self.width)
        };
        let first = header
            .unwrap_or_else(|| self.records.iter().take_while(|record| is_title(record)).count());
        let has_numbers = self.records.iter().skip(first + 2).any(|record| record.numbers() > 0);
        let below = self.records.get(first + 1).filter(|below| has_numbers && !below.is_comment);
        let has_units =
            header.is_some() && below.is_some_and(|record| record.gives_units(&numeric));
        let first_row = first + usize::from(header.is_some()) + usize::from(has_units);
        if first_row == self.records.len() {
            return Err(ReadFault::NoRows);
        }
        if options.delimiter.is_none()
            && options.decimal.is_none()
            && self.is_split_number()
            && self.records[..first_row].last().is_some_and(|above| !above.is_comment)
        {
            let Record { start, end, .. } = self.records[first_row];
            return Err(ReadFault::AmbiguousComma { row: lossy(&text[start..end]) });
        }

        let has_row_names = self.has_row_names();
        let mut rows = self.records.split_off(first_row);
        if rows.iter().any(|row| !row.is_comment) {
            rows.retain(|row| !row.is_comment);
        }
        let header = header.map(|index| &self.records[index]);
        let mut width = self.width;
        let ends_in_separator =
            |row: &Record| row.len() < width || row.cells.bytes(width - 1).is_empty();
        if width > 1 && header.into_iter().chain(&rows).all(ends_in_separator) {
            width -= 1;
        }
        let names = header.map(|header| {
            let mut names: Vec<_> = header.cells.iter().map(lossy).collect();
            if names.len() + 1 == width && has_row_names {
                // R gives its row names no place in the header.
                names.insert(0, String::new());
            }
            width = width
                .max(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
            names.resize(width, String::new());
            names
        });
        if width > MAX_COLUMNS {
            return Err(ReadFault::TooManyColumns);
        }

        let data_offset = header.map_or(rows[0].start, |_| self.records[first_row - 1].end + 1);

        Ok(Head {
            delimiter: self.delimiter,
            names,
            has_units,
            is_numbered: options.header.is_none()
                && header.is_some_and(|header| !header.contents.contains(&Content::Text)),
            width,
            title_lines: if first > 0 {
                lines_in(&text[..header.unwrap_or(&rows[0]).start])
            } else {
                0
            },
            data_offset: data_offset as u64,
            lines_before_data: lines_in(&text[..data_offset]),
            row_bytes: rows.iter().map(|row| row.end + 1 - row.start).sum::<usize>() / rows.len(),
            rows: rows.into_iter().map(|row| row.cells).collect(),
        })
    }
}

impl Record {
    /// Whether the numbers are rising years, or many that rise in equal steps.
    fn is_axis(&self) -> bool {
        let number = |content: &Content| match *content {
            Content::Number(number) => Some(number),
            _ => None,
        };
        let numbers = Vec::from_iter(self.contents.iter().filter_map(number));
        let is_year = |number: &f64| (1900.0..=2100.0).contains(number) && number.fract() == 0.0;
        let is_even = |three: &[f64]| {
            (three[0] + three[2] - 2.0 * three[1]).abs() < 1e-6 * (three[1] - three[0])
        };
        numbers.is_sorted_by(|a, b| a < b)
            && (numbers.len() >= 3 && numbers.iter().all(is_year)
                || numbers.len() >= 6 && numbers.windows(3).all(is_even))
    }

    /// Whether units, and no numbers, stand above the numeric columns. A row of `NA` or `error` is data.
    fn gives_units(&self, numeric: &[bool]) -> bool {
        let (mut units, mut others) = (0, 0);
        for ((cell, content), _) in
            self.cells.iter().zip(&self.contents).zip(numeric).filter(|(_, numeric)| **numeric)
        {
            match (cell, content) {
                (b"" | b"-", _) => {}
                (_, Content::Text) if is_unit(cell) => units += 1,
                _ => others += 1,
            }
        }
        self.numbers() == 0 && units > 0 && units >= others
    }

    /// Whether text stands above the numeric columns. Beside numbers that could not be names, a
    /// little text is only a bad cell.
    fn names_columns(&self, numeric: &[bool], width: usize) -> bool {
        let unnamed = usize::from(self.len() + 1 == width && !numeric[0]);
        let above = self.contents.iter().zip(&numeric[unnamed..]);
        let words =
            above.filter(|&(content, &numeric)| numeric && *content == Content::Text).count();
        let could_be_names = || {
            self.integers().count() == self.numbers()
                && self.integers().is_sorted_by(|a, b| a < b)
                && (self.contents[0] == Content::Text || self.integers().next() == Some(0))
        };
        words > self.numbers() || words > 0 && could_be_names()
    }
}

/// Whether a cell reads as part of a sentence, and not as a name.
fn is_phrase(cell: &[u8]) -> bool {
    cell.split(|&byte| byte == b' ').count() > 3
        || cell.ends_with(b":")
        || memchr::memmem::find(cell, b": ").is_some()
}

fn is_unit(cell: &[u8]) -> bool {
    const WORDS: &str =
        "unit units count percent days hours minutes seconds years meters metres degrees degc mbar";
    let text = lossy(cell).to_lowercase();
    let is_symbol = |c: char| "/%°²³µ^".contains(c);
    matches!(cell, [b'(', .., b')'] | [b'[', .., b']'])
        || text.chars().count() <= 3 && !["err", "bad", "x", "tbd", "nil", "nd"].contains(&&*text)
        || text.len() <= 12 && text.contains(is_symbol)
        || WORDS.split(' ').any(|word| word == text)
}
