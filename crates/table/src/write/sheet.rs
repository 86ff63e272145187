//! Cells that know their type, as a workbook has them.

use super::cell::push_fixed;
use super::field::Field;
use crate::{Column, Kind, Table};

/// A spreadsheet keeps no more digits of a number.
const MOST_DIGITS: usize = 15;
/// Spreadsheets agree on the dates from March 1900 to the year 9999.
const DATES: std::ops::Range<f64> = -2_203_891_200.0..253_402_300_800.0;

/// One cell of a row that is written by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// What it holds.
    pub value: Value,
    /// Whether a workbook colours it.
    pub is_marked: bool,
}

/// What a [`Cell`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A number, and the digits to show after the point unless that is all of them. NaN is empty.
    Number(f64, Option<u8>),
    /// Seconds since 1970, and how they were typed.
    Date(f64, String),
    /// Anything else.
    Text(Vec<u8>),
}

impl Cell {
    /// The cell of `field` in `row`.
    pub fn of_field(field: &Field, row: usize) -> Self {
        let value = match *field {
            Field::RowId { offset } => Value::Number((offset + row as u64) as f64, None),
            Field::Number { values, decimals } => Value::Number(values[row], Some(decimals)),
            Field::Flag(rows) => Value::Number(rows.place(row).is_some().into(), None),
            Field::Text(_) | Field::Word(_) | Field::Sparse(..) => {
                let mut text = Vec::new();
                field.push(&mut text, row);
                Value::Text(text)
            }
        };
        Self { value, is_marked: false }
    }

    /// Every cell of a row of `table`, in the order of its file. The features that `is_marked` picks
    /// are marked. A cell is a number or a date only if that loses nothing of what was typed.
    pub fn of_row(table: &Table, row: usize, is_marked: impl Fn(usize) -> bool) -> Vec<Self> {
        let (layout, matrix) = (table.layout(), table.matrix());
        let mut features = vec![None; layout.width];
        for (feature, column) in layout.features.iter().enumerate() {
            features[column.position] = Some(feature);
        }
        let cell = |(text, feature): (String, Option<usize>)| Self {
            value: match feature {
                Some(feature) => {
                    of_feature(text, &layout.features[feature], matrix[(row, feature)])
                }
                None => of_text(text),
            },
            is_marked: feature.is_some_and(&is_marked),
        };
        table.cells(row).into_iter().zip(features).map(cell).collect()
    }

    /// Appends the cell as a table of text would show it, before any quoting.
    pub fn push(&self, text: &mut Vec<u8>) {
        match &self.value {
            Value::Number(number, Some(decimals)) => push_fixed(text, *number, *decimals),
            Value::Number(number, None) if number.is_nan() => {}
            Value::Number(number, None) => text.extend(number.to_string().bytes()),
            Value::Date(_, own) => text.extend(own.bytes()),
            Value::Text(own) => text.extend(own),
        }
    }
}

fn of_feature(text: String, column: &Column, value: f64) -> Value {
    match column.kind {
        Kind::Number if value.is_nan() => of_text(text),
        Kind::Number if value.is_finite() && !column.notation.is_time_of_day && !is_code(&text) => {
            Value::Number(value, None)
        }
        Kind::Date if DATES.contains(&value) && !has_zone(&text) => Value::Date(value, text),
        _ => Value::Text(text.into()),
    }
}

/// Of a column whose kind is not known, only plain decimals are numbers: `1E5` and `+4930` may be IDs.
fn of_text(text: String) -> Value {
    let digits = text.strip_prefix('-').unwrap_or(&text);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_plain = digits.splitn(2, '.').all(is_digits) && !is_code(&text);
    match text.parse() {
        Ok(number) if is_plain => Value::Number(number, None),
        _ => Value::Text(text.into()),
    }
}

/// Whether it starts with a zero that a number would lose, or has more whole digits than one keeps.
fn is_code(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
        || text.trim_start_matches('-').bytes().take_while(u8::is_ascii_digit).count() > MOST_DIGITS
}

/// A workbook's dates have no time zone.
fn has_zone(date: &str) -> bool {
    date.split_once(':').is_some_and(|(_, time)| time.contains(['+', '-', 'Z', 'z', 'U', 'G']))
}
