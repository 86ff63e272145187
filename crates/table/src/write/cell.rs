//! Turns one number or text into the bytes of a CSV cell.

use std::io::Write;

use crate::read::is_number;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

/// A short cell with its comma, and in the last byte their length. Made without branches, so that
/// a column of them is made with vector instructions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Short([u64; 2]);

impl Short {
    pub const BYTES: usize = 16;
    /// Stands for a cell that must be formatted the general way.
    pub const LONG: Self = Self([0; 2]);

    /// Copies the cell to the start of `text`, and returns its length with the comma.
    #[inline(always)]
    pub fn copy_to(&self, text: &mut [u8]) -> Option<usize> {
        let len = (self.0[1] >> 56) as usize;
        text[..Self::BYTES].copy_from_slice(self.0.map(u64::to_le_bytes).as_flattened());
        (len > 0).then_some(len)
    }

    #[inline(always)]
    pub fn whole(number: u64) -> Self {
        let digits = eight_digits(number);
        let zeros = leading_zeros(digits, 7);
        Self::trimmed([digits | ZEROS, b','.into()], zeros, 9, number < EIGHT_DIGITS)
    }

    #[inline(always)]
    pub fn fixed(number: f64, decimals: u8) -> Self {
        const SCALES: [f64; 8] = [f64::NAN, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
        // A scale of NaN makes nothing exact, which leaves other decimals to the general way.
        let decimals = if decimals < 8 { decimals } else { 0 };
        let (rounded, is_exact) = round_scaled(number, SCALES[usize::from(decimals)]);
        let digits = eight_digits(rounded);
        let whole_digits = 8 - u64::from(decimals.max(1));
        let zeros = leading_zeros(digits, whole_digits - 1);

        let (digits, whole) = (digits | ZEROS, (1 << (8 * whole_digits)) - 1);
        let low = digits & whole | u64::from(b'.') << (8 * whole_digits) | (digits & !whole) << 8;
        let high = digits >> 56 | u64::from(b',') << 8;
        let cell = Self::trimmed([low, high], zeros, 10, is_exact & (rounded < EIGHT_DIGITS));

        let [low, high] = cell.0;
        let signed =
            [low << 8 | u64::from(b'-'), (high << 8 | low >> 56) + (high & 0xff << 56) + (1 << 56)];
        let is_signed = number.is_sign_negative() & (high != 0);
        Self([if is_signed { signed[0] } else { low }, if is_signed { signed[1] } else { high }])
    }

    #[inline(always)]
    pub fn text(text: &[u8]) -> Self {
        if let &[byte] = text
            && !needs_quotes(byte)
        {
            return Self([u64::from(byte) | u64::from(b',') << 8, 2 << 56]);
        }
        if text.len() > Self::BYTES - 2 || starts_like_formula(text) {
            return Self::LONG;
        }
        let mut bytes = u128::from(b',');
        for &byte in text.iter().rev() {
            if needs_quotes(byte) {
                return Self::LONG;
            }
            bytes = bytes << 8 | u128::from(byte);
        }
        Self([bytes as u64, (bytes >> 64) as u64 | (text.len() as u64 + 1) << 56])
    }

    /// The `len` bytes of the two words without the first `skip`, which is below eight.
    #[inline(always)]
    fn trimmed([low, high]: [u64; 2], skip: u64, len: u64, is_valid: bool) -> Self {
        let low = low >> (8 * skip) | (high << 1) << (63 - 8 * skip);
        let high = high >> (8 * skip) | (len - skip) << 56;
        Self([low, if is_valid { high } else { 0 }])
    }
}

/// The digits of a number below 10⁸, one in each byte, the leading one lowest.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    // Each step halves every lane, dividing by multiplication with a rounded-up reciprocal.
    let number = number & 0x7ff_ffff;
    let high = (number * 109_951_163) >> 40;
    let fours = high | (number - high * 10_000) << 32;
    let high = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = high | (fours - high * 100) << 16;
    let high = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    high | (twos - high * 10) << 8
}

#[inline(always)]
fn leading_zeros(digits: u64, at_most: u64) -> u64 {
    u64::from((digits | 1 << (8 * at_most)).trailing_zeros() / 8)
}

/// `|number| * scale` to the nearest integer, and whether the exact product rounds the same way.
///
/// Halves are representable and rounding is monotonic, so the computed product is on the same side
/// of every half as the exact one, unless it lands on one.
#[inline(always)]
fn round_scaled(number: f64, scale: f64) -> (u64, bool) {
    const NO_FRACTION: f64 = (1_u64 << 52) as f64;
    let scaled = number.abs() * scale;
    let shifted = scaled + NO_FRACTION;
    let is_exact = (scaled < NO_FRACTION / 2.0) & ((shifted - NO_FRACTION - scaled).abs() != 0.5);
    (shifted.to_bits() & ((1 << 52) - 1), is_exact)
}

/// Appends what `format!("{number:.decimals$}")` gives, or nothing for NaN.
#[inline]
pub fn push_fixed(text: &mut Vec<u8>, number: f64, decimals: u8) {
    let mut bytes = [0; Short::BYTES];
    if let Some(len) = Short::fixed(number, decimals).copy_to(&mut bytes) {
        text.extend_from_slice(&bytes);
        text.truncate(text.len() - Short::BYTES + len - 1);
    } else if !number.is_nan() {
        push_long_fixed(text, number, decimals);
    }
}

fn push_long_fixed(text: &mut Vec<u8>, number: f64, decimals: u8) {
    if let Some(scale) = 10_u64.checked_pow(decimals.into())
        && let (rounded, true) = round_scaled(number, scale as f64)
    {
        let mut digits = itoa::Buffer::new();
        text.extend(number.is_sign_negative().then_some(b'-'));
        text.extend(digits.format(rounded / scale).bytes());
        if decimals > 0 {
            // The added one holds the place of the point and keeps the fraction's zeros.
            text.push(b'.');
            text.extend(digits.format(rounded % scale + scale).bytes().skip(1));
        }
    } else {
        let decimals = usize::from(decimals);
        write!(text, "{number:.decimals$}").expect("a vector takes any write");
    }
}

/// Appends a cell that CSV readers and spreadsheets take as the given text.
pub fn push_text(text: &mut Vec<u8>, cell: &[u8]) {
    push_quoted(text, cell, cell.iter().copied().any(needs_quotes));
}

/// The same between tabs, where commas and semicolons need no quotes.
pub(super) fn push_tab_separated(text: &mut Vec<u8>, cell: &[u8]) {
    push_quoted(text, cell, cell.iter().any(|byte| b"\"\n\r\t".contains(byte)));
}

fn push_quoted(text: &mut Vec<u8>, cell: &[u8], has_quotes: bool) {
    let quote = has_quotes.then_some(b'"');
    text.extend(quote);
    if runs_as_formula(cell) {
        text.push(b'\'');
    }
    for part in cell.split_inclusive(|&byte| byte == b'"') {
        text.extend_from_slice(part);
        text.extend(part.ends_with(b"\"").then_some(b'"'));
    }
    text.extend(quote);
}

/// Whether a spreadsheet would run this cell, unless an apostrophe comes first.
#[inline]
pub fn runs_as_formula(cell: &[u8]) -> bool {
    starts_like_formula(cell) && !is_number(cell)
}

/// Spreadsheets in some locales split at semicolons and tabs, which could bare a formula.
#[inline(always)]
fn needs_quotes(byte: u8) -> bool {
    matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t')
}

#[inline(always)]
fn starts_like_formula(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', _, ..])
}
