//! The two columns of a copula: each alone, together, and as ranks.

use isogrove_detect::detectors::{FittedCopula, Margin};
use isogrove_plot::{Axis, Bins, Colour, Layer, Look, Marker, Marks, Pane, Panels, Picture, Unit};

use super::{Painter, Run};

pub const PAINTERS: &[(&str, Painter)] = &[
    ("scatter", scatter),
    ("histograms", histograms),
    ("quantiles", quantiles),
    ("copula", ranks),
];

const BLUE: Colour = Look::SERIES[0].colour;
const GREY: Colour = Colour(0x8c, 0x8c, 0x8c);

impl Run<'_> {
    fn copula(&self) -> Result<&FittedCopula, &'static str> {
        let copula = self.model.groups()[0].scorer_as();
        (copula.filter(|_| !self.model.has_categories())).ok_or("each category has its own copula")
    }

    fn detail(&self, name: &str) -> &[f64] {
        let place = self.model.details().iter().position(|d| d.name() == name);
        &self.scored.details[place.expect("a copula has this column")]
    }

    /// The scored rows, each at `place(row)`, by direction.
    fn points(&self, place: impl Fn(usize) -> [f64; 2]) -> Vec<Layer> {
        let mut points = [const { Vec::new() }; 3];
        for (row, &word) in self.detail("Direction").iter().enumerate() {
            if !self.scored.scores[row].is_nan() {
                points[if word.is_nan() { 2 } else { word as usize }].push(place(row));
            }
        }
        let layer = |name: &str, points: Vec<_>, colour, marker| {
            let name = format!("{name} ({})", points.len());
            Marks::Points(points, colour, marker).named(name)
        };
        let [low, high, other] = points;
        vec![
            layer("Other rows", other, GREY, None),
            layer("Low", low, BLUE, Some(Marker::Down)),
            layer("High", high, Look::SERIES[5].colour, Some(Marker::Up)),
        ]
    }
}

fn scatter(run: &Run) -> Result<Picture, &'static str> {
    let (matrix, names) = (run.table.matrix(), [0, 1].map(|at| run.feature_name(at)));
    let units = [0, 1].map(|at| Unit::of(matrix.column(at).iter().copied()));
    let [x, y] = units.map(Unit::converter);
    let subtitle = run.copula().map(|copula| copula.correlations().to_string());
    let chart = Panels {
        title: format!("{} against {}", names[1], names[0]),
        subtitle: subtitle.unwrap_or("Each row is judged within its category".into()),
        height: 480.0,
        panes: vec![Pane {
            heading: String::new(),
            x: units[0].axis(&names[0]),
            y: units[1].axis(&names[1]),
            layers: run.points(|row| [x(matrix[[row, 0]]), y(matrix[[row, 1]])]),
        }],
    };
    Ok(chart.draw())
}

fn histograms(run: &Run) -> Result<Picture, &'static str> {
    let pane = |(feature, margin): (usize, &Margin)| {
        let values = margin.values().iter().copied();
        let unit = Unit::of(values.clone());
        let bins = Bins::of(values.map(unit.converter()), None);
        Pane {
            heading: String::new(),
            x: unit.axis(&run.feature_name(feature)),
            y: Axis::from_zero("Rows"),
            layers: vec![Marks::Bars(bins, BLUE).named("")],
        }
    };
    let chart = Panels {
        title: "Each column on its own".into(),
        subtitle: "The copula sees only ranks, so these shapes do not affect it.".into(),
        height: 280.0,
        panes: Vec::from_iter(run.copula()?.margins().iter().enumerate().map(pane)),
    };
    Ok(chart.draw())
}

/// Places in a sorted column: each one near the ends, where they lie far apart, and ever fewer
/// towards the middle.
fn thinned(rows: usize) -> Vec<usize> {
    let lower = std::iter::successors(Some(0), |place| Some(place + 1 + place / 40));
    let lower = lower.take_while(|place| 2 * place < rows);
    lower.flat_map(|place| [place, rows - 1 - place]).collect()
}

fn quantiles(run: &Run) -> Result<Picture, &'static str> {
    let mut panes = Vec::new();
    for (feature, margin) in run.copula()?.margins().iter().enumerate() {
        let (name, rows) = (run.feature_name(feature), margin.values().len());
        let unit = Unit::of(margin.values().iter().copied());
        for (law, against) in [
            ("normal", Margin::against_normal as fn(&_, &[_]) -> Vec<_>),
            ("exponential", Margin::against_exponential),
        ] {
            let at = |places: &[usize]| {
                let points = against(margin, places).into_iter();
                Vec::from_iter(points.map(|[x, y]: [f64; 2]| [x, unit.converter()(y)]))
            };
            let marks = at(&[0, rows / 4, rows - 1 - rows / 4, rows - 1]);
            let ([x, y], upper) = (marks[1], marks[2]);
            let slope = (upper[1] - y) / (upper[0] - x);
            let line = [marks[0][0], marks[3][0]].map(|end| [end, y + slope * (end - x)]);
            panes.push(Pane {
                heading: format!("Against the {law}"),
                x: Axis::linear(format!("Quantile of the standard {law}")),
                y: unit.axis(&name),
                layers: vec![
                    Marks::Points(at(&thinned(rows)), BLUE, None).named("Sorted values"),
                    Marks::Curve(line.into(), Look::REFERENCES[0]).named("Through the quartiles"),
                ],
            });
        }
    }
    let chart = Panels {
        title: "Q-Q plots".into(),
        subtitle: "A column that has the distribution follows the line.".into(),
        height: 260.0,
        panes,
    };
    Ok(chart.draw())
}

fn ranks(run: &Run) -> Result<Picture, &'static str> {
    const STEPS: u32 = 200;
    let copula = run.copula()?;
    let (law, levels) = (copula.chosen().law, copula.levels());
    let (us, vs) = (run.detail("U"), run.detail("V"));
    let mut layers = run.points(|row| [us[row], vs[row]]);

    let grid = Vec::from_iter((0..STEPS).map(|step| (f64::from(step) + 0.5) / f64::from(STEPS)));
    let percent = |level: f64| (100.0 * level) as f32;
    let edges = format!("{}% and {}% quantiles", percent(levels[0]), percent(levels[2]));
    let edge = (&edges[..], Colour::INK);
    let looks = [edge, ("Median", Look::SERIES[2].colour), edge];
    for (quantiles, (name, colour)) in law.quantiles(levels, &grid).into_iter().zip(looks) {
        let points = grid.iter().zip(quantiles).map(|(&u, v)| [u, v]).collect();
        let look = Look { colour, marker: None, dashes: None };
        layers.push(Marks::Curve(points, look).named(name));
    }
    let axis = |letter, at| Unit::of([1.0]).axis(&format!("{letter}: {}", run.feature_name(at)));
    let chart = Panels {
        title: "The empirical copula".into(),
        subtitle: format!(
            "The ranks of both columns, and the quantiles of V given U under the {} copula with θ = {:.4}.",
            law.family().name(),
            law.theta()
        ),
        height: 560.0,
        panes: vec![Pane { heading: String::new(), x: axis("U", 0), y: axis("V", 1), layers }],
    };
    Ok(chart.draw())
}
