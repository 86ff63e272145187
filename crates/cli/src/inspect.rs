//! `inspect`: shows what a model holds.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::input::table_column;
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
    let (schema, settings) = (model.schema(), model.judge().settings());
    let detector = settings.detector.name();
    let own_settings = serde_json::to_value(&settings.detector)?[detector].take();

    if let Some(summary) = summary {
        let groups = model.judge().groups().iter().zip(model.kept_rows()).map(|(group, kept)| {
            let expert = group.expert.as_ref();
            json!({
                "category": model.judge().has_categories().then(|| String::from_utf8_lossy(&group.name)),
                "rows_seen": group.rows_seen,
                "rows_kept": kept.nrows(),
                "threshold": expert.map(|expert| expert.scale.cutoff(settings.threshold())),
                "lowest_score": expert.map(|expert| expert.scale.floor()),
                "ceiling": expert.map(|expert| expert.scale.ceiling()),
                "model": expert.map(|expert| expert.fitted.parameters()),
            })
        });
        let figures = json!({
            "detector": detector, "settings": own_settings,
            "threshold": settings.threshold().to_string(), "cluster_size": settings.cluster_size,
            "features": schema.features, "category": schema.category, "groups": Value::from_iter(groups),
        });
        write_json(&figures, summary)?;
    }

    let features: Vec<_> =
        schema.features.iter().map(|column| table_column(column).to_string()).collect();
    let mut lines = vec![
        format!("Detector: {detector} ({})", show::parameters(&own_settings)),
        format!("Threshold: {}", settings.threshold()),
        format!("Cluster size: {}", settings.cluster_size),
        format!("Features ({}): {}", features.len(), features.join(", ")),
    ];
    lines.push(match &schema.category {
        Some(column) => format!("Category: {}", table_column(column)),
        None => format!(
            "Fitted: {}",
            show::parameters(&model.judge().first_expert().fitted.parameters())
        ),
    });
    outputs.print(&format!(
        "{}\n\n{}{}",
        lines.join("\n"),
        show::fit(model.judge()),
        show::groups(&model)
    ))
}
