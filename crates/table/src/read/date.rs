//! Reads dates and times of day, as seconds on the clock that the cell itself uses.

use chrono::{Datelike, NaiveDate};
use isogrove_data::DateOrder;

const DAY: f64 = 86_400.0;
const DAYS_BEFORE_1970: i32 = 719_163;
/// English, German, French and Spanish. Three letters or more of a name stand for it.
const MONTHS: [&str; 12] = [
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// A date's seconds from 1970 under each order, which differ only for such as `03/04/2024`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Date {
    pub day_first: Option<f64>,
    pub month_first: Option<f64>,
}

impl Date {
    /// `cell` must be trimmed. The date is possible in at least one order.
    pub fn parse(cell: &[u8]) -> Option<Self> {
        if let Some(seconds) = iso(cell) {
            return Some(Self { day_first: Some(seconds), month_first: Some(seconds) });
        }
        let (parts, seconds) = split(cell)?;
        let [day_first, month_first] = days(&parts)?.map(|day| Some(day? + seconds));
        day_first.or(month_first).map(|_| Self { day_first, month_first })
    }

    /// The order that alone makes this date possible.
    pub fn order(self) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (Some(_), None) => Some(DateOrder::DayFirst),
            (None, Some(_)) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        self.order().is_none() && self.day_first != self.month_first
    }

    pub fn seconds(self, order: Option<DateOrder>) -> Option<f64> {
        match order {
            Some(DateOrder::DayFirst) => self.day_first,
            Some(DateOrder::MonthFirst) => self.month_first,
            None => self.day_first.or(self.month_first),
        }
    }
}

/// The usual spelling, which needs no search for its parts.
#[inline(always)]
pub(super) fn iso(cell: &[u8]) -> Option<f64> {
    let (&[a, b, c, d, b'-', e, f, b'-', g, h], rest) = cell.split_first_chunk()? else {
        return None;
    };
    let day = midnight(pair(a, b)? * 100 + pair(c, d)?, pair(e, f)?, pair(g, h)?)?;
    match *rest {
        [] => Some(day),
        [b' ' | b'T', a, b, b':', c, d, b':', e, f]
        | [b' ' | b'T', a, b, b':', c, d, b':', e, f, b'Z'] => {
            Some(day + clock(pair(a, b)?, pair(c, d)?, pair(e, f)?)?)
        }
        [b' ' | b'T', ref time @ ..] => Some(day + time_of_day(time)?),
        _ => None,
    }
}

/// Seconds from midnight.
pub(super) fn time_of_day(mut cell: &[u8]) -> Option<f64> {
    let seconds = take_time(&mut cell, b":")?;
    cell.is_empty().then_some(seconds)
}

/// The ways in which programs write a date as one number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Serial {
    /// `20240301`
    Digits,
    /// Seconds or milliseconds from 1970.
    Unix,
    /// A spreadsheet's days from the end of 1899.
    Days,
}

/// The ranges do not overlap, and each spans a century or two around the present.
pub(super) fn serial(number: f64) -> Option<(Serial, f64)> {
    let whole = number as u32;
    match number {
        2e4..7e4 => Some((Serial::Days, ((number - 25_569.0) * DAY).round())),
        1.8e7..2.2e7 if f64::from(whole) == number => {
            Some((Serial::Digits, midnight(whole / 10_000, whole / 100 % 100, whole % 100)?))
        }
        6e8..4e9 => Some((Serial::Unix, number)),
        6e11..4e12 => Some((Serial::Unix, number / 1e3)),
        _ => None,
    }
}

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    ((tens < 10) & (ones < 10)).then(|| u32::from(tens) * 10 + u32::from(ones))
}

#[inline(always)]
fn midnight(year: u32, month: u32, day: u32) -> Option<f64> {
    let date = NaiveDate::from_ymd_opt(year.cast_signed(), month, day)?;
    Some(f64::from(date.num_days_from_ce() - DAYS_BEFORE_1970) * DAY)
}

#[inline(always)]
fn clock(hour: u32, minute: u32, second: u32) -> Option<f64> {
    let seconds = hour * 3600 + minute * 60 + second;
    (minute < 60 && second <= 60 && seconds <= 86_400).then_some(seconds.into())
}

#[derive(Clone, Copy, Default)]
enum Part {
    /// With its count of digits.
    Number(u32, usize),
    Month(u32),
    Quarter,
    #[default]
    Absent,
}

#[derive(Default)]
struct Parts {
    parts: [Part; 3],
    /// The byte after the first part.
    separator: u8,
}

/// The parts of the date, and the seconds of any time among them.
fn split(mut rest: &[u8]) -> Option<(Parts, f64)> {
    let (mut found, mut count, mut time) = (Parts::default(), 0, None);
    while let [first, after @ ..] = rest {
        let part = if first.is_ascii_digit() {
            let mut after = rest;
            let (number, digits) = take_number(&mut after)?;
            let is_compact = matches!(found.parts[0], Part::Number(_, 8));
            if count == 3
                || is_compact
                || count == 2 && digits <= 2 && after.starts_with(b":") && found.separator == b' '
            {
                time.replace(take_time(&mut rest, b":.")?).is_none().then_some(())?;
                continue;
            }
            rest = after;
            Part::Number(number, digits)
        } else if b" ,-/.:'".contains(first)
            && count + usize::from(*first == b',' || *first == b' ') > 0
        {
            rest = after;
            continue;
        } else {
            let word = take_while(&mut rest, |byte| byte.is_ascii_alphabetic() || byte > 127);
            match word {
                b"" => return None,
                b"Q" | b"q" => Part::Quarter,
                _ if count > 0 && is_filler(word) || names(WEEKDAYS, word) => continue,
                _ => Part::Month((1..).zip(MONTHS).find(|(_, month)| names(month, word))?.0),
            }
        };
        *found.parts.get_mut(count)? = part;
        if count == 0 {
            found.separator = rest.first().copied().unwrap_or_default();
        }
        count += 1;
    }
    let is_bare_number = matches!(found.parts[0], Part::Number(_, 8)) && time.is_none();
    (!is_bare_number).then_some((found, time.unwrap_or(0.0)))
}

/// Midnight of the date with the day first, and with the month first.
fn days(found: &Parts) -> Option<[Option<f64>; 2]> {
    use Part::{Absent, Month, Number, Quarter};
    let full = |year, digits| match (digits, year) {
        (2, ..50) => year + 2000,
        (2, _) => year + 1900,
        _ => year,
    };
    let day = match found.parts {
        [Number(year, 4), Number(month, ..=2) | Month(month), Number(day, ..=2)] => {
            midnight(year, month, day)
        }
        [Number(day, ..=2), Month(month), Number(year, digits @ (2 | 4))]
        | [Month(month), Number(day, ..=2), Number(year, digits @ (2 | 4))] => {
            midnight(full(year, digits), month, day)
        }
        // `1.2.10` is the version of something, and `1 2 10` a list.
        [Number(_, a), Number(_, b), Number(_, 2)]
            if found.separator == b'.' && a + b < 4 || !b"-/.".contains(&found.separator) =>
        {
            None
        }
        [Number(a, ..=2), Number(b, ..=2), Number(year, digits @ (2 | 4))]
            if b"-/. ".contains(&found.separator) =>
        {
            let year = full(year, digits);
            return Some([midnight(year, b, a), midnight(year, a, b)]);
        }
        [Number(year @ 1800..2200, 4), Number(month, ..=2), Absent]
        | [Number(month, ..=2), Number(year @ 1800..2200, 4), Absent]
            if b"-/".contains(&found.separator) || found.separator > 127 =>
        {
            midnight(year, month, 1)
        }
        [Number(year, 4), Month(month), Absent] | [Month(month), Number(year, 4), Absent] => {
            midnight(year, month, 1)
        }
        [Month(month), Number(year, 2), Absent] if found.separator == b'-' => {
            midnight(full(year, 2), month, 1)
        }
        [Number(year, 4), Quarter, Number(quarter @ 1..=4, 1)]
        | [Quarter, Number(quarter @ 1..=4, 1), Number(year, 4)] => {
            midnight(year, 3 * quarter - 2, 1)
        }
        [Number(digits, 8), Absent, Absent] => {
            midnight(digits / 10_000, digits / 100 % 100, digits % 100)
        }
        _ => None,
    };
    Some([day; 2])
}

fn is_filler(word: &[u8]) -> bool {
    let mut fillers = ["t", "st", "nd", "rd", "th", "of", "at", "de", "年", "月", "日"].iter();
    fillers.any(|filler| word.eq_ignore_ascii_case(filler.as_bytes()))
}

fn names(list: &str, word: &[u8]) -> bool {
    let mut starts =
        list.as_bytes().split(|&byte| byte == b' ').filter_map(|name| name.get(..word.len()));
    word.len() >= 3 && starts.any(|start| start.eq_ignore_ascii_case(word))
}

/// Takes a time and its zone. The zone is dropped, since the hour on the wall is what counts.
fn take_time(rest: &mut &[u8], separators: &[u8]) -> Option<f64> {
    let (mut hour, digits) = take_number(rest)?;
    let mut take_sixtieths = || match **rest {
        [separator, tens, ones, ref after @ ..] if separators.contains(&separator) => {
            pair(tens, ones).inspect(|_| *rest = after)
        }
        _ => None,
    };
    let (mut minute, mut second) = (take_sixtieths(), take_sixtieths());
    match (digits, minute) {
        (..=2, _) => {}
        (6, None) if separators.len() > 1 => {
            (hour, minute, second) = (hour / 10_000, Some(hour / 100 % 100), Some(hour % 100))
        }
        _ => return None,
    }
    let mut fraction = 0.0;
    if let (Some(_), [b'.' | b',', after @ ..]) = (second, *rest) {
        *rest = after;
        let digits = take_while(rest, |byte| byte.is_ascii_digit());
        let digits = &digits[..digits.len().min(9)];
        fraction =
            f64::from(take_number(&mut &*digits)?.0) / f64::from(10_u32.pow(digits.len() as u32));
    }

    let skip_spaces =
        |rest: &mut &[u8]| _ = take_while(rest, |byte| matches!(byte, b' ' | 0xe2 | 0x80 | 0xaf));
    skip_spaces(rest);
    match *rest {
        [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', after @ ..]
        | [half @ (b'a' | b'A' | b'p' | b'P'), b'.', b'm' | b'M', b'.', after @ ..]
            if hour <= 12 =>
        {
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            *rest = after;
        }
        _ => _ = minute?,
    }
    for _ in 0..2 {
        skip_spaces(rest);
        let zone = take_while(rest, |byte| byte.is_ascii_uppercase());
        matches!(zone, b"" | b"Z" | b"UTC" | b"MSK" | [_, _, b'T'] | [_, _, _, b'T'])
            .then_some(())?;
        if let (Some(_), [b'+' | b'-', after @ ..]) | (_, [b'+', after @ ..]) = (second, *rest) {
            *rest = after;
            let offset = take_while(rest, |byte| byte.is_ascii_digit() || byte == b':');
            matches!(offset.len(), 2 | 4 | 5).then_some(())?;
        }
    }
    Some(clock(hour, minute.unwrap_or(0), second.unwrap_or(0))? + fraction)
}

fn take_number(rest: &mut &[u8]) -> Option<(u32, usize)> {
    let digits = take_while(rest, |byte| byte.is_ascii_digit());
    let value = || digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
    (1..=9).contains(&digits.len()).then(|| (value(), digits.len()))
}

fn take_while<'a>(rest: &mut &'a [u8], belongs: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| belongs(byte)).count());
    taken
}
