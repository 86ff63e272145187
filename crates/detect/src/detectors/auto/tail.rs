//! How strong the evidence is that a cell is an error: by its distance from the others, or by how few
//! are like it. A strength above zero flags the cell.

use libm::{asinh, log1p, log10, sinh};
use serde::{Deserialize, Serialize};

/// No more of a column than this can be errors on one side.
const MOST_ERRORS: f64 = 0.05;
/// A column that ends abruptly still gets this much room for a tenfold rarer value.
const LEAST_DECADE: f64 = 0.25;
/// The edge lies this many decades beyond the values, and more where they are few.
const MARGIN: f64 = 0.1;
/// The price in decades of setting all rows aside. Beyond the first few, they pay their share of it.
const CROWD_PRICE: f64 = 400.0;
/// Being unusual counts for this much beside standing apart.
const UNUSUAL_WEIGHT: f64 = 0.3;

/// The strength of a kind of cell that `count` of `rows` training cells have. One in a thousand is on
/// the line, and the fewer they are, the less their share says about how often they would recur.
pub(super) fn rarity(count: usize, rows: usize) -> f64 {
    let count = count.max(1) as f64;
    log10(rows.max(1) as f64 / count) + 1.8 / (1.0 + count / 4.0) - 3.0
}

/// One side of a distribution of distances, on a scale that is linear near zero and logarithmic far
/// out. On that scale, even a heavy tail thins out tenfold in equal steps, or decades.
///
/// The farthest training values may be errors themselves. Setting *j* of them aside moves the edge in
/// to the next value, at a price that grows with *j*, and the edge is put where that sum is least.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tail {
    unit: f64,
    decade: f64,
    /// Beyond the first, a value is unusual. Beyond the second, whose price is higher, it also stands
    /// apart from all but a few.
    edges: [f64; 2],
}

impl Tail {
    /// `distance` gives those of `rows` values, from the greatest down, and zero for a value on the
    /// other side. Values lie at least a `grain` apart.
    pub(super) fn fit(rows: usize, distance: impl Fn(usize) -> f64, unit: f64, grain: f64) -> Self {
        let at = |rank: usize| asinh((distance(rank.min(rows - 1)).max(0.0) + grain / 2.0) / unit);
        // Of a column that is mostly one value, only the others show the tail.
        let on_side = partition_point(rows, |rank| distance(rank) > 0.0);
        let population = rows.min(2 * on_side);
        let inner = (population / 50).max(2);
        let outer = (population / 5).max(2 * inner);
        let measured = (at(inner) - at(outer)) / log10((outer + 1) as f64 / (inner + 1) as f64);
        let decade = if outer < on_side { measured.max(LEAST_DECADE) } else { LEAST_DECADE };

        let margin = MARGIN + 4.0 / (rows as f64).sqrt();
        let mut edges = [f64::MAX; 2];
        let (mut aside, most) = (0, ((MOST_ERRORS * rows as f64) as usize).max(2).min(rows / 4));
        while aside <= most {
            let crowd = CROWD_PRICE * aside.saturating_sub(4) as f64 / rows.max(400) as f64;
            let (place, ladder) = (at(aside), log10(1.0 + aside as f64));
            let prices = [ladder + crowd, 2.0 * (ladder + crowd)];
            for (edge, price) in edges.iter_mut().zip(prices) {
                *edge = edge.min(place + decade * (price + margin));
            }
            aside += 1 + aside / 16;
        }
        Self { unit, decade, edges }
    }

    /// The greatest distance that has no strength.
    pub(super) fn reach(&self) -> f64 {
        self.unit * sinh(self.edges[0])
    }

    pub(super) fn strength(&self, distance: f64) -> f64 {
        let place = asinh((distance / self.unit).min(f64::MAX));
        let [unusual, apart] = self.edges.map(|edge| ((place - edge) / self.decade).max(0.0));
        UNUSUAL_WEIGHT * log1p(unusual) + log1p(apart)
    }
}

/// The first number below `count` for which `holds` is false. It must be true only before that.
fn partition_point(count: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}
