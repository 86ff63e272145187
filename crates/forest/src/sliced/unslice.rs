//! Turns 32 masks, one for each bit of the rows' sums, into one number a row.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::circuit::SUM_BITS;
use super::mask::Mask;

/// Adds to each of `sums` the number whose bits, the lowest first, are in `matrix`.
#[simd]
pub(super) fn add<S: Simd>(simd: S, matrix: &mut [Mask; SUM_BITS], sums: &mut [f64]) {
    // In each word position the masks form a square of bits. Transpose them all at once, by
    // swapping ever smaller off-diagonal blocks.
    for (size, lower) in [
        (16, 0x0000_ffff),
        (8, 0x00ff_00ff),
        (4, 0x0f0f_0f0f),
        (2, 0x3333_3333),
        (1, 0x5555_5555u32),
    ] {
        for pair in matrix.chunks_exact_mut(2 * size) {
            let (upper_rows, lower_rows) = pair.split_at_mut(size);
            for (a, b) in upper_rows.iter_mut().zip(lower_rows) {
                let (x, y) = (a.load(simd), b.load(simd));
                let differ = ((x >> size as u32) ^ y) & lower;
                a.store(x ^ (differ << size as u32));
                b.store(y ^ differ);
            }
        }
    }
    for (word, sums) in sums.chunks_mut(SUM_BITS).enumerate() {
        for (sum, row) in sums.iter_mut().zip(&*matrix) {
            *sum += f64::from(row.0[word]);
        }
    }
}
