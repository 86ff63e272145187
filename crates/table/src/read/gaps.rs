//! Which cells stand for no value.

use isogrove_data::{Column, Kind};

use super::DecimalMark;
use super::cell::{Content, trim};
use super::date::Date;

/// Gaps in any column, in just this case.
const EXACT: [&str; 8] = ["", "?", "NA", "na", "NaN", "nan", "NAN", "NaT"];
/// Gaps in any column, in any case.
const ANY_CASE: [&str; 13] = [
    "n/a", "n.a.", "<na>", "\\n", "-nan", "null", "#n/a", "#div/0!", "#value!", "#num!", "#ref!",
    "#name?", "#null!",
];
/// Gaps in any case, but not in a category, where `None`, `-`, `Na` and `Nan` may well be levels.
const AMONG_NUMBERS: [&str; 8] = ["-", "--", ".", "na", "nan", "nat", "none", "missing"];

/// All that is a gap in one column, for another program that is to read it as this crate does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GapSpellings {
    /// Cells, without their padding, that are gaps in just this case.
    pub exact: Vec<&'static str>,
    /// In lower case, those that are gaps whatever the case of their ASCII letters.
    pub any_case: Vec<String>,
    /// The numbers or dates that are gaps, however they are written.
    pub values: Vec<f64>,
}

impl GapSpellings {
    /// For a column of a saved model.
    pub fn of(column: &Column) -> Self {
        let (notation, is_text) = (&column.notation, column.kind == Kind::Category);
        let usual = ANY_CASE.iter().chain(AMONG_NUMBERS.iter().filter(|_| !is_text));
        let added = notation.missing_values.iter().map(|text| trim(text.as_bytes()));
        let any_case = usual.map(|word| word.as_bytes()).chain(added);
        Self {
            exact: EXACT
                .into_iter()
                .filter(|&word| !(notation.na_is_level && word == "NA"))
                .collect(),
            any_case: any_case
                .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
                .collect(),
            values: Gaps::new(notation.missing_values.iter()).values(column.kind).to_vec(),
        }
    }
}

/// The spellings of a gap that the user added.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Gaps {
    pub texts: Vec<String>,
    numbers: Vec<f64>,
    dates: Vec<f64>,
}

impl Gaps {
    pub fn new<'a>(spellings: impl Iterator<Item = &'a String>) -> Self {
        let mut gaps = Self::default();
        for text in spellings {
            if gaps.texts.contains(text) {
                continue;
            }
            let cell = trim(text.as_bytes());
            if let Content::Number(number) = Content::of(cell, None) {
                // A typed file may hold the number in single precision.
                let single = f64::from(number as f32);
                gaps.numbers.push(number);
                gaps.numbers.extend((single != number).then_some(single));
            }
            let date = Date::parse(cell).filter(|date| !date.is_ambiguous());
            gaps.dates.extend(date.and_then(|date| date.seconds(None)));
            gaps.texts.push(text.clone());
        }
        gaps
    }

    /// The values that are gaps in a column of `kind`.
    pub fn values(&self, kind: Kind) -> &[f64] {
        match kind {
            Kind::Number => &self.numbers,
            Kind::Date => &self.dates,
            _ => &[],
        }
    }

    pub fn spell(&self, cell: &[u8], mark: Option<DecimalMark>) -> bool {
        self.texts.iter().any(|text| trim(text.as_bytes()).eq_ignore_ascii_case(cell))
            || !self.numbers.is_empty()
                && matches!(Content::of(cell, mark), Content::Number(number) if self.numbers.contains(&number))
    }
}

/// Whether a cell is a gap among numbers, booleans or dates.
pub(super) fn is_gap(cell: &[u8]) -> bool {
    is_gap_among_words(cell)
        || AMONG_NUMBERS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell is a gap in a category.
pub(super) fn is_gap_among_words(cell: &[u8]) -> bool {
    EXACT.iter().any(|word| cell == word.as_bytes())
        || ANY_CASE.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}
