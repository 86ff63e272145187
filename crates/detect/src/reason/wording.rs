//! Puts an odd cell, and what is usual, into words.

use chrono::DateTime;
use isogrove_data::{Block, Column, Kind, Schema, is_invalid, printable};
use ndarray::ArrayView1;

use super::OddValue;
use crate::calendar::{DAY, Part};
use crate::oddity::{OddCell, Oddity};
use crate::profile::{ColumnProfile, to_step};

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// Of a longer text, only the start is quoted.
const QUOTED_CHARACTERS: usize = 40;
/// A sentence names no more than this many of the features that predict a value.
const NAMED_FEATURES: usize = 2;

/// One row, with all that is needed to speak of it.
pub(super) struct RowText<'a, 'b> {
    pub(super) block: &'a Block<'b>,
    pub(super) row: usize,
    pub(super) cells: ArrayView1<'a, f64>,
    pub(super) schema: &'a Schema,
    pub(super) profiles: &'a [ColumnProfile],
}

impl RowText<'_, '_> {
    pub(super) fn odd_value(&self, cell: &OddCell) -> OddValue {
        let feature = cell.feature;
        let (column, profile, value) =
            (&self.schema.features[feature], &self.profiles[feature], self.cells[feature]);
        let usual = || show_range(column, profile.usual);
        let [more, less] =
            if column.kind == Kind::Date { ["after", "before"] } else { ["above", "below"] };
        let far = |distance: f64| {
            if distance > (profile.usual[1] - profile.usual[0]) / 2.0 { "far " } else { "" }
        };
        let occurs = |count: &Option<u32>| match count {
            None => "is rare".to_owned(),
            Some(0) => "is new".to_owned(),
            Some(1) => "occurs once".to_owned(),
            Some(count) => format!("occurs {count} times"),
        };
        let (kind, predicate) = match &cell.oddity {
            Oddity::High => (
                "too high",
                format!("is {}{more} the usual {}", far(value - profile.usual[1]), usual()),
            ),
            Oddity::Low | Oddity::Tiny => {
                let far = if cell.oddity == Oddity::Tiny {
                    "far "
                } else {
                    far(profile.usual[0] - value)
                };
                ("too low", format!("is {far}{less} the usual {}", usual()))
            }
            Oddity::Sign => {
                let sign = if value < 0.0 { "negative" } else { "positive" };
                ("wrong sign", format!("is {sign}; the usual is {}", usual()))
            }
            Oddity::Placeholder => {
                ("placeholder", format!("looks like a placeholder; the usual is {}", usual()))
            }
            Oddity::Fraction => {
                ("not whole", format!("is not whole, unlike the usual {}", usual()))
            }
            Oddity::Gap => ("empty", "is empty; it is nearly always filled".to_owned()),
            Oddity::Invalid => {
                let kind = match column.kind {
                    Kind::Date => "a date",
                    Kind::Boolean => "true or false",
                    _ => "a number",
                };
                ("wrong type", format!("is not {kind}; the usual is {}", usual()))
            }
            Oddity::Rare(Part::Whole, count) => match profile.levels.first() {
                Some(level) => {
                    ("rare value", format!("{}; {} is common", occurs(count), quoted(&level.name)))
                }
                None if column.kind == Kind::Category => ("rare value", occurs(count)),
                None => ("rare value", format!("{}; the usual is {}", occurs(count), usual())),
            },
            Oddity::Rare(part, _) => {
                ("rare time", format!("is {}, which is rare", time(*part, value)))
            }
            Oddity::Misspelt(count, near) => {
                let near = quoted(profile.level_name(*near).unwrap_or_default());
                ("misspelt", format!("{}; {near} is common", occurs(count)))
            }
            Oddity::Mismatch { given, expected } => {
                ("mismatch", self.mismatch(feature, given, *expected))
            }
            Oddity::Order { other, is_above } => {
                let side = if *is_above { more } else { less };
                (
                    "out of order",
                    format!("is {side} {}, which it almost never is", self.named(*other)),
                )
            }
            Oddity::Combination(other) => {
                let beside = other
                    .map_or(String::new(), |other| format!(" together with {}", self.named(other)));
                let usual = match profile.levels.first() {
                    Some(level) if level.id != value => {
                        format!("; {} is common", quoted(&level.name))
                    }
                    None if column.kind == Kind::Number => format!(
                        "; about {} is usual",
                        show_value(
                            column,
                            to_step(
                                profile.median,
                                (profile.usual[1] - profile.usual[0]) / 2.0,
                                f64::round
                            )
                        )
                    ),
                    _ => String::new(),
                };
                ("odd combination", format!("is unusual{beside}{usual}"))
            }
        };
        let subject =
            if cell.oddity == Oddity::Gap { column.to_string() } else { self.named(feature) };
        OddValue { feature, kind, sentence: format!("{subject} {predicate}") }
    }

    fn mismatch(&self, feature: usize, given: &[(usize, Part)], expected: f64) -> String {
        let (column, value) = (&self.schema.features[feature], self.cells[feature]);
        let context = |&(other, part): &(usize, Part)| match part {
            Part::Whole => self.named(other),
            part => format!("{} {}", self.schema.features[other], time(part, self.cells[other])),
        };
        let context = Vec::from_iter(given.iter().take(NAMED_FEATURES).map(context)).join(" and ");
        let (verb, usual) = match (column.kind, value > expected) {
            (Kind::Category, _) => {
                ("does not go with", self.profiles[feature].level_name(expected).map(quoted))
            }
            (Kind::Boolean, _) => ("does not go with", Some(show_value(column, expected))),
            (Kind::Date, is_late) => {
                let near = if (value - expected).abs() > 3.0 * DAY {
                    (expected / DAY).floor() * DAY
                } else {
                    expected
                };
                (
                    if is_late { "is late for" } else { "is early for" },
                    Some(format!("about {}", show_value(column, near))),
                )
            }
            (_, is_high) => {
                let size = (value - expected).abs();
                let near =
                    to_step(expected, size.min(expected.abs()).max(size / 100.0), f64::round);
                (
                    if is_high { "is high for" } else { "is low for" },
                    Some(format!("about {}", show_value(column, near))),
                )
            }
        };
        format!(
            "{verb} {context}{}",
            usual.map_or(String::new(), |usual| format!(", where {usual} is usual"))
        )
    }

    /// A column's name, and this row's value in it as it was typed.
    fn named(&self, feature: usize) -> String {
        let (column, value) = (&self.schema.features[feature], self.cells[feature]);
        let shown = match self.block.cell_text(self.row, feature) {
            Some(text) if is_invalid(value) => quoted(text.as_bytes()),
            _ if value.is_nan() => "(empty)".to_owned(),
            _ if column.kind == Kind::Category => {
                quoted(self.block.level_text(value).unwrap_or_default())
            }
            Some(text) => printable(&text).into_owned(),
            None => show_value(column, value),
        };
        format!("{column} {shown}")
    }
}

fn time(part: Part, date: f64) -> String {
    let (day, hour) = (WEEKDAYS[Part::Weekday.of(date) as usize % 7], Part::Hour.of(date));
    match part {
        Part::Weekday => format!("on a {day}"),
        Part::Hour => format!("in the hour from {hour:02}:00"),
        _ => format!("on a {day} in the hour from {hour:02}:00"),
    }
}

/// Users' text in single quotes, short, and safe for a terminal.
pub(crate) fn quoted(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("'{}...'", printable(&text[..end])),
        None => format!("'{}'", printable(&text)),
    }
}

/// A value of any kind but a category.
pub(crate) fn show_value(column: &Column, value: f64) -> String {
    let date = DateTime::from_timestamp(value as i64, 0).filter(|_| column.kind == Kind::Date);
    match date {
        Some(date) if value % DAY == 0.0 => date.format("%Y-%m-%d").to_string(),
        Some(date) => date.format("%Y-%m-%d %H:%M").to_string(),
        None if column.kind == Kind::Boolean => (value != 0.0).to_string(),
        None if column.notation.is_time_of_day && (0.0..100.0).contains(&value) => {
            let minutes = (value * 60.0).round() as u32;
            format!("{:02}:{:02}", minutes / 60, minutes % 60)
        }
        None if value != 0.0 && !(1e-6..1e15).contains(&value.abs()) => format!("{value:e}"),
        None => value.to_string(),
    }
}

pub(crate) fn show_range(column: &Column, [low, high]: [f64; 2]) -> String {
    let is_long = column.kind == Kind::Date && high - low > 3.0 * DAY;
    // An end that many rows share is kept exactly, and converted units give it a tail of digits.
    let has_tail = |value: f64| value.fract() != 0.0 && value.to_string().len() > 6;
    let scale = libm::exp10((2.0 - libm::log10(high - low).floor()).max(0.0));
    let show = |value: f64| {
        let shown = match column.kind {
            Kind::Number if has_tail(value) && scale < 1e9 => (value * scale).round() / scale,
            _ if is_long => (value / DAY).floor() * DAY,
            _ => value,
        };
        show_value(column, shown)
    };
    match (low == high, column.kind) {
        (true, _) => show(low),
        (_, Kind::Boolean) => "true or false".to_owned(),
        _ => format!("{} to {}", show(low), show(high)),
    }
}
