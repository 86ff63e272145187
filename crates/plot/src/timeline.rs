//! Lanes of spans on one time axis.

use crate::axis::{Axis, Scale};
use crate::font;
use crate::legend::Swatch;
use crate::picture::{Anchor, MARGIN, Picture, WIDTH};
use crate::style::{Colour, Marker, Type};

const HEADING: f64 = 24.0;
const MARKED_LANE: f64 = 6.0;
const CAPTIONS: f64 = 16.0;
/// Spans narrower than this many pixels are joined, which bounds the size of the picture.
const FINEST: f64 = 2.0;

/// Some time in which a lane was busy.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// When it began.
    pub start: f64,
    /// When it ended.
    pub end: f64,
    /// Whether its start gets a mark.
    pub marked: bool,
}

/// Some time in which all of a panel's lanes were meant to be busy.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// Written above it, if there is room.
    pub name: String,
    /// When it began.
    pub start: f64,
    /// When it ended.
    pub end: f64,
}

/// Lanes that belong together.
#[derive(Clone, Debug)]
pub struct Panel {
    /// Its heading.
    pub name: String,
    /// Of its spans. Neighbours alternate with a paler shade.
    pub colour: Colour,
    /// Drawn behind the spans, so that they show where a lane is idle.
    pub stretches: Vec<Stretch>,
    /// Numbered from zero, each with its spans in order.
    pub lanes: Vec<Vec<Span>>,
}

/// Panels, one below another.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// What is shown.
    pub title: String,
    /// Of what, and how to read it.
    pub subtitle: String,
    /// The label of the time axis, with its unit.
    pub axis: String,
    /// What a lane is called, before its number.
    pub lane: String,
    /// What it means that a lane is idle in a stretch.
    pub idle: String,
    /// What a mark means.
    pub mark: String,
    /// From the top down.
    pub panels: Vec<Panel>,
}

impl Timeline {
    /// Lays the chart out.
    pub fn draw(&self) -> Picture {
        let mut picture = Picture::titled(&self.title, &self.subtitle);
        let lanes: usize = self.panels.iter().map(|panel| panel.lanes.len()).sum();
        let lane_height = (720.0 / lanes as f64).clamp(1.0, 20.0);
        let idle = (&*self.idle, Swatch::Patch(Colour::FAINT));
        let mark = (&*self.mark, Swatch::Marker(Marker::Down, Colour::INK));
        picture.legend([idle].into_iter().chain((lane_height >= MARKED_LANE).then_some(mark)));

        let height = |panel: &Panel| HEADING + CAPTIONS + lane_height * panel.lanes.len() as f64;
        let mut top = picture.reserve(self.panels.iter().map(height).sum::<f64>() + 8.0);

        let ends = self.panels.iter().flat_map(|panel| {
            let spans = panel.lanes.iter().flatten().map(|span| span.end);
            spans.chain(panel.stretches.iter().map(|stretch| stretch.end))
        });
        let (axis, bottom) = (Axis::from_zero(&self.axis), picture.height);
        let x = axis.fit(ends, MARGIN + 72.0..WIDTH - MARGIN);
        x.draw_across(&mut picture, bottom..bottom);
        for panel in &self.panels {
            picture.text(&panel.name, (MARGIN, top + HEADING * 0.65), Anchor::Start, Type::LABEL);
            self.draw_panel(&mut picture, panel, &x, top + HEADING + CAPTIONS, lane_height);
            top += height(panel);
        }
        picture
    }

    fn draw_panel(
        &self,
        picture: &mut Picture,
        panel: &Panel,
        x: &Scale,
        top: f64,
        lane_height: f64,
    ) {
        let bottom = top + lane_height * panel.lanes.len() as f64;
        for stretch in &panel.stretches {
            picture.rectangle(
                [(x.place(stretch.start), top), (x.place(stretch.end), bottom)],
                Colour::FAINT,
            );
        }
        for alike in panel.stretches.chunk_by(|a, b| a.name == b.name) {
            let (from, to) = (x.place(alike[0].start), x.place(alike[alike.len() - 1].end));
            if font::width(&alike[0].name, Type::NOTE.size) + 6.0 < to - from {
                picture.path([(from, top - CAPTIONS + 3.0), (from, top)], 0.7, Colour::MUTED);
                picture.text(
                    &alike[0].name,
                    (from + 3.0, top - CAPTIONS / 2.0),
                    Anchor::Start,
                    Type::NOTE,
                );
            }
        }

        let lanes_per_label = (Type::NOTE.line_height() / lane_height).ceil() as usize;
        let mut marks = Vec::new();
        for (lane, spans) in panel.lanes.iter().enumerate() {
            let y = top + lane_height * (lane as f64 + 0.5);
            if lane % lanes_per_label == 0 {
                picture.text(
                    &format!("{} {lane}", self.lane),
                    (x.pixels.start - 8.0, y),
                    Anchor::End,
                    Type::NOTE,
                );
            }
            let shades = [panel.colour, panel.colour.paler()].into_iter().cycle();
            for ((from, to), colour) in blocks(spans, x).into_iter().zip(shades) {
                picture.rectangle(
                    [(from, y - 0.45 * lane_height), (to, y + 0.45 * lane_height)],
                    colour,
                );
            }
            // In thin lanes the marks would hide the spans.
            let marked = spans.iter().filter(|span| span.marked && lane_height >= MARKED_LANE);
            marks.extend(marked.map(|span| (x.place(span.start), y)));
        }
        marks.dedup_by(|next, kept| next.1 == kept.1 && next.0 - kept.0 < FINEST);
        for at in marks {
            picture.marker(at, Marker::Down, Colour::INK);
        }
    }
}

/// The left and right pixel of each rectangle in a lane.
fn blocks(spans: &[Span], x: &Scale) -> Vec<(f64, f64)> {
    let mut blocks: Vec<(f64, f64)> = Vec::new();
    for span in spans {
        let (from, to) = (x.place(span.start), x.place(span.end));
        match blocks.last_mut() {
            Some(last) if last.1 - last.0 < FINEST && from - last.1 < FINEST / 4.0 => last.1 = to,
            _ => blocks.push((from, to)),
        }
    }
    blocks
}
