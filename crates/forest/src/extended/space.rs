//! The coordinates that splits and distances are measured in.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

/// No coordinate is larger, so that no projection overflows. The training rows lie within ±1.
pub(super) const FAR: f32 = 1e15;

/// What training saw of one feature.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) low: f64,
    pub(super) high: f64,
    /// A typical value. Coordinates are measured from it, and so are finest around it.
    pub(super) centre: f64,
}

impl Column {
    /// The whole range could overflow.
    fn half_range(&self) -> f64 {
        0.5 * self.high - 0.5 * self.low
    }

    pub(super) fn is_valid(&self) -> bool {
        self.half_range().is_finite() && (self.low..=self.high).contains(&self.centre)
    }
}

/// A feature that varies.
#[derive(Clone, Copy, Debug)]
struct Axis {
    feature: usize,
    half_centre: f64,
    half_unit: f64,
}

impl Axis {
    /// It is rounded only after the origin and the unit are gone, so neither decides how.
    #[inline(always)]
    fn coordinate(&self, value: f64) -> f32 {
        let exact = (0.5 * value - self.half_centre) / self.half_unit;
        // Unlike `clamp`, this turns NaN into a number, which finds a leaf in any tree.
        let above = if exact as f32 > -FAR { exact as f32 } else { -FAR };
        if above < FAR { above } else { FAR }
    }
}

/// Turns rows into points, which have an axis for each feature that varied in training.
#[derive(Clone, Debug)]
pub(super) struct Space {
    axes: Vec<Axis>,
    /// The range of the training rows along each axis, at most 1.
    pub(super) spans: Vec<f64>,
    /// The other features, each with half of its one value.
    constants: Vec<(usize, f64)>,
}

impl Space {
    pub(super) fn new(columns: &[Column], auto_scale: bool) -> Self {
        let widest = columns.iter().map(Column::half_range).fold(0.0, f64::max);
        let (mut axes, mut spans, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (feature, column) in columns.iter().enumerate() {
            let (half_centre, half_range) = (0.5 * column.centre, column.half_range());
            if half_range == 0.0 {
                constants.push((feature, half_centre));
                continue;
            }
            let half_unit = if auto_scale { half_range } else { widest };
            spans.push(half_range / half_unit);
            axes.push(Axis { feature, half_centre, half_unit });
        }
        Self { axes, spans, constants }
    }

    pub(super) fn axes(&self) -> usize {
        self.axes.len()
    }

    /// The feature of `axis`, and what turns its values into coordinates.
    pub(super) fn axis(&self, axis: usize) -> (usize, impl Fn(f64) -> f32) {
        let axis = self.axes[axis];
        (axis.feature, move |value| axis.coordinate(value))
    }

    /// Writes the coordinates of `row` to the start of `point`.
    #[inline(always)]
    pub(super) fn place(&self, row: ArrayView1<f64>, point: &mut [f32]) {
        for (coordinate, axis) in point.iter_mut().zip(&self.axes) {
            *coordinate = axis.coordinate(row[axis.feature]);
        }
    }

    /// Whether `row` differs in a feature that never varied. Such a feature has no range, so in
    /// any unit the row is infinitely many ranges away.
    #[inline(always)]
    pub(super) fn is_outside(&self, row: ArrayView1<f64>) -> bool {
        self.changed_constants(row).next().is_some()
    }

    /// The features that never varied, but differ in `row`.
    #[inline(always)]
    pub(super) fn changed_constants(&self, row: ArrayView1<f64>) -> impl Iterator<Item = usize> {
        let changed =
            self.constants.iter().filter(move |&&(feature, half)| 0.5 * row[feature] != half);
        changed.map(|&(feature, _)| feature)
    }
}
