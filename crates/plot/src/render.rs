//! Hands a picture's shapes to plotters, for SVG or PNG.

use plotters::backend::{BitMapBackend, DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontTransform, IntoFont, RGBColor, WHITE};

use crate::font;
use crate::picture::{Anchor, MARGIN, Picture, Shape, WIDTH, Xy};
use crate::style::{Colour, Type};

/// Plotters has whole coordinates and hard edges, so it draws this many times too large.
const ZOOM: f64 = 3.0;
const MARKER_RADIUS: f64 = 4.0;
/// From the middle of a line of text down to its baseline, in ems.
const BASELINE: f64 = 0.35;

/// A picture could not be encoded.
#[derive(Debug, thiserror::Error)]
#[error("could not draw a picture: {0}")]
pub struct Error(String);

fn failed(cause: impl std::error::Error) -> Error {
    Error(cause.to_string())
}

fn zoomed((x, y): Xy) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

fn rgb(Colour(red, green, blue): Colour) -> RGBColor {
    RGBColor(red, green, blue)
}

impl Picture {
    /// An SVG document. Its text is text, so it can be searched and copied.
    pub fn svg(&self) -> Result<String, Error> {
        let (mut svg, (width, height)) = (String::new(), self.zoomed_size());
        self.paint(SVGBackend::with_string(&mut svg, (width, height)), svg_text)?;
        let size = |zoom: u32| format!(r#"width="{}" height="{}""#, width / zoom, height / zoom);
        Ok(svg.replacen(&size(1), &size(ZOOM as u32), 1))
    }

    /// A PNG file, half as large again as the SVG.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        let (width, height) = self.zoomed_size();
        let mut pixels = vec![0; width as usize * height as usize * 3];
        self.paint(BitMapBackend::with_buffer(&mut pixels, (width, height)), pixel_text)?;

        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width / 2, height / 2);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header().map_err(failed)?;
        writer.write_image_data(&halve(&pixels, width as usize)).map_err(failed)?;
        writer.finish().map_err(failed)?;
        Ok(file)
    }

    /// Both are even.
    fn zoomed_size(&self) -> (u32, u32) {
        let zoom = |length: f64| (length as u32).next_multiple_of(2) * ZOOM as u32;
        (zoom(WIDTH), zoom(self.height + MARGIN / 2.0))
    }

    fn paint<B: DrawingBackend>(
        &self,
        mut backend: B,
        write: fn(&mut B, &str, Xy, Anchor, Type) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (width, height) = backend.get_size();
        backend.draw_rect((0, 0), (width as i32, height as i32), &WHITE, true).map_err(failed)?;
        for shape in &self.shapes {
            let drawn = match *shape {
                Shape::Path { ref points, width, colour } => {
                    let style = rgb(colour).stroke_width((width * ZOOM).round() as u32);
                    backend.draw_path(points.iter().copied().map(zoomed), &style)
                }
                Shape::Rectangle { corners: [from, to], colour } => {
                    backend.draw_rect(zoomed(from), zoomed(to), &rgb(colour), true)
                }
                Shape::Marker { at, marker, colour } => match marker.corners() {
                    [] => {
                        let radius = (MARKER_RADIUS * ZOOM) as u32;
                        backend.draw_circle(zoomed(at), radius, &rgb(colour), true)
                    }
                    corners => {
                        let place = |&(x, y): &Xy| {
                            zoomed((at.0 + x * MARKER_RADIUS, at.1 + y * MARKER_RADIUS))
                        };
                        backend.fill_polygon(corners.iter().map(place), &rgb(colour))
                    }
                },
                Shape::Text { ref text, at, anchor, style } => {
                    write(&mut backend, text, at, anchor, style)?;
                    continue;
                }
            };
            drawn.map_err(failed)?;
        }
        backend.present().map_err(failed)
    }
}

fn svg_text(
    backend: &mut SVGBackend,
    text: &str,
    at: Xy,
    anchor: Anchor,
    style: Type,
) -> Result<(), Error> {
    /// What plotters divides a font's size by.
    const SIZE_PER_EM: f64 = 1.24;
    let (side, turn) = match anchor {
        Anchor::Start => (HPos::Left, FontTransform::None),
        Anchor::Middle => (HPos::Center, FontTransform::None),
        Anchor::End => (HPos::Right, FontTransform::None),
        Anchor::Upright => (HPos::Center, FontTransform::Rotate270),
    };
    let face = (font::FAMILY, style.size * ZOOM * SIZE_PER_EM).into_font().transform(turn);
    let style = face.color(&rgb(style.colour)).pos(Pos::new(side, VPos::Center));
    backend.draw_text(text, &style, zoomed(at)).map_err(failed)
}

fn pixel_text(
    backend: &mut BitMapBackend,
    text: &str,
    at: Xy,
    anchor: Anchor,
    style: Type,
) -> Result<(), Error> {
    let width = font::width(text, style.size);
    let back = match anchor {
        Anchor::Start => 0.0,
        Anchor::Middle | Anchor::Upright => width / 2.0,
        Anchor::End => width,
    };
    let (start, (x, y)) = (zoomed((-back, BASELINE * style.size)), zoomed(at));
    let mut drawn = Ok(());
    font::rasterise(text, style.size * ZOOM, |along, down, coverage| {
        let (along, down) = (start.0 + along, start.1 + down);
        let pixel = match anchor {
            Anchor::Upright => (x + down, y - along),
            _ => (x + along, y + down),
        };
        if drawn.is_ok() {
            drawn = backend
                .draw_pixel(pixel, rgb(style.colour).mix(coverage.min(1.0)).to_backend_color());
        }
    });
    drawn.map_err(failed)
}

/// Averages each square of four RGB pixels, which smooths the edges.
fn halve(pixels: &[u8], width: usize) -> Vec<u8> {
    let mut halved = Vec::with_capacity(pixels.len() / 4);
    for rows in pixels.chunks_exact(2 * 3 * width) {
        let (upper, lower) = rows.split_at(3 * width);
        for (a, b) in upper.as_chunks::<6>().0.iter().zip(lower.as_chunks::<6>().0) {
            let mean = |c: usize| {
                (u16::from(a[c]) + u16::from(a[c + 3]) + u16::from(b[c]) + u16::from(b[c + 3])) / 4
            };
            halved.extend_from_slice(&[mean(0) as u8, mean(1) as u8, mean(2) as u8]);
        }
    }
    halved
}
