//! Histograms and scatters.

use isogrove_plot::{Axis, Bins, Colour, Marks, Pane, Panels, Unit};

fn scatter(points: Vec<[f64; 2]>, x: Axis) -> String {
    let pane = Pane {
        heading: String::new(),
        x,
        y: Axis::linear("y"),
        layers: vec![Marks::Points(points, Colour::INK, None).named("")],
    };
    let chart =
        Panels { title: String::new(), subtitle: String::new(), height: 400.0, panes: vec![pane] };
    chart.draw().svg().unwrap()
}

#[test]
fn bins_hold_every_finite_value_and_end_at_the_edge() {
    let values = (0..1000).map(|step| f64::from(step) / 999.0);
    let bins = Bins::of(values.chain([f64::NAN, f64::INFINITY]), Some(0.4));
    let below = bins.bars().filter(|bar| bar.0[1] < 0.4 + 1e-9);
    assert_eq!(below.map(|bar| bar.1).sum::<f64>(), 400.0);
    assert_eq!(bins.bars().map(|bar| bar.1).sum::<f64>(), 1000.0);
}

#[test]
fn whole_numbers_get_a_bin_each() {
    let bins = Bins::of((0..700).map(|step| f64::from(step % 7)), None);
    assert!(bins.bars().map(|bar| bar.1).eq([100.0; 7]));
}

#[test]
fn a_crowd_is_drawn_in_few_shapes() {
    let point = |step: u32| [f64::from(step % 500), f64::from(step / 500)];
    let svg = scatter((0..250_000).map(point).collect(), Axis::linear("x"));
    assert!((100..20_000).contains(&svg.matches("<rect").count()));
}

#[test]
fn values_of_any_size_get_a_unit() {
    for (xs, label) in [
        ([f64::MIN, f64::MAX], "x, in units of 1e308"),
        ([2e-9, 5e-9], "x, in units of 1e-9"),
        ([1.7e9, 1.7e9 + 60.0], "x − 1700000000.0"),
    ] {
        let unit = Unit::of(xs);
        let points = xs.map(|x| [unit.converter()(x), 1.0]);
        assert!(scatter(points.into(), unit.axis("x")).contains(label));
    }
}
