//! Results as text for a person.

use std::fmt::{Display, Write};

use comfy_table::{CellAlignment, presets};
use isogrove_detect::{Accuracy, Detector, Judge, Model, Threshold};
use isogrove_scheduler::Pool;
use isogrove_table::{Field, Layout, printable};

use crate::sheet::{Results, cell_text};
use crate::summary::{Seconds, Summary};

/// Rows under a header. The first `numbers` columns are set flush right.
pub fn grid(
    header: &[impl Display],
    numbers: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut().take(numbers) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt() + "\n"
}

/// A cell of a table, safe for a terminal.
pub fn name(cell: &[u8]) -> String {
    printable(&String::from_utf8_lossy(cell)).into_owned()
}

/// A JSON object as `trees 100, sample 256`.
pub fn parameters(object: &serde_json::Value) -> String {
    let entries = object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !(value.is_null() || value.is_object() || value[0].is_object()));
    let entry = |(key, value): (&String, &serde_json::Value)| match value.as_str() {
        Some(text) => format!("{} {text}", key.replace('_', " ")),
        None => format!("{} {value}", key.replace('_', " ")),
    };
    Vec::from_iter(entries.map(entry)).join(", ")
}

/// What the detector says of its fit. By category, only the notes are shown.
pub fn fit(judge: &Judge) -> String {
    let mut text = String::new();
    let mut notes = Vec::new();
    for (group, expert) in judge.experts() {
        let report = expert.fitted.report();
        let place = match &judge.groups()[group].name[..] {
            [] => String::new(),
            category => format!("in category {}, ", name(category)),
        };
        notes.extend(report.notes.iter().map(|note| format!("{place}{note}")));
        if !judge.has_categories() {
            text.extend(report.lines.iter().map(|line| format!("{line}\n")));
            if !report.rows.is_empty() {
                text += &grid(report.header, report.header.len(), report.rows.into_iter());
            }
        }
    }
    if let Threshold::Raw(score) = judge.settings().threshold()
        && score > 1.0
        && judge.experts().all(|(_, expert)| score > expert.scale.ceiling())
    {
        notes.push(format!(
            "no row is likely to score above {score}; to flag the top 5% of rows, give --threshold 95%"
        ));
    }
    const SHOWN: usize = 10;
    text.extend(notes.iter().take(SHOWN).map(|note| format!("Note: {note}\n")));
    if notes.len() > SHOWN {
        let _ = writeln!(text, "And {} more notes", notes.len() - SHOWN);
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// The first few of `items`, and a count of the rest.
pub fn listed(items: &[impl Display]) -> String {
    const SHOWN: usize = 40;
    let shown = Vec::from_iter(items.iter().take(SHOWN).map(ToString::to_string)).join(", ");
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The columns that are used, and those left out.
pub fn columns(layout: &Layout) -> String {
    let used = format!("Features ({}): {}", layout.features.len(), listed(&layout.features));
    match &layout.left_out[..] {
        [] => used,
        left_out => format!("{used}\nLeft out: {}", listed(left_out)),
    }
}

/// The first `top` rows of a ranking.
pub fn top_rows(results: &Results, top: usize) -> String {
    let shown = results.shown();
    let rows = (0..top.min(shown.len())).map(|place| shown.row(place));
    let rows: Vec<_> = rows.take_while(|&row| !results.scores[row].is_nan()).collect();
    if rows.is_empty() {
        return String::new();
    }
    let mut columns = results.summary_columns();
    columns.retain(|(name, _)| name != "Label" || results.table.label().is_some());
    let numbers = 1 + columns
        .iter()
        .take_while(|(_, field)| !matches!(field, Field::Text(_) | Field::Word(_)))
        .count();
    // The bands are those of the textbook forest's scores.
    let has_bands = matches!(results.judge.settings().detector, Detector::IsolationForest(_));

    let mut header = vec!["Rank".to_owned()];
    header.extend(columns.iter().map(|(name, _)| printable(name).into_owned()));
    header.insert(numbers, if has_bands { "Band" } else { "Flagged" }.to_owned());
    header.extend(results.explanation.as_ref().map(|_| "Leading columns".to_owned()));
    let lines = rows.iter().zip(1usize..).map(|(&row, rank)| {
        let mut cells = vec![rank.to_string()];
        cells.extend(columns.iter().map(|(_, field)| name(&cell_text(field, row))));
        let flag = if results.is_flagged(row) { "yes" } else { "no" };
        cells.insert(numbers, if has_bands { band(results.scores[row]) } else { flag }.to_owned());
        cells.extend(leading_columns(results, row));
        cells
    });
    format!(
        "Top {} of {} rows\n{}\n",
        rows.len(),
        results.table.rows(),
        grid(&header, numbers, lines)
    )
}

fn leading_columns(results: &Results, row: usize) -> Option<String> {
    let (table, explanation) = (results.table, results.explanation.as_ref()?);
    let leading = explanation.ranked(row).into_iter().take(3).map(|feature| {
        let (value, score) = (table.matrix()[[row, feature]], explanation.scores[feature][row]);
        format!("{} = {value:?} ({score:.3})", table.layout().features[feature])
    });
    Some(Vec::from_iter(leading).join(", "))
}

fn band(score: f64) -> &'static str {
    match score {
        ..0.5 => "normal",
        ..=0.6 => "borderline",
        _ => "probable",
    }
}

/// The counts, and the accuracy if it is known.
pub fn summary(summary: &Summary) -> String {
    let figures = summary.figures;
    let scored = figures.rows.saturating_sub(figures.unscored);
    let share = 100.0 * figures.flagged as f64 / scored.max(1) as f64;
    let threshold = figures
        .threshold
        .map_or("their category's threshold".to_owned(), |score| format!("{score:.6}"));
    let count = |(word, rows): &(_, _)| format!("{rows} {word}");
    let words = match Vec::from_iter(summary.words.iter().map(count)).join(", ") {
        words if words.is_empty() => words,
        words => format!("By direction: {words}\n"),
    };
    let usual = ["unchanged", "clean"][usize::from(summary.expects_by_theory)];
    let mut text = format!(
        "Flagged {} of {scored} scored rows ({share:.2}%) above {threshold}\n{words}\
         Expected on {usual} data: {:.0}; mean score {}\n",
        figures.flagged,
        figures.expected_flagged,
        figure(figures.mean_score),
    );
    if figures.unscored > 0 {
        let _ = writeln!(text, "Unscored rows: {}", figures.unscored);
    }
    if let Some(sampled) = summary.sampled {
        let _ = writeln!(text, "These are estimates from a sample of {sampled} rows");
    }
    text + &summary.accuracy.as_ref().map(accuracy).unwrap_or_default()
}

/// A line for each of a model's groups.
pub fn groups(model: &Model) -> String {
    let judge = model.judge();
    let header = ["Rows seen", "Rows kept", "Lowest score", "Threshold", "Ceiling", "Category"];
    let header = &header[..header.len() - usize::from(!judge.has_categories())];
    let lines = judge.groups().iter().zip(model.kept_rows()).map(|(group, kept)| {
        let scale = group.expert.as_ref().map(|expert| &expert.scale);
        let scores = scale.map(|scale| {
            [scale.floor(), scale.cutoff(judge.settings().threshold()), scale.ceiling()]
        });
        let mut cells = vec![group.rows_seen.to_string(), kept.nrows().to_string()];
        cells.extend(scores.map_or(["", "too few rows", ""].map(String::from), |all| {
            all.map(|score| format!("{score:.6}"))
        }));
        cells.extend(judge.has_categories().then(|| name(&group.name)));
        cells
    });
    grid(header, 5, lines)
}

fn figure(value: Option<f64>) -> String {
    value.map_or("undefined".to_owned(), |value| format!("{value:.4}"))
}

fn accuracy(accuracy: &Accuracy) -> String {
    let lines = [
        ("Labelled anomalies".to_owned(), accuracy.anomalies.to_string()),
        (format!("Precision at {}", accuracy.top), figure(accuracy.precision)),
        (format!("Recall at {}", accuracy.top), figure(accuracy.recall)),
        ("ROC-AUC".to_owned(), figure(accuracy.roc_auc)),
        ("Average precision".to_owned(), figure(accuracy.average_precision)),
    ];
    let lines = lines.map(|(name, value)| format!("{:<20}{value}\n", name + ": "));
    format!("\n{}", lines.concat())
}

/// What `--verbose` adds.
pub fn speed(seconds: &Seconds, kernel: &str, pool: &Pool) -> String {
    let milliseconds = |seconds: f64| format!("{:.2}", seconds * 1e3);
    let phases = seconds.phases().map(|(name, time)| format!("{name} {} ms", milliseconds(time)));
    let header =
        ["Worker", "Tasks", "Steals", "Stolen tasks", "Failed steals", "Busy ms", "Waiting ms"];
    let workers = pool.take_stats().worker_totals();
    let rows = (0..).zip(workers).map(|(worker, stats)| {
        let counts = [worker, stats.tasks, stats.steals, stats.stolen_tasks, stats.failed_steals];
        let times = [stats.busy, stats.waiting].map(|time| milliseconds(time.as_secs_f64()));
        counts.iter().map(u64::to_string).chain(times).collect()
    });
    format!(
        "\nPhases: {}\nKernel: {kernel}\nMode: {}, workers: {}\n{}",
        phases.join(", "),
        pool.mode(),
        pool.workers(),
        grid(&header, header.len(), rows),
    )
}
