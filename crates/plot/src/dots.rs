//! Values with intervals, in groups on one scale.

use crate::axis::Axis;
use crate::font;
use crate::legend::Swatch;
use crate::picture::{Anchor, MARGIN, Picture, WIDTH};
use crate::style::{Colour, Look, Marker, Type};

const LANE: f64 = 9.0;
const PADDING: f64 = 7.0;

/// One value of a [`DotGroup`].
#[derive(Clone, Copy, Debug)]
pub struct Dot {
    /// Its place among the chart's series.
    pub series: usize,
    /// One that is not finite is left out.
    pub value: f64,
    /// Drawn as a line through it.
    pub interval: Option<[f64; 2]>,
}

/// Values that are compared with one another.
#[derive(Clone, Debug)]
pub struct DotGroup {
    /// Left of the dots.
    pub name: String,
    /// Below the name.
    pub note: String,
    /// Each on the line of its series.
    pub dots: Vec<Dot>,
}

/// Groups of dots, one below another.
#[derive(Clone, Debug)]
pub struct DotChart {
    /// What is shown.
    pub title: String,
    /// Of what, and how to read it.
    pub subtitle: String,
    /// The horizontal axis.
    pub axis: Axis,
    /// A value to mark with a broken line, and its name.
    pub reference: (f64, String),
    /// Their names and looks.
    pub series: Vec<(String, Look)>,
    /// From the top down.
    pub groups: Vec<DotGroup>,
}

impl DotChart {
    /// Lays the chart out.
    pub fn draw(&self) -> Picture {
        const TEXT_ROOM: f64 = WIDTH / 3.0;
        let mut picture = Picture::titled(&self.title, &self.subtitle);
        let marker = |look: &Look| look.marker.unwrap_or(Marker::Circle);
        let keys = self
            .series
            .iter()
            .map(|(name, look)| (&**name, Swatch::Marker(marker(look), look.colour)));
        picture.legend(keys.chain([(&*self.reference.1, Swatch::Line(Look::REFERENCES[0]))]));

        let texts = self.groups.iter().flat_map(|group| [&group.name, &group.note]);
        let widest = texts.map(|text| font::width(text, Type::LABEL.size)).fold(0.0, f64::max);
        let (left, right) = (MARGIN + widest.min(TEXT_ROOM) + 12.0, WIDTH - MARGIN);
        let lanes = LANE * self.series.len() as f64;
        let height = lanes.max(28.0) + 2.0 * PADDING;
        let (top, bottom) = (picture.reserve(height * self.groups.len() as f64), picture.height);
        let dots = self.groups.iter().flat_map(|group| &group.dots);
        let values = dots.flat_map(|dot| dot.interval.into_iter().flatten().chain([dot.value]));
        let x = self.axis.fit(values.chain([self.reference.0]), left..right);
        for band in (0..self.groups.len()).step_by(2).map(|index| top + height * index as f64) {
            picture.rectangle([(MARGIN - 6.0, band), (right, band + height)], Colour::WASH);
        }
        x.draw_across(&mut picture, top..bottom);
        picture.stroke(&[top, bottom].map(|y| (x.place(self.reference.0), y)), Look::REFERENCES[0]);

        for (index, group) in self.groups.iter().enumerate() {
            let middle = top + height * (index as f64 + 0.5);
            for (text, y, style) in
                [(&group.name, -8.0, Type::LABEL), (&group.note, 9.0, Type::NOTE)]
            {
                let text = font::shorten(text, style.size, TEXT_ROOM);
                picture.text(&text, (MARGIN, middle + y), Anchor::Start, style);
            }
            for dot in group.dots.iter().filter(|dot| self.axis.can_show(dot.value)) {
                let Some((_, look)) = self.series.get(dot.series) else { continue };
                let y = middle - lanes / 2.0 + LANE * (dot.series as f64 + 0.5);
                if let Some(ends) =
                    dot.interval.filter(|ends| ends.iter().all(|&end| self.axis.can_show(end)))
                {
                    picture.path(ends.map(|end| (x.place(end), y)), 1.6, look.colour);
                }
                picture.marker((x.place(dot.value), y), marker(look), look.colour);
            }
        }
        picture
    }
}
