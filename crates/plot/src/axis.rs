//! Axes: their ranges, ticks and grid lines.

use std::ops::Range;

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;
use plotters::data::float::FloatPrettyPrinter;

use crate::font;
use crate::picture::{Anchor, Picture};
use crate::style::{Colour, Type};

/// What an axis shows. Its range comes from the data.
#[derive(Clone, Debug)]
pub struct Axis {
    label: String,
    kind: Kind,
    ticks: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Linear,
    FromZero,
    Logarithmic,
}

impl Axis {
    /// Spans the data. The label should name the unit.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: Kind::Linear, ticks: None }
    }

    /// Spans zero and the data.
    pub fn from_zero(label: impl Into<String>) -> Self {
        Self { kind: Kind::FromZero, ..Self::linear(label) }
    }

    /// Has ticks at the powers of ten. Values that are not positive are left out.
    pub fn logarithmic(label: impl Into<String>) -> Self {
        Self { kind: Kind::Logarithmic, ..Self::linear(label) }
    }

    /// Puts the ticks at these ascending values.
    #[must_use]
    pub fn with_ticks(self, ticks: Vec<f64>) -> Self {
        Self { ticks: Some(ticks), ..self }
    }

    fn spread(&self, value: f64) -> f64 {
        if self.kind == Kind::Logarithmic { value.log10() } else { value }
    }

    pub(crate) fn can_show(&self, value: f64) -> bool {
        self.spread(value).is_finite()
    }

    /// Spans `range` and no more, unless that is empty.
    pub(crate) fn fit_exactly(&self, range: Range<f64>, pixels: Range<f64>) -> Scale<'_> {
        let mut scale = self.fit([range.start, range.end].into_iter(), pixels);
        if !range.is_empty() {
            scale.range = range;
        }
        scale
    }

    /// Fits the axis to `values`, from the pixel of the least to that of the greatest.
    pub(crate) fn fit(&self, values: impl Iterator<Item = f64>, pixels: Range<f64>) -> Scale<'_> {
        let zero = (self.kind == Kind::FromZero).then_some(0.0);
        let spread = values.filter(|&value| self.can_show(value)).map(|value| self.spread(value));
        let bounds = spread
            .chain(zero)
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = bounds.unwrap_or_default();
        let pad = if high > low { 0.04 * (high - low) } else { low.abs().max(1.0) / 2.0 };
        let start = if zero == Some(low) { low } else { low - pad };
        Scale { axis: self, range: start..high + pad, pixels }
    }
}

/// An axis that has been given its place on the page.
pub(crate) struct Scale<'a> {
    axis: &'a Axis,
    /// Of [`Axis::spread`] values.
    range: Range<f64>,
    pub pixels: Range<f64>,
}

impl Scale<'_> {
    /// Values beyond the axis go to its ends.
    pub fn place(&self, value: f64) -> f64 {
        let share =
            (self.axis.spread(value) - self.range.start) / (self.range.end - self.range.start);
        self.pixels.start + share.clamp(0.0, 1.0) * (self.pixels.end - self.pixels.start)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let Range { start, end } = self.range;
        let values = match (&self.axis.ticks, self.axis.kind) {
            (Some(ticks), _) => ticks.clone(),
            (None, Kind::Logarithmic) => {
                (start.ceil() as i32..=end.floor() as i32).map(|power| 10f64.powi(power)).collect()
            }
            (None, _) => RangedCoordf64::from(start..end).key_points(10),
        };
        let printer =
            FloatPrettyPrinter { allow_scientific: false, min_decimal: 0, max_decimal: 6 };
        values
            .into_iter()
            .filter(move |&value| (start..=end).contains(&self.axis.spread(value)))
            .map(move |value| (self.place(value), printer.print(value)))
    }

    /// Draws it below `rows`, the pixels that the data takes, which must be the last reserved.
    pub fn draw_across(&self, picture: &mut Picture, rows: Range<f64>) {
        let mut free_from = f64::MIN;
        for (x, label) in self.ticks() {
            picture.path([(x, rows.start), (x, rows.end + 4.0)], 0.7, Colour::FAINT);
            let half = font::width(&label, Type::NOTE.size) / 2.0 + 2.0;
            if x - half > free_from {
                picture.text(&label, (x, rows.end + 14.0), Anchor::Middle, Type::NOTE);
                free_from = x + half;
            }
        }
        let Range { start, end } = self.pixels;
        picture.path([(start, rows.end), (end, rows.end)], 1.0, Colour::MUTED);
        picture.text(
            &self.axis.label,
            ((start + end) / 2.0, rows.end + 36.0),
            Anchor::Middle,
            Type::LABEL,
        );
        picture.reserve(48.0);
    }

    /// Draws it left of `columns`, the pixels that the data takes.
    pub fn draw_upright(&self, picture: &mut Picture, columns: Range<f64>) {
        let mut name_offset: f64 = 52.0;
        for (y, label) in self.ticks() {
            name_offset = name_offset.max(font::width(&label, Type::NOTE.size) + 18.0);
            picture.path([(columns.start - 4.0, y), (columns.end, y)], 0.7, Colour::FAINT);
            picture.text(&label, (columns.start - 8.0, y), Anchor::End, Type::NOTE);
        }
        let Range { start, end } = self.pixels;
        picture.path([(columns.start, start), (columns.start, end)], 1.0, Colour::MUTED);
        picture.text(
            &self.axis.label,
            (columns.start - name_offset, (start + end) / 2.0),
            Anchor::Upright,
            Type::LABEL,
        );
    }
}
