//! Results as text for a person.

use std::fmt::{Display, Write};

use comfy_table::{CellAlignment, presets};
use isogrove_detect::data::{self, Kind};
use isogrove_detect::{
    Cutoff, Finding, Group, Model, ScoreTable, SummaryBuilder, Threshold, Verdict,
};
use isogrove_table::{Field, Layout, Reason, printable};

/// A terminal shows no more of the score table's columns than this.
const MOST_COLUMNS: usize = 12;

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
pub fn fit(model: &Model, cutoffs: &[Cutoff]) -> String {
    let mut text = String::new();
    let mut notes = Vec::new();
    for group in model.groups() {
        let found = group.scorer().describe(0);
        let place = match group.name() {
            [] => String::new(),
            category => format!("in category {}, ", name(category)),
        };
        notes.extend(found.notes.iter().map(|note| format!("{place}{note}")));
        if !model.has_categories() {
            text.extend(found.lines.iter().map(|line| format!("{line}\n")));
            if let Some((header, rows)) = found.table.split_first() {
                text += &grid(header, header.len(), rows.iter().cloned());
            }
        }
    }
    if let Threshold::Raw(score) = model.threshold()
        && score > 1.0
        && cutoffs.iter().all(|cutoff| score > cutoff.range[1])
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
    data::listed(items, 40)
}

/// The columns that are used, and those left out.
pub fn columns(layout: &Layout) -> String {
    const SHOWN: usize = 12;
    let kinds = [
        (Kind::Number, "numbers"),
        (Kind::Category, "categories"),
        (Kind::Boolean, "booleans"),
        (Kind::Date, "dates"),
    ];
    let used = kinds.into_iter().filter_map(|(kind, plural)| {
        let own = Vec::from_iter(layout.features.iter().filter(|column| column.kind == kind));
        match own.len() {
            0 => None,
            all if all == layout.features.len() && kind == Kind::Number => {
                Some(data::listed(&own, 2 * SHOWN))
            }
            _ => Some(format!("{plural} {}", data::listed(&own, SHOWN))),
        }
    });
    let used = format!("Features ({}): {}", layout.features.len(), Vec::from_iter(used).join("; "));
    // What the user chose to leave out comes last, where a long list is cut.
    let mut left_out = Vec::from_iter(&layout.left_out);
    left_out.sort_by_key(|own| matches!(own.reason, Reason::NotListed | Reason::Ignored));
    if left_out.is_empty() {
        used
    } else {
        format!("{used}\nLeft out: {}", data::listed(&left_out, SHOWN))
    }
}

/// The verdict, and a line for each column that has changed.
pub fn finding(finding: &Finding) -> String {
    const SHOWN: usize = 20;
    let mut changed =
        Vec::from_iter(finding.columns.iter().filter(|own| own.verdict != Verdict::Pass));
    changed.sort_by_key(|own| std::cmp::Reverse(own.verdict));
    let lines = changed
        .iter()
        .take(SHOWN)
        .map(|own| format!("  {} ({}): {}\n", own.name, own.verdict, own.change));
    format!("{}: {}\n{}", finding.verdict, finding.sentence, String::from_iter(lines))
}

/// A warning, if the model's file holds training rows.
pub fn privacy(model: &Model) -> &'static str {
    match model.saves_rows() {
        true => {
            "The model holds a sample of its training rows, so only its owner may read the file.\n"
        }
        false => "",
    }
}

/// The first `top` rows of a ranking.
pub fn top_rows(model: &Model, results: &ScoreTable, top: usize) -> String {
    let (scores, table) = (&results.scored().scores, results.table());
    let rows = Vec::from_iter(results.shown().take(top).take_while(|&row| !scores[row].is_nan()));
    if rows.is_empty() {
        return String::new();
    }
    let mut columns = results.columns(false);
    let has_reasons = columns.iter().any(|(_, field)| matches!(field, Field::Flag(_)));
    let is_own = |name: &str| ["Flagged", "LeadingColumn", "Reason"].contains(&name);
    columns.retain(|(name, _)| {
        (name != "Label" || table.label().is_some()) && !(has_reasons && is_own(name))
    });
    columns.truncate(MOST_COLUMNS);
    let numbers = 1 + columns
        .iter()
        .take_while(|(_, field)| !matches!(field, Field::Text(_) | Field::Word(_)))
        .count();
    // The bands are those of the textbook forest's scores.
    let has_bands = model.detector().name() == "iforest";

    let mut header = vec!["Rank".to_owned()];
    header.extend(columns.iter().map(|(name, _)| printable(name).into_owned()));
    header.insert(numbers, if has_bands { "Band" } else { "Flagged" }.to_owned());
    header.extend(has_reasons.then(|| "Reason".to_owned()));
    let lines = rows.iter().zip(1usize..).map(|(&row, rank)| {
        let mut cells = vec![rank.to_string()];
        cells.extend(columns.iter().map(|(_, field)| cell(field, row)));
        let flag = if results.scored().is_flagged(row) { "yes" } else { "no" };
        cells.insert(numbers, if has_bands { band(scores[row]) } else { flag }.to_owned());
        cells.extend(has_reasons.then(|| reason(results, row)));
        cells
    });
    format!("Top {} of {} rows\n{}\n", rows.len(), table.rows(), grid(&header, numbers, lines))
}

fn cell(field: &Field, row: usize) -> String {
    let mut text = Vec::new();
    field.push(&mut text, row);
    name(&text)
}

/// For a row that is not flagged, the columns that count most, if it was explained.
fn reason(results: &ScoreTable, row: usize) -> String {
    let features = &results.table().layout().features;
    match (results.reason(row), results.explanation()) {
        (Some(reason), _) => reason.values[0].sentence.clone(),
        (None, Some(scores)) => {
            let leading = scores.ranked(row).into_iter().take(3).map(|at| features[at].to_string());
            format!("(most from {})", Vec::from_iter(leading).join(", "))
        }
        (None, None) => String::new(),
    }
}

fn band(score: f64) -> &'static str {
    match score {
        ..0.5 => "normal",
        ..=0.6 => "borderline",
        _ => "probable",
    }
}

/// A line for each of a model's groups.
pub fn groups(model: &Model, cutoffs: &[Cutoff]) -> String {
    let header = ["Rows seen", "Rows kept", "Lowest score", "Threshold", "Ceiling", "Category"];
    let header = &header[..header.len() - usize::from(!model.has_categories())];
    let lines = all_groups(model, cutoffs).into_iter().map(|(group, cutoff)| {
        let kept = group.sample().filter(|_| model.saves_rows()).map_or(0, |rows| rows.nrows());
        let mut cells = vec![group.rows_seen().to_string(), kept.to_string()];
        cells.extend(cutoff.map_or(["", "too few rows", ""].map(String::from), |own| {
            [own.range[0], own.score, own.range[1]].map(|score| format!("{score:.6}"))
        }));
        cells.extend(model.has_categories().then(|| name(group.name())));
        cells
    });
    grid(header, 5, lines)
}

/// In order of name, each with its cutoff unless it is too small to have one.
pub fn all_groups<'a>(model: &'a Model, cutoffs: &[Cutoff]) -> Vec<(&'a Group, Option<Cutoff>)> {
    let fitted = model.groups().iter().zip(cutoffs).map(|(group, &own)| (&**group, Some(own)));
    let mut all = Vec::from_iter(fitted.chain(model.small_groups().iter().map(|own| (own, None))));
    all.sort_by_key(|(group, _)| group.name());
    all
}

/// Notes on the rows that were left unscored because of their category.
pub fn unknown_categories(model: &Model, counts: &SummaryBuilder) -> impl Iterator<Item = String> {
    let (named, others) = counts.unknown_categories();
    let named = named.iter().map(|(category, &rows)| {
        let why = match model.find_small_group(category) {
            _ if category.is_empty() => "the category cell is empty".to_owned(),
            Some(group) => format!(
                "category \"{}\" is too small: it has {} training rows of the {} needed",
                name(category),
                group.rows_seen(),
                Group::LEAST_ROWS
            ),
            None => format!("category \"{}\" is unknown to the model", name(category)),
        };
        (why, rows)
    });
    let others = (others > 0).then(|| ("more categories are unknown or too small".into(), others));
    named.chain(others).map(|(why, rows)| format!("note: {why}; rows left unscored: {rows}"))
}
