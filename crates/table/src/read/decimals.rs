//! Converts plain decimals such as `-12.345` to exactly rounded floats, eight cells at a time.
//!
//! Each lane holds one cell as up to three words that end where the cell ends. The decimal mark is
//! squeezed out, the digits become an integer, and one division by a power of ten gives the value.
//! A cell of any other form, or too close to a tie to call, gives NaN and is read in `cell`.

use fearless_simd::{Simd, f64x8, i16x32, mask64x8, prelude::*, u8x64, u16x32, u64x8};

/// The longest cell, not counting its sign. That many bytes must precede the first cell.
pub(super) const LONGEST: usize = 24;
/// Cells that share one choice of the number of words.
const BATCH: usize = 64;
const SIGN: u64 = 1 << 63;

/// Converts each cell `bounds[i] + 1..bounds[i + 1]` of `text` into `values[i]`.
#[inline(always)]
pub(super) fn convert<S: Simd>(simd: S, text: &[u8], bounds: &[u32], mark: u8, values: &mut [f64]) {
    let mut shapes = [0; BATCH];
    let mut words = [[0; BATCH]; 3];
    let mut last_batch = [0.0; BATCH];
    for (batch, values) in values.chunks_mut(BATCH).enumerate() {
        let bounds = &bounds[batch * BATCH..][..=values.len()];
        let (befores, ends) = (&bounds[..values.len()], &bounds[1..]);
        for ((shape, word), (&before, &end)) in shapes
            .iter_mut()
            .zip(&mut words[0])
            .zip(befores.iter().zip(ends))
        {
            let is_negative = text[before as usize + 1] == b'-';
            *shape =
                u64::from(end - before - 1 - u32::from(is_negative)) | u64::from(is_negative) << 63;
            *word = word_before(text, end as usize);
        }
        let lens = shapes.iter().map(|&shape| shape & !SIGN);
        let longest = lens
            .map(|len| if len <= LONGEST as u64 { len } else { 0 })
            .fold(0, u64::max);
        let count = longest.div_ceil(8) as usize;
        for (index, words) in words.iter_mut().enumerate().take(count).skip(1) {
            for (word, &end) in words.iter_mut().zip(ends) {
                *word = word_before(text, end as usize - 8 * index);
            }
        }

        let whole_batch = values.first_chunk_mut().unwrap_or(&mut last_batch);
        match count {
            0 | 1 => convert_batch::<S, 1>(simd, &shapes, &words, mark, whole_batch),
            2 => convert_batch::<S, 2>(simd, &shapes, &words, mark, whole_batch),
            _ => convert_batch::<S, 3>(simd, &shapes, &words, mark, whole_batch),
        }
        if values.len() < BATCH {
            values.copy_from_slice(&last_batch[..values.len()]);
        }
    }
}

#[inline(always)]
fn word_before(text: &[u8], end: usize) -> u64 {
    u64::from_le_bytes(text[end - 8..end].try_into().expect("eight bytes"))
}

/// A shape is a cell's length without its sign, and the sign in the top bit. Word 0 is the last.
#[inline(always)]
fn convert_batch<S: Simd, const WORDS: usize>(
    simd: S,
    shapes: &[u64; BATCH],
    words: &[[u64; BATCH]; 3],
    mark: u8,
    values: &mut [f64; BATCH],
) {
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
            stray |= digits[index]
                .bitcast::<u8x64<S>>()
                .saturating_sub(9)
                .bitcast::<u64x8<S>>();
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
        let places = after_mark.count_ones() & seen;
        let mut is_valid = stray.simd_eq(0) & len.simd_gt(seen & 1) & len.simd_le(8 * WORDS as u64);

        let mut scale = f64x8::splat(simd, 1.0);
        for (bit, power) in [1e1, 1e2, 1e4, 1e8, 1e16]
            .into_iter()
            .enumerate()
            .take(WORDS + 2)
        {
            scale = (places & (1 << bit))
                .simd_eq(0)
                .select(scale, scale * power);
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
        is_valid
            .select(value, f64x8::splat(simd, f64::NAN))
            .store_slice(&mut values[at..at + 8]);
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
    let leading: u64x8<S> = fours
        .bitcast::<i16x32<S>>()
        .pairwise_dot_product(ten_thousand)
        .bitcast();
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
