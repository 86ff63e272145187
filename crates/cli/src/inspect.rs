//! `inspect`: shows what a model holds.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_scheduler::Pool;
use serde_json::{Value, json};

use crate::outputs::Outputs;
use crate::summary::write_json;
use crate::{model_file, show};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The saved model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Also write it all here, as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut outputs = Outputs::apart_from([&args.model]);
    let summary = outputs.create_if(args.summary.as_deref())?;
    let model = model_file::load(&args.model)?;
    let (schema, cutoffs) = (model.schema(), model.cutoffs(&Pool::sequential())?);
    let (detector, own_settings) = (model.detector().name(), model.detector().options());
    let fitted = |group: usize| model.groups()[group].scorer().describe(0).parameters;

    if let Some(summary) = summary {
        let groups = show::all_groups(&model, &cutoffs).into_iter().map(|(group, cutoff)| {
            json!({
                "category": model.has_categories().then(|| String::from_utf8_lossy(group.name())),
                "rows_seen": group.rows_seen(),
                "rows_kept": group.sample().map_or(0, |rows| rows.nrows()),
                "threshold": cutoff.map(|own| own.score),
                "lowest_score": cutoff.map(|own| own.range[0]),
                "ceiling": cutoff.map(|own| own.range[1]),
                "model": model.find_group(group.name()).map(fitted),
            })
        });
        let figures = json!({
            "detector": detector, "settings": own_settings,
            "threshold": model.threshold().to_string(), "cluster_size": model.cluster_size(),
            "features": schema.features, "category": schema.category, "groups": Value::from_iter(groups),
        });
        write_json(&figures, summary)?;
    }

    let features: Vec<_> = schema.features.iter().map(ToString::to_string).collect();
    let mut lines = vec![
        format!("Detector: {detector} ({})", show::parameters(&own_settings)),
        format!("Threshold: {}", model.threshold()),
        format!("Cluster size: {}", model.cluster_size()),
        format!("Features ({}): {}", features.len(), features.join(", ")),
    ];
    lines.push(match &schema.category {
        Some(column) => format!("Category: {column}"),
        None => format!("Fitted: {}", show::parameters(&fitted(0))),
    });
    outputs.finish(&format!(
        "{}\n\n{}{}",
        lines.join("\n"),
        show::fit(&model, &cutoffs),
        show::groups(&model, &cutoffs)
    ))
}
