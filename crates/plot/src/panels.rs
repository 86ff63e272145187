//! Histograms, scatters and curves, in one panel or several.

use std::ops::Range;

use crate::axis::{Axis, Scale};
use crate::bins::Bins;
use crate::legend::Swatch;
use crate::picture::{Anchor, MARGIN, Picture, WIDTH};
use crate::style::{Colour, Look, Marker, Type};
use crate::{contour, font, scatter};

/// The room left of a panel for its upright axis.
const AXIS_ROOM: f64 = 62.0;
const GAP: f64 = 24.0;

/// What a [`Layer`] draws. Whatever is not finite is left out.
#[derive(Clone, Debug)]
pub enum Marks {
    /// A histogram.
    Bars(Bins, Colour),
    /// Any number of points. A few get the marker, if there is one, more get dots, and a crowd is
    /// counted in cells.
    Points(Vec<[f64; 2]>, Colour, Option<Marker>),
    /// A line through points.
    Curve(Vec<[f64; 2]>, Look),
    /// An upright line at this x.
    Rule(f64, Look),
    /// The line along which values on a grid equal a level.
    Contour {
        /// The grid's ascending places, across and up.
        axes: [Vec<f64>; 2],
        /// They run across first, from the bottom up.
        values: Vec<f64>,
        /// The value to follow.
        level: f64,
        /// Of the line.
        colour: Colour,
    },
}

/// One thing in a [`Pane`].
#[derive(Clone, Debug)]
pub struct Layer {
    /// For the legend, which lists each name once, and not the empty one.
    pub name: String,
    /// What it draws.
    pub marks: Marks,
}

impl Marks {
    /// These marks as a layer.
    pub fn named(self, name: impl Into<String>) -> Layer {
        let name = name.into();
        Layer { name, marks: self }
    }

    fn swatch(&self) -> Swatch {
        match *self {
            Self::Points(_, colour, Some(marker)) => Swatch::Marker(marker, colour),
            Self::Points(_, colour, None) | Self::Bars(_, colour) => Swatch::Patch(colour),
            Self::Curve(_, look) | Self::Rule(_, look) => Swatch::Line(look),
            Self::Contour { colour, .. } => {
                Swatch::Line(Look { colour, marker: None, dashes: None })
            }
        }
    }

    /// The values that axis 0 or 1 must show.
    fn reach(&self, axis: usize) -> Box<dyn Iterator<Item = f64> + '_> {
        match self {
            Self::Points(points, ..) | Self::Curve(points, _) => {
                Box::new(finite(points).map(move |point| point[axis]))
            }
            Self::Bars(bins, _) if axis == 0 => Box::new(bins.bars().flat_map(|bar| bar.0)),
            // On a logarithmic axis, a bar of one needs room below it.
            Self::Bars(bins, _) => Box::new(bins.bars().map(|bar| bar.1).chain([0.7])),
            Self::Contour { axes, .. } => Box::new(axes[axis].iter().copied()),
            Self::Rule(x, _) => Box::new((axis == 0).then_some(*x).into_iter()),
        }
    }

    fn draw(&self, picture: &mut Picture, x: &Scale, y: &Scale) {
        let place = |point: &[f64; 2]| (x.place(point[0]), y.place(point[1]));
        let Range { start: foot, end } = y.pixels;
        match *self {
            Self::Bars(ref bins, colour) => {
                for ([left, right], count) in bins.bars().filter(|bar| bar.1 > 0.0) {
                    let top = y.place(count).min(foot - 1.0);
                    let (left, right) = (x.place(left), x.place(right));
                    picture.rectangle([(left, top), ((right - 1.0).max(left + 1.0), foot)], colour);
                }
            }
            Self::Points(ref points, colour, marker) => {
                scatter::draw(picture, finite(points).map(place), colour, marker);
            }
            Self::Curve(ref points, look) => {
                picture.stroke(&Vec::from_iter(finite(points).map(place)), look);
            }
            Self::Contour { ref axes, ref values, level, colour } => {
                contour::draw(picture, [(x, &axes[0]), (y, &axes[1])], values, level, 1, colour);
            }
            Self::Rule(at, look) => picture.stroke(&[foot, end].map(|y| (x.place(at), y)), look),
        }
    }
}

fn finite(points: &[[f64; 2]]) -> impl Iterator<Item = &[f64; 2]> + Clone {
    points.iter().filter(|[x, y]| x.is_finite() && y.is_finite())
}

/// Layers on two axes.
#[derive(Clone, Debug)]
pub struct Pane {
    /// Above it, if not empty.
    pub heading: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Later ones lie on top.
    pub layers: Vec<Layer>,
}

/// One pane across the page, or several in rows of two, under one legend.
#[derive(Clone, Debug)]
pub struct Panels {
    /// What is shown.
    pub title: String,
    /// Of what, and how to read it.
    pub subtitle: String,
    /// Of each pane's data, in pixels. The page is 860 wide.
    pub height: f64,
    /// In reading order.
    pub panes: Vec<Pane>,
}

impl Panels {
    /// Lays the chart out.
    pub fn draw(&self) -> Picture {
        let mut picture = Picture::titled(&self.title, &self.subtitle);
        let mut keys: Vec<(&str, _)> = Vec::new();
        for layer in self.panes.iter().flat_map(|pane| &pane.layers) {
            if !layer.name.is_empty() && keys.iter().all(|key| key.0 != layer.name) {
                keys.push((&layer.name, layer.marks.swatch()));
            }
        }
        picture.legend(keys);

        let across = self.panes.len().clamp(1, 2);
        let stride = (WIDTH - 2.0 * MARGIN + GAP) / across as f64;
        for row in self.panes.chunks(across) {
            let has_headings = row.iter().any(|pane| !pane.heading.is_empty());
            picture.reserve(if has_headings { 36.0 } else { 0.0 });
            let top = picture.height;
            for (pane, place) in row.iter().zip(0u8..) {
                let left = MARGIN + f64::from(place) * stride;
                picture.height = top + self.height;
                pane.draw(&mut picture, left + AXIS_ROOM..left + stride - GAP, top);
            }
        }
        picture
    }
}

impl Pane {
    /// Its data takes the page from `top` to as far as that has been reserved.
    fn draw(&self, picture: &mut Picture, columns: Range<f64>, top: f64) {
        let reach = |axis| (self.layers.iter()).flat_map(move |layer| layer.marks.reach(axis));
        let bottom = picture.height;
        let x = self.x.fit(reach(0), columns.clone());
        let y = self.y.fit(reach(1), bottom..top);
        if !self.heading.is_empty() {
            let heading =
                font::shorten(&self.heading, Type::LABEL.size, columns.end - columns.start);
            picture.text(&heading, (columns.start, top - 13.0), Anchor::Start, Type::LABEL);
        }
        y.draw_upright(picture, columns);
        x.draw_across(picture, top..bottom);
        for layer in &self.layers {
            layer.marks.draw(picture, &x, &y);
        }
    }
}
