//! Which cells stand for no value.

use isogrove_data::Kind;

use super::DecimalMark;
use super::cell::{Content, trim};
use super::date::Date;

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
    const WORDS: [&str; 8] = ["-", "--", ".", "na", "nan", "nat", "none", "missing"];
    is_gap_among_words(cell) || WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell is a gap in a category, where `None`, `-`, `Na` and `Nan` may well be levels.
pub(super) fn is_gap_among_words(cell: &[u8]) -> bool {
    const WORDS: [&str; 13] = [
        "n/a", "n.a.", "<na>", "\\n", "-nan", "null", "#n/a", "#div/0!", "#value!", "#num!",
        "#ref!", "#name?", "#null!",
    ];
    matches!(cell, b"" | b"?" | b"NA" | b"na" | b"NaN" | b"nan" | b"NAN" | b"NaT")
        || WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}
