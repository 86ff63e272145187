//! `--plot`: the pictures of one run.

mod copula;
mod fusionrp;

use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_detect::{Model, Scored};
use isogrove_plot::{Axis, Bins, Look, Marks, Pane, Panels, Picture};
use isogrove_scheduler::Pool;
use isogrove_table::{Output, Table};

use crate::console::Console;
use crate::outputs::{Outputs, create_folder, shown};

/// What there is to draw.
pub struct Run<'a> {
    pub table: &'a Table,
    pub model: &'a Model,
    /// Of every row of the table.
    pub scored: &'a Scored,
}

impl Run<'_> {
    fn feature_name(&self, feature: usize) -> String {
        self.table.layout().features[feature].to_string()
    }
}

/// Draws one picture, or says why this run has no such picture.
type Painter = fn(&Run) -> Result<Picture, &'static str>;

/// The pictures of `detector`, each with the stem of its files.
fn painters(detector: &str) -> Vec<(&'static str, Painter)> {
    let own: &[_] = match detector {
        "copula" => copula::PAINTERS,
        "fusionrp" => fusionrp::PAINTERS,
        _ => &[],
    };
    [&[("scores", scores as Painter)], own].concat()
}

/// The files of a run's pictures, opened before the long work.
pub struct PlotSet {
    folder: PathBuf,
    /// Each with its SVG and its PNG.
    pictures: Vec<(&'static str, Painter, [Output; 2])>,
}

impl PlotSet {
    pub fn open(folder: &Path, detector: &str, outputs: &mut Outputs) -> Result<Self> {
        create_folder(folder)?;
        let mut pictures = Vec::new();
        for (stem, painter) in painters(detector) {
            let mut file = |ending| outputs.create(&folder.join(stem).with_extension(ending));
            pictures.push((stem, painter, [file("svg")?, file("png")?]));
        }
        let folder = folder.to_owned();
        Ok(Self { folder, pictures })
    }

    /// Draws and writes the pictures, and tells the user where they are.
    pub fn fill(self, run: &Run, pool: &Pool, console: &Console) -> Result<()> {
        let outcomes = pool.try_map("draw", self.pictures, |(stem, painter, files)| {
            let picture = match painter(run) {
                Ok(picture) => picture,
                Err(why) => return Ok((stem, Some(why))),
            };
            let contents = [picture.svg()?.into_bytes(), picture.png()?];
            for (mut file, content) in files.into_iter().zip(contents) {
                file.write_bytes(&content)?;
                file.commit()?;
            }
            anyhow::Ok((stem, None))
        })?;
        for alike in outcomes.chunk_by(|a, b| a.1 == b.1) {
            let stems = Vec::from_iter(alike.iter().map(|outcome| outcome.0)).join(", ");
            console.notice(match alike[0].1 {
                None => format!("Pictures in {}: {stems}", shown(&self.folder)),
                Some(why) => format!("note: not drawn, because {why}: {stems}"),
            });
        }
        Ok(())
    }
}

fn scores(run: &Run) -> Result<Picture, &'static str> {
    let Run { model, scored, .. } = run;
    let mut cutoffs = Vec::from_iter(scored.cutoffs.iter().map(|cutoff| cutoff.score));
    cutoffs.dedup();
    let threshold = (cutoffs.len() == 1).then(|| cutoffs[0]);

    let all = scored.scores.iter().copied().filter(|score| !score.is_nan());
    let flagged = scored.flagged();
    let subtitle = format!(
        "{} of {} rows are flagged{}.",
        flagged.clone().count(),
        all.clone().count(),
        threshold.map_or(", each by its category's threshold", |_| ""),
    );
    let bins = Bins::of(all, threshold);
    let flagged = bins.recount(flagged.map(|row| scored.scores[row]));
    let mut layers = vec![
        Marks::Bars(bins, Look::SERIES[0].colour).named("Scored rows"),
        Marks::Bars(flagged, Look::SERIES[1].colour).named("Of those, flagged"),
    ];
    layers.extend(threshold.map(|score| {
        Marks::Rule(score, Look::REFERENCES[0]).named(format!("Threshold, {score:.4}"))
    }));
    let chart = Panels {
        title: format!("Scores of the {} detector", model.detector().name()),
        subtitle,
        height: 340.0,
        panes: vec![Pane {
            heading: String::new(),
            x: Axis::linear("Anomaly score"),
            y: Axis::logarithmic("Rows (logarithmic)"),
            layers,
        }],
    };
    Ok(chart.draw())
}
