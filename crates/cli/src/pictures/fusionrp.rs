//! Counts of two kinds of event: the observed contours beside the fitted ones.

use std::ops::Range;

use isogrove_detect::detectors::FittedFusionRp;
use isogrove_plot::{Axis, Colour, Look, Marker, Marks, Pane, Panels, Picture};

use super::{Painter, Run};

pub const PAINTERS: &[(&str, Painter)] = &[("contours", contours)];

/// The axes end where this few entities lie beyond: so far out, a contour would follow noise.
const LEAST_ENTITIES: f64 = 30.0;
const MOST_LEVELS: usize = 6;

/// Ranges of counts that widen as they rise, so that sparse cells are averaged.
fn bands(largest: f64) -> Vec<Range<f64>> {
    let next = |band: &Range<f64>| Some(band.end..(1.4 * band.end).ceil());
    let bands = std::iter::successors(Some(0.0..1.0), next);
    bands.take_while(|band| band.start <= largest.max(2.0)).collect()
}

/// A few whole numbers that stand for a band.
fn probes(band: &Range<f64>) -> impl Iterator<Item = f64> + Clone {
    let (start, width) = (band.start, band.end - band.start);
    let count = width.min(4.0);
    (0..count as u8).map(move |probe| start + ((f64::from(probe) + 0.5) * width / count).floor())
}

fn expected_density(fitted: &FittedFusionRp, across: &Range<f64>, up: &Range<f64>) -> f64 {
    let cells = probes(across).flat_map(|x| probes(up).map(move |y| [x, y]));
    let expected =
        cells.clone().filter(|&cell| cell != [0.0; 2]).map(|cell| fitted.expected(&cell));
    expected.sum::<f64>() / cells.count() as f64
}

fn contours(run: &Run) -> Result<Picture, &'static str> {
    let fitted = run.model.groups()[0].scorer_as::<FittedFusionRp>();
    let fitted =
        fitted.filter(|_| !run.model.has_categories()).ok_or("each category has its own fit")?;
    if fitted.alpha().len() != 2 {
        return Err("contours need exactly two columns of events");
    }
    let matrix = run.table.matrix();
    let rows = (0..matrix.nrows()).filter(|&row| !run.scored.scores[row].is_nan());
    let cell = |row: usize| [matrix[[row, 0]], matrix[[row, 1]]];
    let entities = |row: usize| {
        if fitted.takes_entities() { 1.0 } else { matrix[[row, 2]] }
    };

    let mut reaches =
        Vec::from_iter(rows.clone().map(|row| (cell(row)[0].max(cell(row)[1]), entities(row))));
    reaches.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut beyond = 0.0;
    let end = reaches.iter().find(|reach| {
        beyond += reach.1;
        beyond >= LEAST_ENTITIES
    });
    let bands = bands(end.or(reaches.first()).map_or(0.0, |reach| reach.0));
    let side = bands.len();
    let place = |row: usize| {
        let [across, up] = cell(row).map(|count| bands.partition_point(|band| band.end <= count));
        (across.max(up) < side).then(|| up * side + across)
    };

    let boxes =
        Vec::from_iter(bands.iter().flat_map(|up| bands.iter().map(move |across| (across, up))));
    let mut expected =
        Vec::from_iter(boxes.iter().map(|(across, up)| expected_density(fitted, across, up)));
    let mut observed = vec![0.0; boxes.len()];
    for (row, place) in rows.clone().filter_map(|row| Some((row, place(row)?))) {
        let (across, up) = boxes[place];
        observed[place] += entities(row) / ((across.end - across.start) * (up.end - up.start));
    }
    // The all-zero cell is outside the model, and must not show as a hole.
    for densities in [&mut observed, &mut expected] {
        densities[0] = densities[1].max(densities[side]);
    }

    let densest_at_edge =
        (0..side).flat_map(|at| [expected[(side - 1) * side + at], expected[at * side + side - 1]]);
    let lowest = densest_at_edge.fold(f64::MIN_POSITIVE, f64::max).log10().floor() as i32;
    let highest = (expected[0].log10().floor() as i32).max(lowest);
    let step = ((highest - lowest + 1) as usize).div_ceil(MOST_LEVELS);
    let middles = Vec::from_iter(bands.iter().map(|band| ((band.start + 1.0) * band.end).sqrt()));
    let pane = |heading: &str, densities: &[f64]| {
        let floor = f64::from(lowest) - 0.5;
        let values = Vec::from_iter(densities.iter().map(|density| density.log10().max(floor)));
        let layers = (lowest..=highest).rev().step_by(step).zip(0u8..).map(|(power, rank)| {
            let colour = Colour::of_share(1.0 - 0.7 * f64::from(rank) / (MOST_LEVELS - 1) as f64);
            let axes = [middles.clone(), middles.clone()];
            Marks::Contour { axes, values: values.clone(), level: power.into(), colour }.named(
                if power.abs() > 4 { format!("1e{power}") } else { 10f64.powi(power).to_string() },
            )
        });
        let axis = |at| Axis::logarithmic(format!("{}, plus one", run.feature_name(at)));
        Pane { heading: heading.into(), x: axis(0), y: axis(1), layers: layers.collect() }
    };
    let mut panes = vec![pane("Observed", &observed), pane("Fitted", &expected)];
    let flagged = rows.filter(|&row| run.scored.is_flagged(row) && place(row).is_some());
    let flagged = flagged.map(|row| cell(row).map(|count| count + 1.0)).collect();
    panes[0].layers.push(
        Marks::Points(flagged, Look::SERIES[0].colour, Some(Marker::Up)).named("Flagged cells"),
    );

    let (s, alpha) = (fitted.s(), fitted.alpha());
    let chart = Panels {
        title: "Entities in a cell, observed and by FusionRP".into(),
        subtitle: format!(
            "Each line follows one mean count of entities a cell. s = {s:.4}, alpha = {:.4}, {:.4}.",
            alpha[0], alpha[1]
        ),
        height: 330.0,
        panes,
    };
    Ok(chart.draw())
}
