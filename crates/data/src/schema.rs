//! What the columns of a dataset are called, and what they hold.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{excerpt, printable};

/// What a column holds, and so what its numbers in a [`Block`](crate::Block) stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Themselves.
    #[default]
    Number,
    /// Places among the block's [`levels`](crate::Block::levels).
    Category,
    /// 0 is false, and 1 is true.
    Boolean,
    /// Seconds from the start of 1970, on the clock that the table uses.
    Date,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How to read a date such as `03/04/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// The third of April.
    DayFirst,
    /// The fourth of March.
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "dmy" | "day" | "dayfirst" => Ok(Self::DayFirst),
            "mdy" | "month" | "monthfirst" => Ok(Self::MonthFirst),
            _ => Err("give dmy or mdy"),
        }
    }
}

/// How a column's cells are written. A model remembers it, so that later tables are read alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Notation {
    /// The order of day and month, if a cell or the user has told it.
    pub date_order: Option<DateOrder>,
    /// Whether the numbers are hours, written as `13:30`.
    pub is_time_of_day: bool,
    /// Whether `NA` is a level, such as North America, and no gap.
    pub na_is_level: bool,
    /// The user's own spellings of a gap.
    pub missing_values: Vec<String>,
}

impl Notation {
    fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// A column of a table. Displays as its name, or else as `column 3`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// Its zero-based place in the table.
    pub position: usize,
    /// What the header calls it.
    pub name: Option<String>,
    /// What it holds.
    #[serde(default, rename = "type")]
    pub kind: Kind,
    /// How its cells are written.
    #[serde(default, skip_serializing_if = "Notation::is_plain")]
    pub notation: Notation,
}

impl Column {
    /// A column of numbers.
    pub fn new(position: usize, name: Option<String>) -> Self {
        Self { position, name, kind: Kind::Number, notation: Notation::default() }
    }

    /// The same column, holding `kind`.
    #[must_use]
    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// For a message: `column "depth"`, or `column 3`.
    pub fn described(&self) -> String {
        match &self.name {
            Some(name) => format!("column {}", excerpt(name)),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(&printable(name)),
            None => write!(f, "column {}", self.position),
        }
    }
}

/// The columns that a detector is given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// In the order of a block's values.
    pub features: Vec<Column>,
    /// The column that divides the rows into groups, each of which gets a detector of its own.
    pub category: Option<Column>,
}

impl Schema {
    /// Of these features, and of rows that are all in one group unless there is a `category`.
    pub fn new(features: Vec<Column>, category: Option<Column>) -> Self {
        Self { features, category }
    }

    /// For a bare matrix of numbers.
    pub fn unnamed(features: usize) -> Self {
        Self::new((0..features).map(|position| Column::new(position, None)).collect(), None)
    }
}
