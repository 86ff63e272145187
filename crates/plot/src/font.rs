//! The one typeface, which is built in: measuring text, and turning it into pixels.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont};

/// For SVG viewers. The fallbacks are no wider, so the layout holds.
pub(crate) const FAMILY: &str = "DejaVu Sans, Helvetica, Arial, sans-serif";

static FACE: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the built-in font is valid")
});

fn with_em(size: f64) -> PxScaleFont<&'static FontRef<'static>> {
    let em = FACE.units_per_em().expect("the built-in font has an em");
    FACE.as_scaled(size as f32 * FACE.height_unscaled() / em)
}

pub(crate) fn width(text: &str, size: f64) -> f64 {
    let font = with_em(size);
    text.chars().map(|c| f64::from(font.h_advance(font.glyph_id(c)))).sum()
}

/// The length in bytes of the longest start of `text` that fits `room`, but at least one character.
fn fitting(text: &str, size: f64, room: f64) -> usize {
    let mut used = 0.0;
    let overflow = text.char_indices().find(|&(at, c)| {
        used += width(&text[at..at + c.len_utf8()], size);
        used > room && at > 0
    });
    overflow.map_or(text.len(), |(at, _)| at)
}

/// Breaks at spaces, or inside a word that is too long for a line.
pub(crate) fn wrap(mut text: &str, size: f64, room: f64) -> Vec<&str> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let mut end = fitting(text, size, room);
        if end < text.len() {
            end = text[..end].rfind(' ').map_or(end, |space| space + 1);
        }
        lines.push(text[..end].trim_end());
        text = &text[end..];
    }
    lines
}

/// `text`, ending in an ellipsis if it had to be cut to fit `room`.
pub(crate) fn shorten(text: &str, size: f64, room: f64) -> String {
    if width(text, size) <= room {
        return text.to_owned();
    }
    format!("{}…", &text[..fitting(text, size, room - size)])
}

/// Calls `ink` with each pixel's offset from the start of the baseline, and its coverage.
pub(crate) fn rasterise(text: &str, size: f64, mut ink: impl FnMut(i32, i32, f64)) {
    let (font, mut pen) = (with_em(size), 0.0);
    for c in text.chars() {
        let mut glyph = font.scaled_glyph(c);
        glyph.position.x = pen;
        pen += font.h_advance(glyph.id);
        if let Some(outline) = font.outline_glyph(glyph) {
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, coverage| {
                ink(corner.x as i32 + x as i32, corner.y as i32 + y as i32, coverage.into());
            });
        }
    }
}
