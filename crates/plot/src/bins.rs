//! Counting values for a histogram, and choosing a unit in which they read well.

use crate::axis::Axis;
use crate::font;
use crate::style::Type;

/// The least and the greatest of the finite `values`, or zeros if there are none.
fn bounds(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let ranges = finite.map(|value| (value, value));
    (ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or_default()
}

/// Counts in bins of one width.
#[derive(Clone, Debug)]
pub struct Bins {
    start: f64,
    width: f64,
    counts: Vec<u64>,
}

impl Bins {
    /// Counts the finite `values` in about √n bins, and 60 at most. Whole numbers get bins of a
    /// whole width. Otherwise a bin ends at `edge`, if that is among the values.
    pub fn of(values: impl Iterator<Item = f64> + Clone, edge: Option<f64>) -> Self {
        let finite = values.filter(|value| value.is_finite());
        let (low, high) = bounds(finite.clone());
        let bins = finite.clone().count().isqrt().clamp(8, 60) as f64;
        let (mut start, mut width) = (low, (high - low) / bins);
        if width == 0.0 || finite.clone().all(|value| value.fract() == 0.0) {
            (start, width) = (low - 0.5, width.ceil().max(1.0));
        } else if let Some(edge) = edge.filter(|edge| (low + width..high).contains(edge)) {
            width = (edge - low) / ((edge - low) / width).floor().max(1.0);
        }
        let counts = vec![0; ((high - start) / width).ceil().clamp(1.0, bins + 1.0) as usize];
        Self { start, width, counts }.recount(finite)
    }

    /// The same bins, counting other values. Those beyond the bins go in the nearest.
    #[must_use]
    pub fn recount(&self, values: impl Iterator<Item = f64>) -> Self {
        let mut counts = vec![0; self.counts.len()];
        for value in values.filter(|value| value.is_finite()) {
            let bin = ((value - self.start) / self.width) as usize;
            counts[bin.min(self.counts.len() - 1)] += 1;
        }
        Self { counts, ..*self }
    }

    /// The two edges of each bin, and its count.
    pub fn bars(&self) -> impl Iterator<Item = ([f64; 2], f64)> {
        let edge = |bin: usize| self.start + bin as f64 * self.width;
        let bars = self.counts.iter().enumerate();
        bars.map(move |(bin, &count)| ([edge(bin), edge(bin + 1)], count as f64))
    }
}

/// An origin and a power of ten that give values of any size short, distinct ticks.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    origin: f64,
    power: i32,
}

impl Unit {
    /// For these values. Everyday ones are left as they are.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = bounds(values);
        let is_narrow = low < high && high - low < 1e-3 * high.abs();
        // A round number that lies near the values.
        let digits = (high.abs().log10().floor() - (high - low).log10().floor()) as usize;
        let round = is_narrow.then(|| format!("{low:.digits$e}").parse::<f64>().ok());
        let origin = round.flatten().filter(|round| round.is_finite()).unwrap_or(0.0);
        let size = (low - origin).abs().max((high - origin).abs());
        let power = match size {
            0.0 | 0.01..1e5 => 0,
            _ => (size.log10().floor() as i32).max(-300),
        };
        Self { origin, power }
    }

    /// Turns a value into this unit.
    pub fn converter(self) -> impl Fn(f64) -> f64 + Copy {
        let size = 10f64.powi(self.power);
        move |value| (value - self.origin) / size
    }

    /// A linear axis for the quantity called `name`, whose label gives this unit.
    pub fn axis(self, name: &str) -> Axis {
        let mut label = font::shorten(name, Type::LABEL.size, 180.0);
        if self.origin != 0.0 {
            let sign = if self.origin < 0.0 { '+' } else { '−' };
            label += &format!(" {sign} {:?}", self.origin.abs());
        }
        if self.power != 0 {
            label += &format!(", in units of 1e{}", self.power);
        }
        Axis::linear(label)
    }
}
