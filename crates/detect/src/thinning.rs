use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Picks which rows of a stream to score, without knowing its length: all of the first K, and then
/// the *j*th with chance K / *j*. That is about K (ln(*n* / K) + 1) of *n* rows.
///
/// Early rows are favoured, so figures about the whole stream need each row's
/// [`weight`](Self::weight).
#[derive(Clone, Debug)]
pub struct Thinning {
    least: u64,
    seen: u64,
    rng: Pcg64Mcg,
}

impl Thinning {
    /// `least` is K.
    pub fn new(least: u64, seed: u64) -> Self {
        Self { least, seen: 0, rng: Pcg64Mcg::seed_from_u64(seed) }
    }

    /// Which of the next `rows` rows to score, counted from the first of them.
    pub fn pick(&mut self, rows: u32) -> Vec<u32> {
        let is_picked = |_: &u32| {
            self.seen += 1;
            let below_seen = (u128::from(self.rng.next_u64()) * u128::from(self.seen)) >> 64;
            below_seen < self.least.into()
        };
        (0..rows).filter(is_picked).collect()
    }

    /// How many rows have gone by, picked or not.
    pub fn seen(&self) -> u64 {
        self.seen
    }

    /// How many rows the stream's row number `row`, counted from zero, stands for if it is picked.
    pub fn weight(&self, row: u64) -> f64 {
        ((row + 1) as f64 / self.least as f64).max(1.0)
    }
}
