//! The tables of a report.

use super::document::{Block, Table};
use super::subject::{Subject, contenders};
use super::words;
use crate::{Bound, Change, Config, Direction, Kind, Phase, Row};

/// Every configuration of a study.
pub fn configurations(subject: &Subject) -> Table {
    let Subject { study, analysis, .. } = subject;
    let (unit, per_second) =
        if study.case.workload.takes_data() { ("M rows/s", 1e6) } else { ("k tasks/s", 1e3) };
    let header =
        ["Mode", "Workers", "Time, ms", "Speedup", "Efficiency", "Karp-Flatt", unit, "CPU, ms"];
    let line = |row: &Row| {
        let mut name = row.config.name().to_owned();
        if row.config.is_baseline() && study.case.workload == Kind::Weak {
            name += &format!(", {} rows", words::count(row.config.size));
        }
        vec![
            name,
            format!("{}{}", if row.oversubscribed { "*" } else { "" }, row.config.workers),
            words::time(row.time),
            if row.config.is_baseline() { "baseline".into() } else { subject.speedup(row) },
            words::percent(row.efficiency().value),
            row.karp_flatt.map(words::percent).unwrap_or_default(),
            words::figure(row.throughput() / per_second),
            words::milliseconds(row.cpu),
        ]
    };
    Table::new(header, 1, analysis.rows.iter().map(line))
}

/// Each phase at the widest count: the baseline's time, and each mode's speedup.
pub fn phases(subject: &Subject) -> Option<Table> {
    let baseline = subject.widest_rows().next().filter(|row| !row.phases.is_empty())?;
    let titles = baseline.phases.iter().map(|phase| words::phase(&phase.name));
    let line = |row: &Row| {
        let cell = |phase: &Phase| match phase.speedup {
            Some(speedup) if !row.config.is_baseline() => subject.marked(speedup, phase.leads),
            _ => format!("{} ms", words::time(phase.time)),
        };
        let mut cells =
            Vec::from_iter([row.config.to_string()].into_iter().chain(row.phases.iter().map(cell)));
        cells.resize(1 + baseline.phases.len(), String::new());
        cells
    };
    Some(Table::new(
        ["Speedup by phase"].into_iter().chain(titles),
        1,
        subject.widest_rows().map(line),
    ))
}

/// Only where there were more than two counts to choose from.
pub fn best_counts(subject: &Subject) -> Option<Table> {
    let line = |&config: &Config| {
        let best = subject.analysis.row(config)?;
        let last = subject.analysis.row(Config { workers: subject.widest(), ..config })?;
        Some(vec![
            config.name().into(),
            config.workers.to_string(),
            subject.speedup(best),
            subject.speedup(last),
        ])
    };
    let widest = format!("On {}", words::workers(subject.widest()));
    let header = ["Mode", "Best worker count", "Speedup there", &widest];
    let table = Table::new(header, 1, subject.analysis.best_counts.iter().filter_map(line));
    (subject.widest() > 2 && !table.rows.is_empty()).then_some(table)
}

/// Each bound, beside the fastest mode where that many cores were measured.
pub fn bounds(subject: &Subject) -> Table {
    let line = |bound: &Bound| {
        let measured = subject.fastest(bound.workers).filter(|row| !row.oversubscribed);
        let error =
            |row: &Row| format!("{:+.1}%", 100.0 * (bound.speedup() / row.speedup.value - 1.0));
        vec![
            bound.workers.to_string(),
            words::limit(bound),
            words::figure(bound.speedup()),
            measured.map(|row| subject.marked(row.speedup, false)).unwrap_or_default(),
            measured.map(error).unwrap_or_default(),
        ]
    };
    let header = ["Workers", "Held down by", "Bound", "Fastest mode", "Model's error"];
    Table::new(header, 2, subject.analysis.bounds.iter().map(line))
}

/// A line for each subject: its `lead` cells, its baseline's time, and each mode's speedup.
pub fn side_by_side(
    subjects: &[&Subject],
    titles: &[&str],
    labels: usize,
    lead: impl Fn(&Subject) -> Vec<String>,
) -> Table {
    let names = contenders(subjects.iter().flat_map(|subject| subject.widest_rows()));
    let names = Vec::from_iter(names.iter().map(Config::name));
    let line = |subject: &&Subject| {
        let mut cells = lead(subject);
        cells.extend(
            subject.widest_rows().take(1).map(|baseline| words::milliseconds(baseline.time.value)),
        );
        let find = |name: &&str| subject.widest_rows().find(|row| row.config.name() == *name);
        cells.extend(
            names.iter().map(|name| find(name).map(|row| subject.briefly(row)).unwrap_or_default()),
        );
        cells
    };
    let header = [titles, &["Sequential, ms"], &names].concat();
    Table::new(header, labels, subjects.iter().map(line))
}

pub fn changes(changes: &[Change], tolerance: f64) -> [Block; 3] {
    let line = |change: &Change| {
        let judgement = match change.direction {
            Direction::Regressed => "REGRESSED",
            Direction::Improved => "improved",
            Direction::Unproven if change.ratio.interval.is_none() => "too few runs",
            Direction::Unproven => "",
        };
        let [before, after] = change.seconds.map(words::milliseconds);
        let study = format!("{} ({})", change.case, words::settings(&change.case));
        let (config, ratio) = (change.config.to_string(), words::ratio(change.ratio));
        vec![study, config, judgement.into(), before, after, ratio]
    };
    let header = ["Study", "Mode", "Change", "Before, ms", "After, ms", "After / before"];
    [
        Block::Heading("Against the baseline".into()),
        Block::Text(format!("A change counts when its whole 95% interval is beyond {tolerance}%.")),
        Block::Table(Table::new(header, 3, changes.iter().map(line))),
    ]
}
