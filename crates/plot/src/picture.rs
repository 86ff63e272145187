//! The canvas: a list of shapes, laid out from the top down, in pixels.

use crate::font;
use crate::style::{Colour, Look, Marker, Type};

pub(crate) const WIDTH: f64 = 860.0;
pub(crate) const MARGIN: f64 = 20.0;

pub(crate) type Xy = (f64, f64);

/// Which part of a text lies at its position. Its middle is always level with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
    /// The middle of a text that reads from the bottom up.
    Upright,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Path { points: Vec<Xy>, width: f64, colour: Colour },
    Rectangle { corners: [Xy; 2], colour: Colour },
    Marker { at: Xy, marker: Marker, colour: Colour },
    Text { text: String, at: Xy, anchor: Anchor, style: Type },
}

/// A chart that has been laid out.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) shapes: Vec<Shape>,
    /// How far down the page has been used.
    pub(crate) height: f64,
}

impl Picture {
    pub(crate) fn titled(title: &str, subtitle: &str) -> Self {
        let mut picture = Self { shapes: Vec::new(), height: MARGIN * 0.7 };
        picture.paragraph(title, Type::TITLE);
        picture.paragraph(subtitle, Type::NOTE);
        picture.reserve(6.0);
        picture
    }

    /// Takes the next `height` pixels of the page, and returns their top.
    pub(crate) fn reserve(&mut self, height: f64) -> f64 {
        self.height += height;
        self.height - height
    }

    fn paragraph(&mut self, text: &str, style: Type) {
        for line in font::wrap(text, style.size, WIDTH - 2.0 * MARGIN) {
            let middle = self.reserve(style.line_height()) + style.line_height() / 2.0;
            self.text(line, (MARGIN, middle), Anchor::Start, style);
        }
    }

    pub(crate) fn text(&mut self, text: &str, at: Xy, anchor: Anchor, style: Type) {
        // XML has no way to write these, even escaped.
        let unwritable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        let text = text.replace(unwritable, "\u{fffd}");
        self.shapes.push(Shape::Text { text, at, anchor, style });
    }

    pub(crate) fn path(&mut self, points: impl Into<Vec<Xy>>, width: f64, colour: Colour) {
        self.shapes.push(Shape::Path { points: points.into(), width, colour });
    }

    pub(crate) fn rectangle(&mut self, corners: [Xy; 2], colour: Colour) {
        self.shapes.push(Shape::Rectangle { corners, colour });
    }

    pub(crate) fn marker(&mut self, at: Xy, marker: Marker, colour: Colour) {
        self.shapes.push(Shape::Marker { at, marker, colour });
    }

    /// The line of `look` through `points`, without markers.
    pub(crate) fn stroke(&mut self, points: &[Xy], look: Look) {
        let Some((dash, gap)) = look.dashes else {
            return self.path(points, 2.0, look.colour);
        };
        for pair in points.windows(2) {
            let ((x, y), (dx, dy)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
            let length = dx.hypot(dy);
            let dashes = (length / (dash + gap)).round().max(1.0);
            for index in 0..dashes as usize {
                let along = |part: f64| (index as f64 + part) / dashes;
                let ends = [along(0.0), along(dash / (dash + gap))];
                self.path(ends.map(|t| (x + t * dx, y + t * dy)), 1.4, look.colour);
            }
        }
    }
}
