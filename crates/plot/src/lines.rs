//! Lines through points with intervals.

use crate::axis::Axis;
use crate::legend::Swatch;
use crate::picture::{MARGIN, Picture, WIDTH};
use crate::style::{Colour, Look};

const PLOT_HEIGHT: f64 = 360.0;
/// Markers are set this far apart sideways, so that equal values do not hide each other. The lines
/// are not: a steep one would seem to rise or fall.
const DODGE: f64 = 2.5;

/// One value of a line.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    x: f64,
    y: f64,
    interval: Option<[f64; 2]>,
}

impl Point {
    /// A point without an interval. One that is not finite is left out.
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, y, interval: None }
    }

    /// The same, with an interval for `y`.
    #[must_use]
    pub fn within(self, low: f64, high: f64) -> Self {
        Self { interval: Some([low, high]), ..self }
    }
}

/// One series.
#[derive(Clone, Debug)]
pub struct Line {
    /// For the legend.
    pub name: String,
    /// Its colour, marker and dashes.
    pub look: Look,
    /// Joined in this order.
    pub points: Vec<Point>,
}

/// A tinted region, from some x to the right edge.
#[derive(Clone, Debug)]
pub struct Shade {
    /// For the legend.
    pub name: String,
    /// Where it starts.
    pub from: f64,
}

/// Lines on two axes.
#[derive(Clone, Debug)]
pub struct LineChart {
    /// What is shown.
    pub title: String,
    /// Of what, and how to read it.
    pub subtitle: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Later lines lie on top.
    pub lines: Vec<Line>,
    /// Behind the lines.
    pub shade: Option<Shade>,
}

impl LineChart {
    /// Lays the chart out.
    pub fn draw(&self) -> Picture {
        let mut picture = Picture::titled(&self.title, &self.subtitle);
        let keys = self.lines.iter().map(|line| (&*line.name, Swatch::Line(line.look)));
        let shade_key = self.shade.iter().map(|shade| (&*shade.name, Swatch::Patch(Colour::WASH)));
        picture.legend(keys.chain(shade_key));

        let top = picture.reserve(PLOT_HEIGHT);
        let (bottom, columns) = (top + PLOT_HEIGHT, MARGIN + 60.0..WIDTH - MARGIN);
        let points = || self.lines.iter().flat_map(|line| self.shown(line));
        let heights =
            points().flat_map(|point| point.interval.into_iter().flatten().chain([point.y]));
        let x = self.x.fit(points().map(|point| point.x), columns.clone());
        let y = self.y.fit(heights, bottom..top);
        if let Some(shade) = &self.shade {
            picture.rectangle([(x.place(shade.from), top), (columns.end, bottom)], Colour::WASH);
        }
        y.draw_upright(&mut picture, columns);
        x.draw_across(&mut picture, top..bottom);

        let marked = self.lines.iter().filter(|line| line.look.marker.is_some()).count();
        let mut offsets =
            (0..marked).map(|index| DODGE * (index as f64 - (marked - 1) as f64 / 2.0));
        for line in &self.lines {
            let Look { colour, marker, .. } = line.look;
            let offset = marker.and_then(|_| offsets.next()).unwrap_or(0.0);
            let place = |point: &Point| (x.place(point.x), y.place(point.y));
            picture.stroke(&Vec::from_iter(self.shown(line).map(place)), line.look);
            for point in self.shown(line) {
                let at = (place(point).0 + offset, place(point).1);
                for end in point.interval.into_iter().flatten().filter(|&end| self.y.can_show(end))
                {
                    let end = y.place(end);
                    picture.path([at, (at.0, end)], 1.2, colour);
                    picture.path([(at.0 - 3.0, end), (at.0 + 3.0, end)], 1.2, colour);
                }
                if let Some(marker) = marker {
                    picture.marker(at, marker, colour);
                }
            }
        }
        picture
    }

    fn shown<'a>(&self, line: &'a Line) -> impl Iterator<Item = &'a Point> {
        line.points.iter().filter(|point| self.x.can_show(point.x) && self.y.can_show(point.y))
    }
}
