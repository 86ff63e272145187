//! Reads the pictures back: SVG as XML, PNG as pixels.

use std::io::Cursor;

use isogrove_plot::{
    Axis, Bar, BarChart, Colour, Line, LineChart, Look, Panel, Point, Span, Timeline,
};
use roxmltree::{Document, Node};

const BLUE: Look = Look::SERIES[0];

fn lines(title: &str, x: Axis, points: Vec<Point>) -> LineChart {
    LineChart {
        title: title.into(),
        subtitle: String::new(),
        x,
        y: Axis::from_zero("y"),
        lines: vec![Line { name: "series".into(), look: BLUE, points }],
        shade: None,
    }
}

fn tagged<'a>(svg: &'a Document, tag: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    svg.descendants().filter(move |node| node.has_tag_name(tag))
}

fn number(node: Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

fn centres(svg: &str) -> Vec<(f64, f64)> {
    let svg = Document::parse(svg).unwrap();
    tagged(&svg, "circle").map(|node| (number(node, "cx"), number(node, "cy"))).collect()
}

#[test]
fn points_lie_to_scale_below_the_legend_in_both_formats() {
    let points = [(1.0, 1.0), (10.0, 2.0), (1000.0, 5.0)].map(|(x, y)| Point::at(x, y));
    let picture = lines("title", Axis::logarithmic("x"), points.into()).draw();
    let [key, a, b, c] = centres(&picture.svg().unwrap())[..] else {
        panic!("one marker in the legend, and three in the plot")
    };
    assert!(((c.0 - b.0) / (b.0 - a.0) - 2.0).abs() < 0.01);
    assert!(((c.1 - b.1) / (b.1 - a.1) - 3.0).abs() < 0.03);
    assert!(key.1 < c.1 && c.1 < a.1);

    let mut reader = png::Decoder::new(Cursor::new(picture.png().unwrap())).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    for (x, y) in [a, b, c] {
        let at = 3 * (y as usize / 2 * width + x as usize / 2);
        assert_eq!(Colour(pixels[at], pixels[at + 1], pixels[at + 2]), BLUE.colour);
    }
    let title_rows = &pixels[..3 * width * 60];
    assert!(title_rows.iter().filter(|&&channel| channel < 100).count() > 100, "the title has ink");
}

#[test]
fn any_text_stays_text_and_is_wrapped() {
    let hostile = "</text><script>alert(1)</script>&\"'";
    let title = format!("{hostile}\u{0}\u{1b}\u{ffff} {}", "語w".repeat(150));
    let picture = lines(&title, Axis::linear("x"), vec![]).draw();
    let svg = picture.svg().unwrap();
    let svg = Document::parse(&svg).unwrap();
    assert_eq!(tagged(&svg, "script").count(), 0);
    let texts = Vec::from_iter(tagged(&svg, "text").map(|node| node.text().unwrap().trim()));
    assert_eq!(texts[0], format!("{hostile}\u{fffd}\u{fffd}\u{fffd}"));
    assert_eq!(texts.concat().matches('語').count(), 150);
    assert!(texts.iter().all(|text| text.chars().count() < 80));
    picture.png().unwrap();
}

#[test]
fn values_that_cannot_be_placed_are_left_out() {
    let points = vec![
        Point::at(0.0, 1.0),
        Point::at(2.0, f64::NAN),
        Point::at(3.0, 0.0).within(f64::NAN, f64::INFINITY),
    ];
    let picture = lines("", Axis::logarithmic("x"), points).draw();
    assert_eq!(centres(&picture.svg().unwrap()).len(), 2);
    picture.png().unwrap();
}

fn widths_of(svg: &str, Colour(red, green, blue): Colour) -> Vec<f64> {
    let (svg, fill) = (Document::parse(svg).unwrap(), format!("#{red:02X}{green:02X}{blue:02X}"));
    let filled = tagged(&svg, "rect").filter(|node| node.attribute("fill") == Some(&fill));
    filled.map(|node| number(node, "width")).collect()
}

#[test]
fn bars_are_as_long_as_their_values() {
    let bar = |length| Bar {
        name: "bar".into(),
        parts: vec![(1.0, Colour::PARTS[0]), (length, BLUE.colour)],
        note: String::new(),
    };
    let chart = BarChart {
        title: String::new(),
        subtitle: String::new(),
        axis: "ms".into(),
        legend: vec![],
        bars: vec![bar(2.0), bar(-1.0), bar(6.0)],
    };
    let widths = widths_of(&chart.draw().svg().unwrap(), BLUE.colour);
    assert_eq!(widths.len(), 2);
    assert!((widths[1] / widths[0] - 3.0).abs() < 0.01);
}

#[test]
fn a_crowded_timeline_stays_small_and_keeps_its_gaps() {
    let span = |start| Span { start: f64::from(start), end: f64::from(start + 1), marked: true };
    let spans = (0..50_000).chain(150_000..200_000).map(span).collect();
    let chart = Timeline {
        title: String::new(),
        subtitle: String::new(),
        axis: "ms".into(),
        lane: "worker".into(),
        idle: "idle".into(),
        mark: "steal".into(),
        panels: vec![Panel {
            name: "panel".into(),
            colour: BLUE.colour,
            stretches: vec![],
            lanes: vec![spans],
        }],
    };
    let svg = chart.draw().svg().unwrap();
    assert!(svg.len() < 100_000, "{} bytes", svg.len());
    let widths = [BLUE.colour, BLUE.colour.paler()].map(|colour| widths_of(&svg, colour)).concat();
    assert!(widths.iter().all(|&width| width < 10.0));
}
