//! Reads one cell, however it is written. Plain numbers take the faster way in `decimals`.

use super::DecimalMark;
use super::gaps::is_gap;

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Number(f64),
    /// A number whose value depends on the decimal mark, which is not known.
    Ambiguous,
    Infinite(f64),
    /// Nothing, or a word for nothing.
    Missing,
    Text,
}

impl Content {
    /// `cell` must be [trimmed](trim).
    #[inline]
    pub fn of(cell: &[u8], mark: Option<DecimalMark>) -> Self {
        if mark != Some(DecimalMark::Comma)
            && let Ok(number) = fast_float2::parse(cell)
        {
            return Self::number(number);
        }
        if let Some(narrow) = narrowed(cell) {
            return Self::of(&narrow, mark);
        }
        if !cell.iter().any(u8::is_ascii_digit) || cell.starts_with(b"#") {
            return match fast_float2::parse(cell) {
                Ok(number) => Self::number(number),
                Err(_) if is_gap(cell) => Self::Missing,
                Err(_) => Self::Text,
            };
        }
        let read = |with| (mark.unwrap_or(with) == with).then(|| formatted(cell, with)).flatten();
        match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
            (Some(point), Some(comma)) if point != comma => Self::Ambiguous,
            (Some(number), _) | (_, Some(number)) => Self::number(number),
            (None, None) => Self::Text,
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number(_) | Self::Ambiguous)
    }

    fn number(number: f64) -> Self {
        match number {
            _ if number.is_finite() => Self::Number(number),
            _ if number.is_nan() => Self::Missing,
            _ => Self::Infinite(number),
        }
    }
}

pub(crate) fn is_number(cell: &[u8]) -> bool {
    Content::of(cell, None).is_numeric()
}

/// A cell that starts with a full-width character, as East Asian keyboards type them, in ASCII.
fn narrowed(cell: &[u8]) -> Option<Vec<u8>> {
    let wide = str::from_utf8(cell.starts_with(&[0xef, 0xbc]).then_some(cell)?).ok()?;
    let narrow = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => u8::try_from(u32::from(c) - 0xfee0).ok(),
        _ => c.is_ascii().then_some(c as u8),
    };
    wide.chars().map(narrow).collect()
}

/// The marks that are dropped from around an amount. Longer ones come before those that they end in.
pub const CURRENCIES: [&str; 54] = [
    "US$", "AU$", "CA$", "NZ$", "HK$", "R$", "A$", "C$", "S$", "$", "€", "£", "¥", "￥", "₹", "₩",
    "₽", "₺", "₪", "₫", "₱", "₦", "₴", "฿", "zł", "Kč", "kr.", "kr", "Fr.", "Rs.", "Rs", "円",
    "元", "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "NZD", "INR", "SEK", "NOK",
    "DKK", "PLN", "CZK", "HUF", "BRL", "MXN", "ZAR", "SGD", "HKD",
];

/// Takes one sign and one currency mark from around an amount, in any order.
fn bare_amount(mut cell: &[u8]) -> (f64, &[u8]) {
    let (mut sign, mut has_currency) = (None, false);
    loop {
        while let Some(rest) =
            cell.strip_prefix("\u{202f}".as_bytes()).or(cell.strip_suffix("\u{202f}".as_bytes()))
        {
            cell = rest;
        }
        cell = match trim(cell) {
            bare @ ([b'0'..=b'9', .., b'0'..=b'9'] | [] | [_]) => {
                return (sign.unwrap_or(1.0), bare);
            }
            [b'-', rest @ ..]
            | [0xe2, 0x88, 0x92, rest @ ..]
            | [0xe2, 0x80, 0x93, rest @ ..]
            | [b'(', rest @ .., b')']
            | [rest @ .., b'-']
                if sign.is_none() =>
            {
                sign = Some(-1.0);
                rest
            }
            [b'+', rest @ ..] if sign.is_none() => {
                sign = Some(1.0);
                rest
            }
            text => {
                let mut marks =
                    CURRENCIES.iter().map(|mark| mark.as_bytes()).filter(|_| !has_currency);
                match marks.find_map(|mark| text.strip_prefix(mark).or(text.strip_suffix(mark))) {
                    Some(rest) => {
                        has_currency = true;
                        rest
                    }
                    None => return (sign.unwrap_or(1.0), text),
                }
            }
        };
    }
}

pub(super) fn boolean(cell: &[u8]) -> Option<bool> {
    let is_any =
        |words: [&str; 4]| words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
    let is_true = is_any(["true", "yes", "t", "y"]);
    (is_true || is_any(["false", "no", "f", "n"])).then_some(is_true)
}

/// Reads a number as spreadsheets show it: with grouped thousands, and with a typographic minus,
/// a trailing one or brackets for a negative. A currency sign is dropped, and `12%` is 0.12.
pub(super) fn formatted(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    let percentage = cell.strip_suffix(b"%").map(trim);
    let (sign, mut rest) = bare_amount(percentage.unwrap_or(cell));
    let count_digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut plain = [0; 128];
    let mut len = 0;
    let mut push = |bytes: &[u8]| {
        plain.get_mut(len..len + bytes.len())?.copy_from_slice(bytes);
        len += bytes.len();
        Some(())
    };

    let leading = rest.split_off(..count_digits(rest))?;
    push(leading)?;
    let other_mark = if mark == DecimalMark::Point { "," } else { "." };
    let separators = [other_mark, " ", "'", "\u{a0}", "\u{202f}", "\u{2009}", "\u{2019}"];
    if matches!(leading, [b'1'..=b'9', more @ ..] if more.len() < 3)
        && let Some(separator) = separators.iter().find(|text| rest.starts_with(text.as_bytes()))
    {
        while let Some(group) = rest.strip_prefix(separator.as_bytes()) {
            // India groups in twos above the thousands: 1,23,456.
            let digits = count_digits(group);
            let is_lakh = digits == 2
                && leading.len() < 3
                && *separator == ","
                && group.get(2) == Some(&b',');
            (digits == 3 || is_lakh).then_some(())?;
            push(&group[..digits])?;
            rest = &group[digits..];
        }
    }
    match rest {
        [first, b'0'..=b'9', ..] if *first == mark.byte() => push(b".").and(push(&rest[1..]))?,
        [] | [b'e' | b'E', ..] => push(rest)?,
        _ => return None,
    }
    if percentage.is_some() {
        push(b"e-2")?;
    }
    fast_float2::parse(&plain[..len]).ok().map(|number: f64| sign * number)
}

/// Removes padding: white space, no-break spaces, and the NULs of fixed-width exports.
#[inline]
pub(super) fn trim(mut cell: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r' | b'\n' | 0, rest @ ..] | [0xc2, 0xa0, rest @ ..] = cell {
        cell = rest;
    }
    while let [rest @ .., b' ' | b'\t' | b'\r' | b'\n' | 0] | [rest @ .., 0xc2, 0xa0] = cell {
        cell = rest;
    }
    cell
}

/// The text of a cell as it stands in the file, without quotes and padding. `spare` lends room
/// to a cell that holds quotes of its own.
#[inline(always)]
pub(super) fn unquote<'a>(raw: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
    let is_bare = |byte: Option<&u8>| matches!(byte, Some(b'#'..=b'~'));
    if is_bare(raw.first()) && is_bare(raw.last()) { raw } else { unwrap(raw, spare) }
}

fn unwrap<'a>(raw: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
    match trim(raw) {
        [b'"', inner @ .., b'"'] if !inner.contains(&b'"') => trim(inner),
        [b'"', rest @ ..] => unescape(rest, spare),
        plain => plain,
    }
}

/// `rest` follows an opening quote. Whatever follows the closing one is taken as it is.
fn unescape<'a>(mut rest: &[u8], text: &'a mut Vec<u8>) -> &'a [u8] {
    text.clear();
    while let Some(quote) = memchr::memchr(b'"', rest) {
        text.extend_from_slice(&rest[..quote]);
        rest = &rest[quote + 1..];
        let Some(after_pair) = rest.strip_prefix(b"\"") else {
            break;
        };
        text.push(b'"');
        rest = after_pair;
    }
    text.extend_from_slice(rest);
    trim(text)
}
