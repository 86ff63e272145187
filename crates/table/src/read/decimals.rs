//! Converts plain decimals such as `-12.345` or `1.5e-03` to exactly rounded floats, eight at a time.
//!
//! Each lane holds one cell as up to three words that end where the cell ends. The decimal mark is
//! squeezed out, the digits become an integer, and one division by a power of ten gives the value.
//! A cell of any other form, or too close to a tie to call, gives NaN and is read in `cell`.

use fearless_simd::{Simd, f64x8, i16x32, mask64x8, prelude::*, u8x64, u16x32, u64x8};

/// The longest cell, not counting its sign and exponent.
const LONGEST: u32 = 24;
const EXPONENT_BYTES: u32 = 4;
/// How many bytes before a cell's end may be read.
pub(super) const LOOKBEHIND: usize = (LONGEST + EXPONENT_BYTES) as usize + 1;
/// Cells that share one choice of the number of words.
const BATCH: usize = 64;
const SIGN: u64 = 1 << 63;

struct Batch {
    /// The bounds of the cells, which come to exclude quotes and exponents.
    befores: [u32; BATCH],
    ends: [u32; BATCH],
    first_bytes: [u8; BATCH + 1],
    /// Each cell's length without its sign, and the sign in the top bit.
    shapes: [u64; BATCH],
    /// Word 0 is a cell's last.
    words: [[u64; BATCH]; 3],
    /// In two's complement.
    exponents: [u64; BATCH],
}

/// Converts each cell `bounds[i] + 1..bounds[i + 1]` of `text` into `values[i]`.
#[inline(always)]
pub(super) fn convert<S: Simd>(simd: S, text: &[u8], bounds: &[u32], mark: u8, values: &mut [f64]) {
    let mut batch = Batch {
        befores: [0; BATCH],
        ends: [0; BATCH],
        first_bytes: [0; BATCH + 1],
        shapes: [0; BATCH],
        words: [[0; BATCH]; 3],
        exponents: [0; BATCH],
    };
    let mut last_values = [0.0; BATCH];
    for (index, values) in values.chunks_mut(BATCH).enumerate() {
        batch.load(text, &bounds[index * BATCH..][..=values.len()]);
        let firsts = &batch.first_bytes[..BATCH];
        if firsts.iter().fold(false, |any, &byte| any | (byte == b'"') | (byte == b' ')) {
            batch.unwrap(text);
        }
        let has_exponents =
            batch.words[0].iter().fold(false, |any, &word| any | ends_in_exponent(word));
        if has_exponents {
            batch.take_exponents(text);
        }
        let longest = batch.measure();
        let whole = values.first_chunk_mut().unwrap_or(&mut last_values);
        match longest {
            ..=8 if !has_exponents => convert_batch::<S, 1>(simd, text, &mut batch, mark, whole),
            ..=16 if !has_exponents => convert_batch::<S, 2>(simd, text, &mut batch, mark, whole),
            _ => convert_batch::<S, 3>(simd, text, &mut batch, mark, whole),
        }
        if has_exponents {
            batch.exponents.fill(0);
        }
        if values.len() < BATCH {
            values.copy_from_slice(&last_values[..values.len()]);
        }
    }
}

impl Batch {
    #[inline(always)]
    fn load(&mut self, text: &[u8], bounds: &[u32]) {
        if let Some(bounds) = bounds.first_chunk::<{ BATCH + 1 }>() {
            self.befores.copy_from_slice(&bounds[..BATCH]);
            self.ends.copy_from_slice(&bounds[1..]);
        } else {
            // Copies of the last cell fill the batch. Their values are not used.
            let last = bounds.len() - 2;
            self.befores = std::array::from_fn(|cell| bounds[cell.min(last)]);
            self.ends = std::array::from_fn(|cell| bounds[cell.min(last) + 1]);
        }
        self.first_bytes[0] = text[bounds[0] as usize + 1];
        for cell in 0..BATCH {
            // One bounds check serves this cell's last word and the next cell's first byte.
            let from = self.ends[cell].wrapping_sub(8) as usize;
            let around = &text[from..from + 10];
            self.words[0][cell] = word_before(around, 8);
            self.first_bytes[cell + 1] = around[9];
        }
        if bounds.len() <= BATCH {
            self.first_bytes[bounds.len() - 1..].fill(text[self.befores[BATCH - 1] as usize + 1]);
        }
    }

    /// Narrows cells to what lies within quotes, or after a space.
    #[inline(always)]
    fn unwrap(&mut self, text: &[u8]) {
        for cell in 0..BATCH {
            let (first, last) = (self.first_bytes[cell], (self.words[0][cell] >> 56) as u8);
            let len = self.ends[cell] - self.befores[cell] - 1;
            let is_quoted = (first == b'"') & (last == b'"') & (len >= 2);
            self.befores[cell] += u32::from(is_quoted | (first == b' ') & (len >= 1));
            self.ends[cell] -= u32::from(is_quoted);
        }
        for (first, &before) in self.first_bytes.iter_mut().zip(&self.befores) {
            *first = text[before as usize + 1];
        }
        self.load_words(text, 0);
    }

    #[inline(always)]
    fn take_exponents(&mut self, text: &[u8]) {
        for cell in 0..BATCH {
            let word = self.words[0][cell];
            let size = (word >> 48 & 0xf) * 10 + (word >> 56 & 0xf);
            let exponent = if (word >> 40) as u8 == b'-' { size.wrapping_neg() } else { size };
            self.exponents[cell] = if ends_in_exponent(word) { exponent } else { 0 };
            self.ends[cell] -= if ends_in_exponent(word) { EXPONENT_BYTES } else { 0 };
        }
        self.load_words(text, 0);
    }

    /// Sets the shapes, and returns the greatest length that can be converted.
    #[inline(always)]
    fn measure(&mut self) -> u32 {
        let mut longest = 0;
        for cell in 0..BATCH {
            let is_negative = self.first_bytes[cell] == b'-';
            let len = (self.ends[cell] - self.befores[cell] - 1).wrapping_sub(is_negative.into());
            self.shapes[cell] = u64::from(len) | u64::from(is_negative) << 63;
            let may_be_number = (len <= LONGEST) & (self.first_bytes[cell] <= b'9');
            longest = longest.max(if may_be_number { len } else { 0 });
        }
        longest
    }

    #[inline(always)]
    fn load_words(&mut self, text: &[u8], index: usize) {
        for (word, &end) in self.words[index].iter_mut().zip(&self.ends) {
            *word = word_before(text, end - 8 * index as u32);
        }
    }
}

#[inline(always)]
fn word_before(text: &[u8], end: u32) -> u64 {
    let from = end.wrapping_sub(8) as usize;
    u64::from_le_bytes(text[from..from + 8].try_into().expect("eight bytes"))
}

/// Whether a word ends like `e+05` or `E-12`, as C's `printf` writes exponents.
#[inline(always)]
fn ends_in_exponent(word: u64) -> bool {
    let tail = (word >> 32) as u32;
    let is_signed = (tail & 0xffdf == 0x2b45) | (tail & 0xffdf == 0x2d45);
    let digits = tail >> 16 ^ 0x3030;
    is_signed & ((digits | (digits + 0x0606)) & 0xf0f0 == 0)
}

#[inline(always)]
fn convert_batch<S: Simd, const WORDS: usize>(
    simd: S,
    text: &[u8],
    batch: &mut Batch,
    mark: u8,
    values: &mut [f64; BATCH],
) {
    for index in 1..WORDS {
        batch.load_words(text, index);
    }
    let Batch { shapes, words, exponents, .. } = &*batch;
    let zero = u64x8::splat(simd, 0);
    for at in (0..BATCH).step_by(8) {
        let shape = u64x8::from_slice(simd, &shapes[at..at + 8]);
        let len = shape & !SIGN;

        let mut digits = [zero; 4];
        let mut marks = [zero; WORDS];
        let mut stray = zero;
        for index in 0..WORDS {
            let reach = u64x8::splat(simd, 8 * (index as u64 + 1));
            // Half the bits that lie before the cell, because a shift by all 64 is not defined.
            let outside = (reach - len.min(reach)).min(8) << 2;
            let word = u64x8::from_slice(simd, &words[index][at..at + 8]);
            let bytes: u8x64<S> =
                ((word ^ each_byte(b'0')) & (!zero << outside << outside)).bitcast();
            let is_mark: u64x8<S> = bytes.simd_eq(mark ^ b'0').to_vector().bitcast();
            digits[index] = bytes.bitcast::<u64x8<S>>() & !is_mark;
            marks[index] = is_mark & each_byte(1);
            stray |= digits[index].bitcast::<u8x64<S>>().saturating_sub(9).bitcast::<u64x8<S>>();
        }

        // Digits before the mark move up by one byte, into its place.
        let mut groups = [f64x8::splat(simd, 0.0); 3];
        let (mut seen, mut after_mark) = (zero, zero);
        for index in 0..WORDS {
            let here = marks[index];
            stray |= here & ((here - 1) | seen);
            let found = here.simd_eq(0).select(zero, !zero);
            let moving = seen | (found & ((here << 8) - 1));
            let moved = digits[index] << 8 | digits[index + 1] >> 56;
            groups[index] = value_of_digits(simd, (moved & moving) | (digits[index] & !moving));
            after_mark |= (!moving & each_byte(1)) << index as u32;
            seen |= found;
        }
        let mut places = after_mark.count_ones() & seen;
        if WORDS == 3 {
            places -= u64x8::from_slice(simd, &exponents[at..at + 8]);
        }
        let mut is_valid = stray.simd_eq(0) & len.simd_gt(seen & 1) & len.simd_le(8 * WORDS as u64);

        let mut scale = f64x8::splat(simd, 1.0);
        for (bit, power) in [1e1, 1e2, 1e4, 1e8, 1e16].into_iter().enumerate().take(WORDS + 2) {
            scale = (places & (1 << bit)).simd_eq(0).select(scale, scale * power);
        }
        let magnitude = match WORDS {
            1 => groups[0] / scale,
            // Fifteen digits are exact; sixteen have no mark, so they are rounded only once.
            2 => (groups[1] * 1e8 + groups[0]) / scale,
            _ => {
                let (quotient, is_certain) = divide_long(groups, scale);
                is_valid &= is_certain & places.simd_le(22);
                quotient
            }
        };
        let value: f64x8<S> = (magnitude.bitcast::<u64x8<S>>() | (shape & SIGN)).bitcast();
        is_valid.select(value, f64x8::splat(simd, f64::NAN)).store_slice(&mut values[at..at + 8]);
    }
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The number that each lane's eight digits spell, the leading one in the lowest byte.
#[inline(always)]
fn value_of_digits<S: Simd>(simd: S, digits: u64x8<S>) -> f64x8<S> {
    const NO_FRACTION: f64 = (1_u64 << 52) as f64;
    let twos: i16x32<S> = ((digits.bitcast::<u16x32<S>>() * (10 << 8 | 1)) >> 8).bitcast();
    let hundreds: i16x32<S> = u64x8::splat(simd, 0x0001_0064_0001_0064).bitcast();
    let fours: u64x8<S> = twos.pairwise_dot_product(hundreds).bitcast();
    let ten_thousand: i16x32<S> = u64x8::splat(simd, 10_000).bitcast();
    let leading: u64x8<S> =
        fours.bitcast::<i16x32<S>>().pairwise_dot_product(ten_thousand).bitcast();
    ((leading + (fours >> 32)) | NO_FRACTION.to_bits()).bitcast::<f64x8<S>>() - NO_FRACTION
}

/// Divides an integer of up to 23 digits, given in groups of eight, by an exact power of ten.
///
/// The integer is held exactly as a sum of two floats, and the remainder corrects the first
/// quotient. The result is certain if an error in that correction could not change it.
#[inline(always)]
fn divide_long<S: Simd>(groups: [f64x8<S>; 3], scale: f64x8<S>) -> (f64x8<S>, mask64x8<S>) {
    const MARGIN: f64 = 1e-12;
    let leading = groups[2] * 1e8 + groups[1];
    let high = leading * 1e8;
    let low = leading.mul_add_precise(1e8, -high) + groups[0];
    let sum = high + low;
    let lost = low - (sum - high);

    let quotient = sum / scale;
    let correction = ((-quotient).mul_add_precise(scale, sum) + lost) / scale;
    let result = quotient + correction * (1.0 + MARGIN);
    let is_certain = result.simd_eq(quotient + correction * (1.0 - MARGIN));
    (result, is_certain & groups[2].simd_lt(1e7))
}
