//! One cell of a typed file, and its forms as a number and as text.

use std::io::Write;

use chrono::{DateTime, NaiveTime};

use isogrove_data::{Column, Kind};

use super::period::Period;
use crate::TextColumn;
use crate::read::cell::trim;

const NANOS: i128 = 1_000_000_000;
const SAMPLED_BYTES: usize = 512;

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Native {
    Number,
    Single,
    /// With its digits after the point.
    Decimal(u8),
    Boolean,
    Date,
    Timestamp {
        is_utc: bool,
    },
    Time,
    Text,
    Lists,
}

impl Native {
    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::Single | Self::Decimal(_))
    }

    /// Whether its values are those of `column` as they are, and need not pass through text.
    pub(super) fn suits(self, column: &Column) -> bool {
        match column.kind {
            Kind::Number if column.notation.is_time_of_day => self == Self::Time,
            Kind::Number => self.is_number(),
            Kind::Boolean => self == Self::Boolean,
            Kind::Date => matches!(self, Self::Date | Self::Timestamp { .. }),
            _ => false,
        }
    }

    /// The text of the cell that gave `number`.
    pub(super) fn spell(self, number: f64) -> String {
        let nanos = |seconds: f64| (seconds * 1e6).round() as i128 * 1000;
        let value = match self {
            _ if number.is_nan() => Value::Missing,
            Self::Single => return (number as f32).to_string(),
            Self::Decimal(scale) => return format!("{number:.*}", scale.into()),
            Self::Boolean => Value::Boolean(number != 0.0),
            Self::Date => Value::Date((number / 86_400.0) as i64),
            Self::Timestamp { is_utc } => Value::Timestamp { nanos: nanos(number), is_utc },
            Self::Time => Value::Time(nanos(number * 3600.0)),
            Self::Number | Self::Text | Self::Lists => return number.to_string(),
        };
        crate::text::lossy(value.text(&mut Vec::new()))
    }
}

/// Some rows of one column, in the forms that are wanted.
#[derive(Default)]
pub(crate) struct Cells {
    pub position: usize,
    /// NaN stands for a missing one.
    pub numbers: Option<Vec<f64>>,
    pub text: Option<TextColumn>,
    /// The bytes that `text` may still take. It stops short when they are spent.
    pub room: Option<usize>,
    /// Whether the start of a long cell will do.
    pub is_sample: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Missing,
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
    /// `digits` times ten to the power of minus `scale`.
    Decimal {
        digits: i128,
        scale: u8,
    },
    Text(&'a [u8]),
    /// NumPy's text: UTF-32, and whether it is big-endian.
    WideText(&'a [u8], bool),
    /// Bytes that are shown in hexadecimal.
    Binary(&'a [u8]),
    /// Counted from 1970.
    Period(i64, Period),
    /// Days since 1970.
    Date(i64),
    /// Nanoseconds since midnight.
    Time(i128),
    /// Nanoseconds since 1970.
    Timestamp {
        nanos: i128,
        is_utc: bool,
    },
}

impl Cells {
    pub(super) fn clear(&mut self) {
        self.numbers.iter_mut().for_each(Vec::clear);
        self.text.iter_mut().for_each(TextColumn::clear);
    }

    #[inline(always)]
    pub(super) fn extend<'a>(&mut self, values: impl Iterator<Item = Value<'a>> + Clone) {
        if let Some(numbers) = &mut self.numbers {
            numbers.extend(values.clone().map(Value::number));
        }
        if let Some(text) = &mut self.text {
            let mut spare = Vec::new();
            let longest = if self.is_sample { SAMPLED_BYTES } else { usize::MAX };
            let mut room = self.room.unwrap_or(usize::MAX);
            for value in values {
                if room == 0 {
                    break;
                }
                let cell = value.text(&mut spare);
                text.push(if cell.len() > longest { start_of(cell) } else { cell });
                room = room.saturating_sub(cell.len());
            }
            self.room = self.room.and(Some(room));
        }
    }
}

#[cold]
fn start_of(cell: &[u8]) -> &[u8] {
    let is_within_character = |&end: &usize| cell[end] & 0xc0 == 0x80;
    &cell[..(0..=SAMPLED_BYTES).rfind(|end| !is_within_character(end)).unwrap_or(0)]
}

/// Rounded in the steps that a text's date and time are.
#[inline(always)]
fn seconds(nanos: i128) -> f64 {
    const DAY: i64 = 86_400 * NANOS as i64;
    let (days, nanos) = match i64::try_from(nanos) {
        Ok(nanos) => (nanos.div_euclid(DAY), nanos.rem_euclid(DAY)),
        Err(_) => (nanos.div_euclid(DAY.into()) as i64, nanos.rem_euclid(DAY.into()) as i64),
    };
    days as f64 * 86_400.0 + ((nanos / NANOS as i64) as f64 + (nanos % NANOS as i64) as f64 / 1e9)
}

impl<'a> Value<'a> {
    #[inline(always)]
    fn number(self) -> f64 {
        match self {
            Self::Signed(number) => number as f64,
            Self::Unsigned(number) => number as f64,
            Self::Single(number) => number.into(),
            Self::Double(number) => number,
            // Rounded once, as in a text file.
            Self::Decimal { digits, scale } if digits.abs() < 1 << 53 && scale < 16 => {
                digits as i64 as f64 / 10_u64.pow(scale.into()) as f64
            }
            Self::Decimal { .. } => {
                fast_float2::parse(self.text(&mut Vec::new())).unwrap_or(f64::NAN)
            }
            Self::Boolean(truth) => truth.into(),
            Self::Date(days) => days as f64 * 86_400.0,
            Self::Time(nanos) => seconds(nanos) / 3600.0,
            Self::Timestamp { nanos, .. } => seconds(nanos),
            _ => f64::NAN,
        }
    }

    #[inline(always)]
    fn text<'b>(self, spare: &'b mut Vec<u8>) -> &'b [u8]
    where
        'a: 'b,
    {
        match self {
            Self::Text(text) => trim(text),
            Self::Signed(digit @ 0..=9) => &b"0123456789"[digit as usize..][..1],
            _ => {
                spare.clear();
                self.write(spare).expect("a vector takes any write");
                spare
            }
        }
    }

    fn write(self, text: &mut Vec<u8>) -> std::io::Result<()> {
        let instant = |nanos: i128| {
            let seconds = nanos.div_euclid(NANOS).try_into().ok()?;
            DateTime::from_timestamp(seconds, nanos.rem_euclid(NANOS) as u32)
        };
        match self {
            Self::Boolean(truth) => write!(text, "{truth}"),
            Self::Signed(number) => text.write_all(itoa::Buffer::new().format(number).as_bytes()),
            Self::Unsigned(number) => write!(text, "{number}"),
            Self::Single(number) if !number.is_nan() => write!(text, "{number:?}"),
            Self::Double(number) if !number.is_nan() => write!(text, "{number:?}"),
            Self::Missing | Self::Single(_) | Self::Double(_) => Ok(()),
            Self::Decimal { digits, scale } => {
                let (sign, scale) = (if digits < 0 { "-" } else { "" }, usize::from(scale));
                write!(text, "{sign}{:01$}", digits.unsigned_abs(), scale + 1)?;
                if scale > 0 {
                    text.insert(text.len() - scale, b'.');
                }
                Ok(())
            }
            Self::Text(cell) => text.write_all(cell),
            Self::WideText(bytes, is_big) => {
                let code = if is_big { u32::from_be_bytes } else { u32::from_le_bytes };
                let chars = bytes.as_chunks().0.iter().filter_map(|&it| char::from_u32(code(it)));
                text.write_all(trim(String::from_iter(chars).as_bytes()))
            }
            Self::Period(count, period) => text.write_all(period.spell(count).as_bytes()),
            Self::Binary(bytes) => {
                text.extend(b"0x");
                bytes.iter().try_for_each(|byte| write!(text, "{byte:02x}"))
            }
            Self::Date(days) => instant(i128::from(days) * 86_400 * NANOS)
                .map_or(Ok(()), |day| write!(text, "{}", day.date_naive())),
            Self::Time(nanos) => {
                write!(text, "{}", instant(nanos).map_or(NaiveTime::MIN, |at| at.time()))
            }
            Self::Timestamp { nanos, is_utc } => instant(nanos).map_or(Ok(()), |at| {
                write!(text, "{:?}{}", at.naive_utc(), if is_utc { "Z" } else { "" })
            }),
        }
    }
}
