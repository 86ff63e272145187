//! Horizontal stacked bars.

use crate::axis::Axis;
use crate::font;
use crate::legend::Swatch;
use crate::picture::{Anchor, MARGIN, Picture, WIDTH};
use crate::style::{Colour, Type};

/// One row of a [`BarChart`].
#[derive(Clone, Debug)]
pub struct Bar {
    /// Left of the bar.
    pub name: String,
    /// Lengths, laid end to end. Those that are not positive and finite are left out.
    pub parts: Vec<(f64, Colour)>,
    /// Right of the bar.
    pub note: String,
}

impl Bar {
    fn shown(&self) -> impl Iterator<Item = &(f64, Colour)> {
        self.parts.iter().filter(|(length, _)| *length > 0.0 && length.is_finite())
    }
}

/// Bars on one scale.
#[derive(Clone, Debug)]
pub struct BarChart {
    /// What is shown.
    pub title: String,
    /// Of what, and how to read it.
    pub subtitle: String,
    /// What the lengths are, with their unit.
    pub axis: String,
    /// What the colours mean.
    pub legend: Vec<(String, Colour)>,
    /// From the top down.
    pub bars: Vec<Bar>,
}

impl BarChart {
    /// Lays the chart out.
    pub fn draw(&self) -> Picture {
        const TEXT_ROOM: f64 = WIDTH / 3.0;
        let mut picture = Picture::titled(&self.title, &self.subtitle);
        picture.legend(self.legend.iter().map(|(name, colour)| (&**name, Swatch::Patch(*colour))));

        let widest = |text: fn(&Bar) -> &str, style: Type| {
            let widths = self.bars.iter().map(|bar| font::width(text(bar), style.size));
            widths.fold(0.0, f64::max).min(TEXT_ROOM)
        };
        let left = MARGIN + widest(|bar| &bar.name, Type::LABEL) + 8.0;
        let right = WIDTH - MARGIN - widest(|bar| &bar.note, Type::NOTE);
        let row = (480.0 / self.bars.len() as f64).clamp(16.0, 32.0);
        let top = picture.reserve(row * self.bars.len() as f64);

        let axis = Axis::from_zero(&self.axis);
        let totals = self.bars.iter().map(|bar| bar.shown().map(|part| part.0).sum());
        let (x, rows) = (axis.fit(totals, left..right), top..picture.height);
        x.draw_across(&mut picture, rows);

        for (index, bar) in self.bars.iter().enumerate() {
            let (y, mut reached) = (top + row * (index as f64 + 0.5), 0.0);
            for &(length, colour) in bar.shown() {
                let corners = [
                    (x.place(reached), y - 0.35 * row),
                    (x.place(reached + length), y + 0.35 * row),
                ];
                picture.rectangle(corners, colour);
                reached += length;
            }
            for (text, x, anchor, style) in [
                (&bar.name, left - 8.0, Anchor::End, Type::LABEL),
                (&bar.note, x.place(reached) + 6.0, Anchor::Start, Type::NOTE),
            ] {
                picture.text(&font::shorten(text, style.size, TEXT_ROOM), (x, y), anchor, style);
            }
        }
        picture
    }
}
