//! Points of any number, in a bounded number of shapes.

use crate::picture::{Picture, WIDTH, Xy};
use crate::style::{Colour, Marker};

const MOST_MARKERS: usize = 300;
const MOST_DOTS: usize = 5000;
const DOT_RADIUS: f64 = 1.3;
/// The side of a cell, in pixels.
const CELL: f64 = 4.0;
const SHADES: u32 = 5;

pub(crate) fn draw(
    picture: &mut Picture,
    points: impl Iterator<Item = Xy> + Clone,
    colour: Colour,
    marker: Option<Marker>,
) {
    match (points.clone().take(MOST_DOTS + 1).count(), marker) {
        (..=MOST_MARKERS, Some(marker)) => points.for_each(|at| picture.marker(at, marker, colour)),
        (count @ ..=MOST_DOTS, _) => {
            let radius = DOT_RADIUS * if count <= 1000 { 1.5 } else { 1.0 };
            for (x, y) in points {
                picture.rectangle([-radius, radius].map(|r| (x + r, y + r)), colour);
            }
        }
        _ => draw_cells(picture, points, colour),
    }
}

/// Shades each cell by the logarithm of its count. A lone point still shows.
fn draw_cells(picture: &mut Picture, points: impl Iterator<Item = Xy>, colour: Colour) {
    let cell = |pixel: f64| (pixel / CELL) as usize;
    let across = cell(WIDTH) + 1;
    let mut counts = vec![0_u32; across * (cell(picture.height) + 1)];
    points.for_each(|(x, y)| counts[cell(y) * across + cell(x)] += 1);

    let fullest = f64::from(counts.iter().copied().fold(2, u32::max));
    let shade = |&count: &u32| {
        let depth = f64::from(count).log(fullest) * f64::from(SHADES);
        (count > 0).then(|| (depth as u32).min(SHADES - 1))
    };
    let shades = Vec::from_iter(counts.iter().map(shade));
    for (row, shades) in shades.chunks(across).enumerate() {
        let (top, mut left) = (row as f64 * CELL, 0.0);
        for run in shades.chunk_by(|a, b| a == b) {
            let right = left + run.len() as f64 * CELL;
            if let Some(shade) = run[0] {
                let strength = 0.35 + 0.65 * f64::from(shade) / f64::from(SHADES - 1);
                let mix = |channel: u8| 255 - (f64::from(255 - channel) * strength) as u8;
                let tint = Colour(mix(colour.0), mix(colour.1), mix(colour.2));
                picture.rectangle([(left, top), (right, top + CELL)], tint);
            }
            left = right;
        }
    }
}
