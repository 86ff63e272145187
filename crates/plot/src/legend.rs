//! The legend, which takes rows of its own above the data and so covers none.

use crate::font;
use crate::picture::{Anchor, MARGIN, Picture, WIDTH};
use crate::style::{Colour, Look, Marker, Type};

#[derive(Clone, Copy)]
pub(crate) enum Swatch {
    Line(Look),
    Patch(Colour),
    Marker(Marker, Colour),
}

impl Picture {
    pub(crate) fn legend<'a>(&mut self, keys: impl IntoIterator<Item = (&'a str, Swatch)>) {
        const SWATCH: f64 = 24.0;
        const ROW: f64 = 22.0;
        let (mut x, mut y) = (WIDTH, 0.0);
        for (name, swatch) in keys {
            let name = font::shorten(name, Type::LABEL.size, WIDTH / 2.0);
            let width = SWATCH + 6.0 + font::width(&name, Type::LABEL.size);
            if x + width > WIDTH - MARGIN {
                (x, y) = (MARGIN, self.reserve(ROW) + ROW / 2.0);
            }
            let middle = (x + SWATCH / 2.0, y);
            match swatch {
                Swatch::Line(look) => {
                    self.stroke(&[(x, y), (x + SWATCH, y)], look);
                    if let Some(marker) = look.marker {
                        self.marker(middle, marker, look.colour);
                    }
                }
                Swatch::Patch(colour) => {
                    self.rectangle([(x + 4.0, y - 6.0), (x + SWATCH, y + 6.0)], colour)
                }
                Swatch::Marker(marker, colour) => self.marker(middle, marker, colour),
            }
            self.text(&name, (x + SWATCH + 6.0, y), Anchor::Start, Type::LABEL);
            x += width + 18.0;
        }
        self.reserve(10.0);
    }
}
