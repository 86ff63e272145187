//! The pictures of an evaluation.

use std::path::Path;

use anyhow::Result;
use isogrove_detect::Settings;
use isogrove_detect::evaluation::{Evaluation, Set, Trial};
use isogrove_plot::{Axis, Line, LineChart, Look, Point};
use isogrove_table::printable;

use super::tables::counted;
use crate::outputs::{Outputs, shown};

/// Returns a line that tells the user where to look.
pub fn draw(
    folder: &Path,
    evaluation: &Evaluation,
    seeds: usize,
    workers: usize,
    outputs: &mut Outputs,
) -> Result<String> {
    let mut write = |stem: &str, chart: LineChart| -> Result<()> {
        let picture = chart.draw();
        for (ending, bytes) in [("svg", picture.svg()?.into_bytes()), ("png", picture.png()?)] {
            let mut output = outputs.create(&folder.join(format!("{stem}.{ending}")))?;
            output.write_bytes(&bytes)?;
            output.commit()?;
        }
        Ok(())
    };
    write("accuracy-time", accuracy_against_time(evaluation, seeds, workers))?;
    let mut stems = Vec::new();
    for set in &evaluation.sets {
        let plain = |letter: char| letter.is_alphanumeric() || letter == '-';
        let mut stem = set.name.replace(|letter| !plain(letter), "_");
        // Some file systems ignore case.
        while stems.contains(&stem.to_lowercase()) {
            stem.push('_');
        }
        stems.push(stem.to_lowercase());
        write(&format!("roc-{stem}"), roc(set))?;
        write(&format!("precision-recall-{stem}"), precision_recall(set))?;
    }
    Ok(format!("\nWrote the pictures in {}\n", shown(folder)))
}

/// A detector looks the same in every picture.
fn look(detector: &str) -> Look {
    let place = Settings::DETECTORS.iter().position(|&name| name == detector);
    Look::SERIES[place.unwrap_or(0) % Look::SERIES.len()]
}

fn line(name: String, look: Look, corners: &[[f64; 2]]) -> Line {
    Line {
        name,
        look: Look { marker: None, ..look },
        points: corners.iter().map(|&[x, y]| Point::at(x, y)).collect(),
    }
}

/// `curve` gives a trial's corners and the area below them.
fn curves(
    set: &Set,
    title: &str,
    [x, y]: [&str; 2],
    chance: [[f64; 2]; 2],
    curve: impl Fn(&Trial) -> (&[[f64; 2]], f64),
) -> LineChart {
    let of_trial = |trial: &Trial| {
        let (corners, area) = curve(trial);
        line(format!("{} ({area:.3})", trial.detector), look(trial.detector), corners)
    };
    let mut lines = Vec::from_iter(set.results.iter().map(of_trial));
    lines.push(line("chance".into(), Look::REFERENCES[0], &chance));
    LineChart {
        title: format!("{title}: {}", printable(&set.name)),
        subtitle: format!(
            "{} of {} rows are anomalies. The first seed, with the area under each curve.",
            set.anomalies, set.rows
        ),
        x: Axis::from_zero(x),
        y: Axis::from_zero(y),
        lines,
        shade: None,
    }
}

fn roc(set: &Set) -> LineChart {
    let axes = ["Share of normal rows flagged", "Share of anomalies flagged"];
    curves(set, "ROC curves", axes, [[0.0; 2], [1.0; 2]], |trial| {
        (&trial.roc, trial.measures.roc_auc.by_seed[0])
    })
}

fn precision_recall(set: &Set) -> LineChart {
    let share = set.anomalies as f64 / set.rows as f64;
    let (axes, chance) = (["Recall", "Precision"], [[0.0, share], [1.0, share]]);
    curves(set, "Precision and recall", axes, chance, |trial| {
        (&trial.precision_recall, trial.measures.average_precision.by_seed[0])
    })
}

/// Means over different sets cannot be compared, so it shows the detectors that ran on them all.
fn accuracy_against_time(evaluation: &Evaluation, seeds: usize, workers: usize) -> LineChart {
    let sets = evaluation.sets.len();
    let complete = evaluation.detectors.iter().filter(|it| it.sets == sets);
    let times = complete.clone().map(|it| it.measures.seconds.mean);
    let ratio = times.clone().fold(0.0, f64::max) / times.fold(f64::MAX, f64::min);
    let time_label = "Time to fit and score a set (ms)";
    let lines = complete.map(|standing| {
        let area = &standing.measures.roc_auc;
        let point = Point::at(standing.measures.seconds.mean * 1e3, area.mean);
        let point = area.sd.map_or(point, |sd| point.within(area.mean - sd, area.mean + sd));
        Line { name: standing.detector.into(), look: look(standing.detector), points: vec![point] }
    });
    LineChart {
        title: "Accuracy against time".into(),
        subtitle: format!(
            "Means over {} and {}, on {}. Bars: one standard deviation over the seeds.",
            counted(sets, "set"),
            counted(seeds, "seed"),
            counted(workers, "worker"),
        ),
        // A logarithmic axis has ticks only at the powers of ten, and needs two to be read.
        x: if ratio >= 100.0 { Axis::logarithmic(time_label) } else { Axis::from_zero(time_label) },
        y: Axis::linear("ROC-AUC"),
        lines: lines.collect(),
        shade: None,
    }
}
