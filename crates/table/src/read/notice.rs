//! What the user should hear about a table that could be read.

use std::fmt;

use crate::error::NOT_UTF8;
use crate::text::{excerpt, listed};
use crate::{Column, DateOrder, Kind};

/// How many problems are kept with their place.
pub(super) const PROBLEMS_SHOWN: usize = 5;

/// Something that was assumed, skipped or unusable. Displays as one line, safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// This many lines above the table were skipped.
    TitleLines(u64),
    /// No header was found.
    NoHeader,
    /// A first row such as `0,1,2` was taken as the header.
    NumberedHeader,
    /// Numbers were found to have decimal commas.
    DecimalComma,
    /// One of the first problems.
    Problem(Problem),
    /// Some rows cannot be used.
    UnusableRows {
        /// How many.
        unusable: u64,
        /// Out of how many.
        rows: u64,
        /// The features to blame with their counts of bad cells, worst first.
        columns: Vec<(Column, u64)>,
    },
    /// One feature has no number in most rows.
    CostlyColumn(Column),
    /// This many rows at the end held nothing but separators, and have no `PointID`.
    SeparatorRows(u64),
    /// This many comment lines among the rows were skipped.
    CommentLines(u64),
    /// Of several sheets, this one was read.
    Sheet(String),
    /// No date of this column settles its order, but their sequence makes this one far likelier.
    LikelyDateOrder(Column, DateOrder),
    /// The last row, on this line, starts with a word such as `Total`, but sums nothing.
    TotalsRow(u64),
    /// The last row, on this line, holds totals or a remark, and was skipped.
    Footer(u64),
    /// A row of units below the header was skipped.
    UnitsRow,
    /// Some text is in a legacy encoding that was not named.
    NotUtf8,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: &u64| if *count == 1 { "" } else { "s" };
        match self {
            Self::TitleLines(count) => {
                write!(f, "skipped {count} line{} above the table", plural(count))
            }
            Self::NoHeader => f.write_str("no header found: the first row is data"),
            Self::NumberedHeader => {
                f.write_str("the first row numbers the columns, so it is the header")
            }
            Self::DecimalComma => f.write_str("numbers have decimal commas"),
            Self::Problem(problem) => problem.fmt(f),
            Self::UnusableRows { unusable, rows, columns } => {
                write!(f, "{unusable} of {rows} row{} cannot be used", plural(rows))?;
                let counts: Vec<_> =
                    columns.iter().map(|(column, count)| format!("{count} in {column}")).collect();
                let lack = if columns.iter().all(|(column, _)| column.kind == Kind::Number) {
                    "number"
                } else {
                    "value"
                };
                if counts.is_empty() {
                    Ok(())
                } else {
                    write!(f, "; cells without a {lack}: {}", listed(&counts))
                }
            }
            Self::CostlyColumn(column) => {
                write!(f, "{} has no number in most rows", column.described())
            }
            Self::SeparatorRows(count) => {
                write!(f, "skipped {count} row{} of empty cells at the end", plural(count))
            }
            Self::CommentLines(count) => write!(f, "skipped {count} comment line{}", plural(count)),
            Self::Sheet(name) => write!(f, "read the sheet {}", excerpt(name)),
            Self::LikelyDateOrder(column, order) => {
                let first = if *order == DateOrder::DayFirst { "day" } else { "month" };
                let column = column.described();
                write!(
                    f,
                    "took the {first} to come first in {column}, since its dates then follow one another"
                )
            }
            Self::TotalsRow(line) => {
                write!(
                    f,
                    "line {line} is named like a row of totals but sums no column, so it counts as data"
                )
            }
            Self::Footer(line) => write!(f, "skipped line {line}, which holds totals or a remark"),
            Self::NotUtf8 => f.write_str(NOT_UTF8),
            Self::UnitsRow => f.write_str("skipped a row of units below the header"),
        }
    }
}

/// A place that makes a row incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The row.
    pub place: Place,
    /// What is wrong there.
    pub flaw: Flaw,
}

/// Where a row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The line on which it starts, counting from one.
    Line(u64),
    /// Its `PointID`, in a file without lines.
    Row(u64),
}

impl Place {
    fn after(self, first: u64) -> Self {
        match self {
            Self::Line(line) => Self::Line(first + line),
            Self::Row(row) => Self::Row(first + row),
        }
    }
}

/// What makes a row incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Flaw {
    /// A feature's cell holds `text`, which is a gap, an infinity, or nothing of the column's kind.
    NoValue { column: Column, text: String },
    /// The row has `found` cells in a table of `expected` columns.
    CellCount { found: usize, expected: usize },
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Line(line) => write!(f, "line {line}")?,
            Place::Row(row) => write!(f, "PointID {row}")?,
        }
        match &self.flaw {
            Flaw::NoValue { column, text } if text.is_empty() => {
                write!(f, ", {}: the cell is empty", column.described())
            }
            Flaw::NoValue { column, text } => {
                let fault = match column.kind {
                    Kind::Category => "is a gap",
                    Kind::Boolean => "is neither true nor false",
                    Kind::Date => "is not a date",
                    _ if column.notation.is_time_of_day => "is not a time",
                    _ => "is not a number",
                };
                write!(f, ", {}: {} {fault}", column.described(), excerpt(text))
            }
            Flaw::CellCount { found, expected } => {
                write!(f, ": expected {expected} cells, found {found}")
            }
        }
    }
}

/// What was wrong with the rows read so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problems {
    /// The number of incomplete rows.
    pub rows: u64,
    /// The first few problems, in the file's order.
    pub first: Vec<Problem>,
    /// The first cell that holds nothing of its column's kind.
    pub first_invalid: Option<Problem>,
    /// For each feature, how many of its cells are gaps or infinite.
    pub gaps: Vec<u64>,
    /// For each feature, how many of its cells are [`INVALID`](isogrove_data::INVALID).
    pub invalid: Vec<u64>,
    pub(super) separator_rows: u64,
    pub(super) comment_lines: u64,
    /// The last row so far, if it may be a footer.
    pub(super) totals_line: Option<u64>,
    pub(super) footer_line: Option<u64>,
}

impl Problems {
    pub(super) fn reset(&mut self, features: usize) {
        let [gaps, invalid] = [&mut self.gaps, &mut self.invalid].map(|counts| {
            counts.clear();
            counts.resize(features, 0);
            std::mem::take(counts)
        });
        *self = Self { gaps, invalid, ..Self::default() };
    }

    /// Adds the problems of the rows that follow, whose places count from `first_place`.
    pub(super) fn absorb(&mut self, later: &mut Self, first_place: u64) {
        self.comment_lines += later.comment_lines;
        if later.rows > 0 {
            self.rows += later.rows;
            let placed =
                |problem: Problem| Problem { place: problem.place.after(first_place), ..problem };
            let shown = later.first.drain(..).take(PROBLEMS_SHOWN - self.first.len());
            self.first.extend(shown.map(placed));
            self.first_invalid =
                self.first_invalid.take().or(later.first_invalid.take().map(placed));
            for (sums, counts) in
                [(&mut self.gaps, &later.gaps), (&mut self.invalid, &later.invalid)]
            {
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
        }
    }

    pub(super) fn notices(&self, features: &[Column], rows: u64) -> Vec<Notice> {
        let mut notices: Vec<_> = self.first.iter().cloned().map(Notice::Problem).collect();
        if self.rows > 0 {
            let counts = self.gaps.iter().zip(&self.invalid).map(|(gaps, invalid)| gaps + invalid);
            let counts = features.iter().zip(counts).filter(|&(_, count)| count > 0);
            let mut columns: Vec<_> =
                counts.map(|(column, count)| (column.clone(), count)).collect();
            columns.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            let costly = columns.first().filter(|(_, count)| 2 * count > rows);
            let costly = costly.map(|(column, _)| Notice::CostlyColumn(column.clone()));
            notices.push(Notice::UnusableRows { unusable: self.rows, rows, columns });
            notices.extend(costly);
        }
        notices.extend(
            (self.separator_rows > 0).then_some(Notice::SeparatorRows(self.separator_rows)),
        );
        notices
            .extend((self.comment_lines > 0).then_some(Notice::CommentLines(self.comment_lines)));
        notices.extend(self.totals_line.map(Notice::TotalsRow));
        notices.extend(self.footer_line.map(Notice::Footer));
        notices
    }
}
