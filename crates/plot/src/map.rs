//! A plane painted by value or by region, with contours and points.

use std::ops::Range;

use crate::axis::{Axis, Scale};
use crate::bins::Unit;
use crate::legend::Swatch;
use crate::picture::{Anchor, MARGIN, Picture, WIDTH, Xy};
use crate::style::{Colour, Look, Marker, Type};

const SIDE: f64 = 620.0;
/// Values are painted in this many shades, so that neighbours merge and files stay small.
const SHADES: f64 = 32.0;
const MOST_DOTS: usize = 4000;
const MOST_KEYS: usize = 30;
const CONTOUR: Look = Look { colour: Colour(0x00, 0x45, 0x9e), marker: None, dashes: None };

/// What is known at each point of a map's grid. Points run across first, from the bottom up.
#[derive(Clone, Debug)]
pub enum Paint {
    /// A number, shown beside a colour bar.
    Values {
        /// One for each point.
        values: Vec<f64>,
        /// The ends of the colour bar.
        range: Range<f64>,
        /// What the numbers are.
        label: String,
        /// A value at which to draw a line, with its name for the legend.
        contour: Option<(f64, String)>,
    },
    /// One of some regions, or none.
    Regions {
        /// For each point, a place in `names`.
        places: Vec<Option<u32>>,
        /// Region *i* has [`Colour::of_category`]`(i)`.
        names: Vec<String>,
    },
}

/// A map over an evenly spaced grid.
#[derive(Clone, Debug)]
pub struct Map {
    /// What is shown.
    pub title: String,
    /// Of what, and how to read it.
    pub subtitle: String,
    /// The name of each axis, across and up, with its two or more ascending values.
    pub axes: [(String, Vec<f64>); 2],
    /// The background.
    pub paint: Paint,
    /// Drawn on top, each in the colour of its region if it has one. Of many, an even share is drawn.
    pub dots: Vec<([f64; 2], Option<u32>)>,
    /// What the dots are, for the legend.
    pub dots_name: String,
}

impl Map {
    /// Lays the map out.
    pub fn draw(&self) -> Picture {
        let mut picture = Picture::titled(&self.title, &self.subtitle);
        picture.legend(self.keys());
        let top = picture.reserve(SIDE);
        let (bottom, columns) = (top + SIDE, MARGIN + 70.0..WIDTH - MARGIN - 110.0);
        let units = self.axes.each_ref().map(|(_, values)| Unit::of(values.iter().copied()));
        let axes = [0, 1].map(|axis| units[axis].axis(&self.axes[axis].0));
        let converters = units.map(Unit::converter);
        let grid = [0, 1]
            .map(|axis| Vec::from_iter(self.axes[axis].1.iter().copied().map(converters[axis])));
        let [across, up] = grid.each_ref().map(Vec::as_slice);
        let x = axes[0].fit_exactly(across[0]..across[across.len() - 1], columns.clone());
        let y = axes[1].fit_exactly(up[0]..up[up.len() - 1], bottom..top);
        y.draw_upright(&mut picture, columns.clone());
        x.draw_across(&mut picture, top..bottom);

        let cells = Cells { x: &x, y: &y, across: across.len(), up: up.len() };
        match &self.paint {
            Paint::Values { values, range, label, contour } => {
                cells.fill(&mut picture, |point| {
                    shade((values[point] - range.start) / (range.end - range.start))
                });
                let level = contour.as_ref().map(|contour| contour.0);
                if let Some(level) = level {
                    let grid = [(&x, across), (&y, up)];
                    crate::contour::draw(
                        &mut picture,
                        grid,
                        values,
                        level,
                        cells.stride(),
                        CONTOUR.colour,
                    );
                }
                colour_bar(&mut picture, label, range, level, columns.end + 66.0, bottom..top);
            }
            Paint::Regions { places, .. } => {
                let colour = |place| Colour::of_category(place as usize).paler().paler();
                cells.fill(&mut picture, |point| places[point].map_or(Colour::WHITE, colour));
            }
        }
        for &([across, up], region) in
            self.dots.iter().step_by(self.dots.len().div_ceil(MOST_DOTS).max(1))
        {
            let (x, y) = (x.place(converters[0](across)), y.place(converters[1](up)));
            let colour = region.map_or(Colour::INK, |place| Colour::of_category(place as usize));
            let half = if self.dots.len() > 500 { 0.9 } else { 1.7 };
            picture.rectangle([(x - half, y - half), (x + half, y + half)], colour);
        }
        picture
    }

    fn keys(&self) -> Vec<(&str, Swatch)> {
        let mut keys = vec![(&self.dots_name[..], Swatch::Marker(Marker::Square, Colour::INK))];
        match &self.paint {
            Paint::Values { contour, .. } => {
                keys.extend(contour.iter().map(|(_, name)| (&name[..], Swatch::Line(CONTOUR))))
            }
            Paint::Regions { names, .. } => {
                let named = names.iter().enumerate().take(MOST_KEYS);
                keys.extend(named.map(|(place, name)| {
                    (&name[..], Swatch::Patch(Colour::of_category(place).paler().paler()))
                }));
            }
        }
        keys
    }
}

fn shade(share: f64) -> Colour {
    Colour::of_share((share * SHADES).round() / SHADES)
}

/// A grid's place on the page.
struct Cells<'a> {
    x: &'a Scale<'a>,
    y: &'a Scale<'a>,
    across: usize,
    up: usize,
}

impl Cells<'_> {
    /// The pixel of a position that is counted in points.
    fn pixel(&self, across: f64, up: f64) -> Xy {
        let along = |pixels: &Range<f64>, at: f64, points: usize| {
            pixels.start + (at / (points - 1) as f64).clamp(0.0, 1.0) * (pixels.end - pixels.start)
        };
        (along(&self.x.pixels, across, self.across), along(&self.y.pixels, up, self.up))
    }

    /// Cells smaller than a pixel are passed over.
    fn stride(&self) -> usize {
        self.across.max(self.up).div_ceil(SIDE as usize)
    }

    fn fill(&self, picture: &mut Picture, colour_of: impl Fn(usize) -> Colour) {
        let stride = self.stride();
        for up in (0..self.up).step_by(stride) {
            let line = (0..self.across)
                .step_by(stride)
                .map(|across| (across, colour_of(up * self.across + across)));
            for run in Vec::from_iter(line).chunk_by(|a, b| a.1 == b.1) {
                // Each reaches under those that come later, so that no seam shows between them.
                let reach = 2.0 * stride as f64;
                let from = self.pixel(run[0].0 as f64 - 0.5, up as f64 - 0.5);
                let to = self.pixel(run[run.len() - 1].0 as f64 + reach, up as f64 + reach);
                picture.rectangle([(from.0, to.1), (to.0, from.1)], run[0].1);
            }
        }
    }
}

fn colour_bar(
    picture: &mut Picture,
    label: &str,
    range: &Range<f64>,
    level: Option<f64>,
    left: f64,
    pixels: Range<f64>,
) {
    let (axis, right) = (Axis::linear(""), left + 18.0);
    let scale = axis.fit_exactly(range.clone(), pixels.clone());
    scale.draw_upright(picture, left..left);
    let at = |share: f64| pixels.start + share.clamp(0.0, 1.0) * (pixels.end - pixels.start);
    for step in (0..=SHADES as u32).map(f64::from) {
        picture.rectangle(
            [(left, pixels.end), (right, at((step - 0.5) / SHADES))],
            shade(step / SHADES),
        );
    }
    if let Some(level) = level.filter(|level| range.contains(level)) {
        picture.path([left, right].map(|x| (x, scale.place(level))), 2.5, CONTOUR.colour);
    }
    picture.text(label, (right + 16.0, at(0.5)), Anchor::Upright, Type::LABEL);
}
