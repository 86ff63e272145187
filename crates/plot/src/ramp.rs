//! Colours for scores and for categories.

use crate::style::{Colour, Look};

/// From pale yellow to dark red. It only ever darkens, so it reads in grey and to every eye.
const STOPS: [[f64; 3]; 5] = [
    [255.0, 255.0, 217.0],
    [254.0, 217.0, 118.0],
    [253.0, 141.0, 60.0],
    [227.0, 26.0, 28.0],
    [128.0, 0.0, 38.0],
];

impl Colour {
    /// The paper.
    pub const WHITE: Self = Self(0xff, 0xff, 0xff);

    /// The colour of a `share` from 0 to 1. NaN is white.
    pub fn of_share(share: f64) -> Self {
        if share.is_nan() {
            return Self::WHITE;
        }
        let along = share.clamp(0.0, 1.0) * (STOPS.len() - 1) as f64;
        let stop = (along as usize).min(STOPS.len() - 2);
        let (from, to) = (STOPS[stop], STOPS[stop + 1]);
        let mixed = |c: usize| (from[c] + (along - stop as f64) * (to[c] - from[c])).round() as u8;
        Self(mixed(0), mixed(1), mixed(2))
    }

    /// A colour for category number `index`. Beyond the first dozen, they are only told from their
    /// neighbours.
    pub fn of_category(index: usize) -> Self {
        let named = Look::SERIES.map(|look| look.colour).into_iter().chain(Self::PARTS);
        let spread = |step: usize| (40 + index * step % 180) as u8;
        named.into_iter().nth(index).unwrap_or(Self(spread(67), spread(109), spread(41)))
    }

    /// Six hexadecimal digits, as in `FFD976`.
    pub fn hex(self) -> String {
        format!("{:02X}{:02X}{:02X}", self.0, self.1, self.2)
    }
}
