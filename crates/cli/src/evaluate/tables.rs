//! An evaluation as text for a person, and as CSV.

use anyhow::Result;
use isogrove_detect::evaluation::{Evaluation, Measures, Set, Spread};
use isogrove_scheduler::Pool;
use isogrove_table::{Field, Format, Output, RowOrder, TableWriter, TextColumn, printable};

use crate::show::{grid, listed};

const HEADINGS: [&str; 4] = ["ROC-AUC", "Avg. precision", "Precision at N", "Time (ms)"];
const CSV_HEADER: [&str; 13] = [
    "dataset",
    "detector",
    "rows",
    "features",
    "anomalies",
    "roc_auc",
    "roc_auc_sd",
    "average_precision",
    "average_precision_sd",
    "precision_at_n",
    "precision_at_n_sd",
    "seconds",
    "seconds_sd",
];

fn cells(measures: &Measures<Spread>) -> [String; 4] {
    let cell = |spread: &Spread, scale: f64, decimals: usize| {
        let sd = spread.sd.map(|sd| format!(" ± {:.decimals$}", sd * scale));
        format!("{:.decimals$}{}", spread.mean * scale, sd.unwrap_or_default())
    };
    [
        cell(&measures.roc_auc, 1.0, 4),
        cell(&measures.average_precision, 1.0, 4),
        cell(&measures.precision_at_n, 1.0, 4),
        cell(&measures.seconds, 1e3, 2),
    ]
}

/// Such as `1 set` and `5 seeds`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn report(evaluation: &Evaluation, seeds: usize) -> String {
    let trials = evaluation.sets.iter().flat_map(|set| {
        set.results.iter().map(|trial| {
            let names = [printable(&set.name).into_owned(), trial.detector.into()];
            names.into_iter().chain(cells(&trial.measures)).collect()
        })
    });
    let header = [&["Set", "Detector"][..], &HEADINGS].concat();
    let mut text = grid(&header, header.len(), trials);

    let standings = evaluation.detectors.iter().map(|standing| {
        let mut line = vec![standing.detector.into(), standing.sets.to_string()];
        line.extend(cells(&standing.measures));
        line.push(format!("{:.2}", standing.mean_rank));
        line.push(standing.wins.to_string());
        line
    });
    let header = [&["Detector", "Sets"][..], &HEADINGS, &["Mean rank", "Wins"]].concat();
    text += &format!(
        "\nMeans over the sets, with {}. Ranks and wins are by ROC-AUC.\n{}",
        counted(seeds, "seed"),
        grid(&header, header.len(), standings),
    );
    text + &refusals(&evaluation.sets)
}

/// A line for each detector that does not apply to some set.
fn refusals(sets: &[Set]) -> String {
    let mut refused = Vec::new();
    for set in sets {
        let name = printable(&set.name);
        refused.extend(set.not_applicable.iter().map(|it| (it, name.clone())));
    }
    refused.sort_by_key(|(refusal, _)| refusal.detector);
    let lines = refused.chunk_by(|a, b| a.0.detector == b.0.detector).map(|all| {
        let (first, name) = &all[0];
        let (detector, reason) = (first.detector, printable(&first.reason));
        let names = match all.len() {
            1 => return format!("\n{detector} does not apply to {name}: {reason}\n"),
            count if count == sets.len() => "any set".to_owned(),
            _ => listed(&Vec::from_iter(all.iter().map(|(_, name)| name))),
        };
        format!("\n{detector} does not apply to {names}. On {name}: {reason}\n")
    });
    lines.collect()
}

pub fn write(evaluation: &Evaluation, output: Output, format: Format) -> Result<()> {
    let mut names = [(); 2].map(|()| TextColumn::blank(0));
    let mut numbers = vec![Vec::new(); CSV_HEADER.len() - names.len()];
    for set in &evaluation.sets {
        for trial in &set.results {
            names[0].push(set.name.as_bytes());
            names[1].push(trial.detector.as_bytes());
            let counts = [set.rows, set.features, set.anomalies].map(|count| count as f64);
            let spreads = (trial.measures.all()).map(|it| [it.mean, it.sd.unwrap_or(f64::NAN)]);
            let line = counts.iter().chain(spreads.as_flattened());
            for (column, &number) in numbers.iter_mut().zip(line) {
                column.push(number);
            }
        }
    }
    let decimals = [0; 3].into_iter().chain(std::iter::repeat(6));
    let numbers =
        (numbers.iter().zip(decimals)).map(|(values, decimals)| Field::Number { values, decimals });
    let columns =
        Vec::from_iter(CSV_HEADER.iter().zip(names.iter().map(Field::Text).chain(numbers)));
    let mut writer = TableWriter::new(output, format);
    writer.write(&columns, RowOrder::First(names[0].len()), &Pool::sequential())?;
    Ok(writer.commit()?)
}
