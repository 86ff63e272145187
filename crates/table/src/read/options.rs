//! What the caller may say about a table. Whatever is left unsaid is detected.

use std::str::FromStr;

use encoding_rs::Encoding;

use crate::{Column, DateOrder};

/// How to read a table.
///
/// A column list holds zero-based indices, inclusive ranges (`0-9`) and header names. Each string
/// may hold several, separated by commas.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The columns of the matrix.
    pub features: Features,
    /// Columns to leave out of the features.
    pub ignore: Vec<String>,
    /// Columns to keep as text. They may be features too. `all` is every column, unless one has
    /// that name.
    pub keep: Vec<String>,
    /// Keep every column as text, whatever `keep` says.
    pub keep_all: bool,
    /// Let [`Table::cells`](crate::Table::cells) give the columns that are not features, also where
    /// the input is not text.
    pub recall_rows: bool,
    /// Other spellings of a gap, compared as text and as numbers or dates.
    pub missing_values: Vec<String>,
    /// How to read a date such as `03/04/2024`.
    pub date_order: Option<DateOrder>,
    /// The column of ground truth; `-1` means none.
    pub label: Option<String>,
    /// The column that names each row's category; `-1` means none.
    pub category: Option<String>,
    /// A model's category column, to be found as its features are if `category` is not given.
    pub saved_category: Option<Column>,
    /// A workbook's sheet, by its name or its zero-based index.
    pub sheet: Option<String>,
    /// Rows of empty cells that end a text are what spreadsheets leave, and are skipped. With this
    /// they are rows if they outnumber the others, as in a batch whose source has failed.
    pub count_empty_end: bool,
    /// Whether the table has a header.
    pub header: Option<bool>,
    /// What separates cells.
    pub delimiter: Option<Delimiter>,
    /// What separates a number from its fraction.
    pub decimal: Option<DecimalMark>,
    /// The encoding of a text that is not UTF-8 and has no byte-order mark.
    pub encoding: Option<&'static Encoding>,
    /// The label that marks an anomaly, where it is not `1`, `true` or `anomaly`.
    pub anomaly_label: Option<String>,
}

/// Which columns form the matrix.
#[derive(Clone, Debug, Default)]
pub enum Features {
    /// Every column of numbers, booleans, dates or categories, but for counters, IDs, free text and
    /// labels.
    #[default]
    Detected,
    /// Every numeric column but the label, the category, an unnamed index, and `label` or `id`.
    Numeric,
    /// A column list, in its order, each column with the kind that its cells show.
    Listed(Vec<String>),
    /// A model's columns, in its order: by name, or by position if either side has no header.
    /// Each is read as the kind that it has.
    Saved(Vec<Column>),
}

/// What separates cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(super) u8);

impl Delimiter {
    /// `,`
    pub const COMMA: Self = Self(b',');
    /// `;`
    pub const SEMICOLON: Self = Self(b';');
    /// One tab.
    pub const TAB: Self = Self(b'\t');
    /// `|`
    pub const PIPE: Self = Self(b'|');
    /// Any run of spaces and tabs.
    pub const SPACES: Self = Self(b' ');
}

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_bytes() {
            b"comma" => Ok(Self::COMMA),
            b"semicolon" => Ok(Self::SEMICOLON),
            b"tab" | b"\t" | b"\\t" => Ok(Self::TAB),
            b"pipe" => Ok(Self::PIPE),
            b"space" | b"spaces" | b" " => Ok(Self::SPACES),
            &[byte] if byte.is_ascii_punctuation() && !b"\".+-".contains(&byte) => Ok(Self(byte)),
            _ => Err("give comma, semicolon, tab, pipe, space or one punctuation mark"),
        }
    }
}

/// What separates a number from its fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "." | "point" | "dot" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("give point or comma"),
        }
    }
}
