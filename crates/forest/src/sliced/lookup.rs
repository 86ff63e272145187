//! A table look-up in every lane of a vector. Shuffles beat loads while the table fits a few
//! registers, and this is the one step for which the portable shuffle is not the fastest.

use fearless_simd::prelude::*;

/// `table[index]` in each lane. Only the first `entries` count, which is a power of two, but
/// `table` must be at least a vector long. Pass a constant, so that only one branch is compiled.
#[inline(always)]
pub(crate) fn lookup<S: Simd>(simd: S, table: &[f32], entries: usize, index: S::u32s) -> S::f32s {
    let lanes = S::f32s::LEN;
    let table = &table[..entries.max(lanes)];
    match entries / lanes {
        0 if entries == 1 => S::f32s::splat(simd, table[0]),
        0 | 1 => in_one(simd, table, index),
        2 => in_two(simd, table, index),
        4 if lanes >= 8 => in_four(simd, table, index),
        8 if lanes >= 8 => in_eight(simd, table, index),
        16 if lanes >= 16 => in_sixteen(simd, table, index),
        32 if lanes >= 16 => in_thirty_two(simd, table, index),
        _ => gather(simd, table, index),
    }
}

/// A look-up by loads, in a table whose length is a power of two.
#[inline(always)]
pub(crate) fn gather<S: Simd>(simd: S, table: &[f32], index: S::u32s) -> S::f32s {
    let mut found = S::f32s::splat(simd, 0.0);
    for lane in 0..S::f32s::LEN {
        found[lane] = table[index[lane] as usize & (table.len() - 1)];
    }
    found
}

/// Defines look-ups that search both halves of the table, and choose by the index's next bit.
macro_rules! by_halves {
    ($($whole:ident from $half:ident,)*) => {$(
        #[inline(always)]
        fn $whole<S: Simd>(simd: S, table: &[f32], index: S::u32s) -> S::f32s {
            let (low, high) = table.split_at(table.len() / 2);
            let is_low = (index & low.len() as u32).simd_eq(0);
            is_low.select($half(simd, low, index), $half(simd, high, index))
        }
    )*};
}

by_halves! {
    in_each_of_two from in_one,
    in_four from in_two,
    in_eight from in_four,
    in_sixteen from in_eight,
    in_thirty_two from in_sixteen,
}

#[inline(always)]
fn in_two<S: Simd>(simd: S, table: &[f32], index: S::u32s) -> S::f32s {
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        fearless_simd::Level::Avx512(avx512) => {
            S::f32s::from_slice(simd, &x86::permute_32(avx512, table, index.as_slice()))
        }
        _ => in_each_of_two(simd, table, index),
    }
}

/// Ignores the index's higher bits.
#[inline(always)]
fn in_one<S: Simd>(simd: S, table: &[f32], index: S::u32s) -> S::f32s {
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        fearless_simd::Level::Avx512(avx512) => {
            S::f32s::from_slice(simd, &x86::permute_16(avx512, table, index.as_slice()))
        }
        #[cfg(target_arch = "x86_64")]
        fearless_simd::Level::Avx2(avx2) => {
            S::f32s::from_slice(simd, &x86::permute_8(avx2, table, index.as_slice()))
        }
        #[cfg(target_arch = "aarch64")]
        fearless_simd::Level::Neon(_) => {
            let bytes = (index & 3) * 0x0404_0404 + 0x0302_0100;
            S::f32s::from_slice(simd, table).swizzle_dyn(bytes.to_bytes())
        }
        _ => gather(simd, table, index),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::{f32x8, f32x16, kernel, prelude::*, u32x8, u32x16};

    kernel!(
        #[inline(always)]
        pub(super) fn permute_8(simd: Avx2, table: &[f32], index: &[u32]) -> [f32; 8] {
            let table = f32x8::from_slice(simd, table).into();
            let index = u32x8::from_slice(simd, index).into();
            f32x8::simd_from(simd, _mm256_permutevar8x32_ps(table, index)).into()
        }
    );
    kernel!(
        #[inline(always)]
        pub(super) fn permute_16(simd: Avx512, table: &[f32], index: &[u32]) -> [f32; 16] {
            let table = f32x16::from_slice(simd, table).into();
            let index = u32x16::from_slice(simd, index).into();
            f32x16::simd_from(simd, _mm512_permutexvar_ps(index, table)).into()
        }
    );
    kernel!(
        #[inline(always)]
        pub(super) fn permute_32(simd: Avx512, table: &[f32], index: &[u32]) -> [f32; 16] {
            let low = f32x16::from_slice(simd, &table[..16]).into();
            let high = f32x16::from_slice(simd, &table[16..]).into();
            let index = u32x16::from_slice(simd, index).into();
            f32x16::simd_from(simd, _mm512_permutex2var_ps(low, index, high)).into()
        }
    );
}
