use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdBase, u32x16};

/// The rows that are scored together.
pub(crate) const BLOCK_ROWS: usize = 512;

/// One bit for each row of a block: row *r* is bit *r* % 32 of word *r* / 32.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Mask(pub(super) [u32; BLOCK_ROWS / 32]);

/// A mask in registers.
pub(super) type Bits<S> = u32x16<S>;

impl Mask {
    pub(super) const NONE: Self = Self([0; _]);
    pub(super) const ALL: Self = Self([u32::MAX; _]);

    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> Bits<S> {
        Bits::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn store<S: Simd>(&mut self, bits: Bits<S>) {
        bits.store_array(&mut self.0);
    }

    /// Sets the rows of the `group`th run of `N` vectors, given `lanes` bits for each vector.
    #[inline(always)]
    pub(super) fn set_group<const N: usize>(&mut self, group: usize, lanes: usize, bits: [u64; N]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.0);
        let bytes = &mut bytes[group * N * lanes / 8..][..N * lanes / 8];
        let vectors_per_store = 8usize.div_ceil(lanes);
        let stores = bytes.chunks_exact_mut(lanes.div_ceil(8));
        for (store, bits) in stores.zip(bits.chunks_exact(vectors_per_store)) {
            let joined = bits.iter().rfold(0, |higher, bits| higher << lanes | bits);
            store.copy_from_slice(&joined.to_le_bytes()[..store.len()]);
        }
    }

    pub(super) fn set(&mut self, row: usize, value: bool) {
        let word = &mut self.0[row / 32];
        *word = *word & !(1 << (row % 32)) | u32::from(value) << (row % 32);
    }
}

/// The place of a mask in a worker's array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot(pub(super) u16);

impl Slot {
    /// Always holds [`Mask::NONE`].
    pub(super) const NONE: Self = Self(0);
    /// Always holds [`Mask::ALL`].
    pub(super) const ALL: Self = Self(1);
    /// Takes results that nothing reads.
    pub(super) const DISCARD: Self = Self(2);
    pub(super) const RESERVED: usize = 3;

    pub(super) fn at(index: usize) -> Self {
        Self(index.try_into().expect("a group is small enough for its slots"))
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }
}
