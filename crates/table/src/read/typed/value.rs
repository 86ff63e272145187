//! One cell of a typed file, and its forms as a number and as text.

use std::io::Write;

use chrono::{DateTime, NaiveTime};

use super::Cells;
use crate::read::cell::trim;

const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Missing,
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
    /// Bytes that are shown in hexadecimal.
    Binary(&'a [u8]),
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
    #[inline(always)]
    pub(super) fn extend<'a>(&mut self, values: impl Iterator<Item = Value<'a>> + Clone) {
        if let Some(numbers) = &mut self.numbers {
            numbers.extend(values.clone().map(Value::number));
        }
        if let Some(text) = &mut self.text {
            let mut spare = Vec::new();
            values.for_each(|value| text.push(value.text(&mut spare)));
        }
    }
}

impl<'a> Value<'a> {
    #[inline(always)]
    fn number(self) -> f64 {
        match self {
            Self::Signed(number) => number as f64,
            Self::Unsigned(number) => number as f64,
            Self::Single(number) => number.into(),
            Self::Double(number) => number,
            // By way of its digits, so that it is rounded once, as in a text file.
            Self::Decimal { .. } => {
                fast_float2::parse(self.text(&mut Vec::new())).unwrap_or(f64::NAN)
            }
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
            Self::Signed(number) => write!(text, "{number}"),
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
