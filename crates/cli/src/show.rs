//! Results as text for a person.

use std::fmt::{Display, Write};

use comfy_table::{CellAlignment, presets};
use isogrove_detect::{Accuracy, Tally};
use isogrove_scheduler::Pool;
use isogrove_table::{Layout, printable};

use crate::detect::Detection;
use crate::summary::Seconds;

/// Rows under a header. The first `numbers` columns are set flush right.
fn grid(header: Vec<String>, numbers: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows);
    for column in table.column_iter_mut().take(numbers) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt() + "\n"
}

/// The first few of `items`, and a count of the rest.
fn listed(items: &[impl Display]) -> String {
    const SHOWN: usize = 40;
    let shown = Vec::from_iter(items.iter().take(SHOWN).map(ToString::to_string)).join(", ");
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The columns that are used, and those left out.
pub fn columns(layout: &Layout) -> String {
    let used = format!(
        "Features ({}): {}",
        layout.features.len(),
        listed(&layout.features)
    );
    match &layout.left_out[..] {
        [] => used,
        left_out => format!("{used}\nLeft out: {}", listed(left_out)),
    }
}

/// The top rows, the counts, and the accuracy if it is known.
pub fn detection(found: &Detection, top: usize) -> String {
    let top = &found.ranking[..top.min(found.tally.scored())];
    let mut text = String::new();
    if !top.is_empty() {
        text = format!(
            "Top {} of {} rows\n{}\n",
            top.len(),
            found.tally.rows,
            top_rows(found, top)
        );
    }
    text += &tally(&found.tally, found.cutoff);
    text + &found.accuracy.as_ref().map(accuracy).unwrap_or_default()
}

fn top_rows(found: &Detection, top: &[u32]) -> String {
    let (table, path_length) = (&found.table, found.fitted.forest().mean_path_length());
    let mut header = ["Rank", "PointID", "Score", "AvgPath", "Band"]
        .map(String::from)
        .to_vec();
    header.extend(table.label().map(|_| "Label".to_owned()));
    header.extend(table.layout().kept.iter().map(ToString::to_string));
    let rows = (1..).zip(top).map(|(rank, &row): (usize, _)| {
        let score = found.scores[row as usize];
        let mut cells = vec![
            rank.to_string(),
            row.to_string(),
            format!("{score:.6}"),
            format!("{:.4}", path_length(score)),
            band(score).to_owned(),
        ];
        let texts = table.label().into_iter().chain(table.kept());
        cells.extend(texts.map(|column| printable(&column.text(row as usize)).into_owned()));
        cells
    });
    grid(header, 4, rows)
}

fn band(score: f64) -> &'static str {
    match score {
        ..0.5 => "normal",
        ..=0.6 => "borderline",
        _ => "probable",
    }
}

fn tally(tally: &Tally, cutoff: f64) -> String {
    let share = 100.0 * tally.flagged as f64 / tally.scored().max(1) as f64;
    let mut text = format!(
        "Flagged {} of {} scored rows ({share:.2}%) above {cutoff:.6}; mean score {}\n",
        tally.flagged,
        tally.scored(),
        figure(tally.mean_score()),
    );
    if tally.unscored > 0 {
        let _ = writeln!(text, "Unscored rows: {}", tally.unscored);
    }
    text
}

fn figure(value: Option<f64>) -> String {
    value.map_or("undefined".to_owned(), |value| format!("{value:.4}"))
}

fn accuracy(accuracy: &Accuracy) -> String {
    let lines = [
        (
            "Labelled anomalies".to_owned(),
            accuracy.anomalies.to_string(),
        ),
        (
            format!("Precision at {}", accuracy.top),
            figure(accuracy.precision),
        ),
        (
            format!("Recall at {}", accuracy.top),
            figure(accuracy.recall),
        ),
        ("ROC-AUC".to_owned(), figure(accuracy.roc_auc)),
        (
            "Average precision".to_owned(),
            figure(accuracy.average_precision),
        ),
    ];
    let lines = lines.map(|(name, value)| format!("{:<20}{value}\n", name + ": "));
    format!("\n{}", lines.concat())
}

/// What `--verbose` adds.
pub fn details(seconds: &Seconds, kernel: &str, pool: &Pool) -> String {
    let milliseconds = |seconds: f64| format!("{:.2}", seconds * 1e3);
    let phases = seconds
        .phases()
        .map(|(name, time)| format!("{name} {} ms", milliseconds(time)));
    let header = [
        "Worker",
        "Tasks",
        "Steals",
        "Stolen tasks",
        "Failed steals",
        "Busy ms",
        "Waiting ms",
    ];
    let workers = pool.take_stats().worker_totals();
    let rows = (0..).zip(workers).map(|(worker, stats)| {
        let counts = [
            worker,
            stats.tasks,
            stats.steals,
            stats.stolen_tasks,
            stats.failed_steals,
        ];
        let times = [stats.busy, stats.waiting].map(|time| milliseconds(time.as_secs_f64()));
        counts.iter().map(u64::to_string).chain(times).collect()
    });
    format!(
        "\nPhases: {}\nKernel: {kernel}\nMode: {}, workers: {}\n{}",
        phases.join(", "),
        pool.mode(),
        pool.workers(),
        grid(header.map(String::from).to_vec(), header.len(), rows),
    )
}
