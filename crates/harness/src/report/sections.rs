//! What a report says, section by section.

use std::collections::HashSet;
use std::path::Path;

use isogrove_plot::Picture;

use super::document::{Block, Table};
use super::subject::Subject;
use super::{charts, words};
use crate::{Case, Change, Config, Direction, Ending, Kind, Results, Row};

/// A report in the making.
#[derive(Default)]
pub struct Sections {
    pub blocks: Vec<Block>,
    stems: HashSet<String>,
}

impl Sections {
    /// All that `runs` show, after `notes`.
    pub fn full(runs: &[Results], subjects: &[Subject], notes: &[String]) -> Self {
        let mut report = Self::default();
        report.blocks.extend(notes.iter().cloned().map(Block::Warning));
        report.machines(runs);
        if subjects.len() > 1 {
            report.overview(subjects);
        }
        let (sizes, others): (Vec<_>, Vec<_>) =
            subjects.iter().partition(|subject| subject.case().workload == Kind::TaskSize);
        for subject in &others {
            report.comparison(subject);
            report.details(subject);
        }
        for sweep in
            sizes.chunk_by(|a, b| std::ptr::eq(a.results, b.results) && a.widest() == b.widest())
        {
            report.task_sizes(sweep);
        }
        let in_memory = others.iter().filter(|subject| subject.case().workload == Kind::FitScore);
        if let Some(subject) =
            in_memory.max_by_key(|subject| (subject.case().size, subject.widest()))
        {
            report.projection(subject);
        }
        report
    }

    fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    fn warn(&mut self, text: &str) {
        self.blocks.push(Block::Warning(text.into()));
    }

    /// The first section of [`full`](Self::full).
    pub fn machines(&mut self, runs: &[Results]) {
        for results in runs {
            self.text(words::machine(results));
            if results.program.debug {
                self.warn("That is a debug build, whose times say little. Build with --release.");
            }
            if !results.complete {
                self.warn("A sweep on that machine did not reach its end. Resume it to finish.");
            }
        }
        if runs.len() > 1 {
            self.text("The machines or builds differ, so their samples are not pooled. Each study has its own baseline.");
        }
    }

    fn overview(&mut self, subjects: &[Subject]) {
        let subjects = Vec::from_iter(
            subjects.iter().filter(|subject| subject.case().workload != Kind::TaskSize),
        );
        if subjects.is_empty() {
            return;
        }
        let lead = |subject: &Subject| {
            let (case, machine) = (subject.case(), subject.results.machine.name.clone());
            let settings =
                case.workload.takes_data().then(|| format!(" ({})", words::settings(case)));
            vec![
                format!("{case}{}", settings.unwrap_or_default()),
                machine,
                subject.widest().to_string(),
            ]
        };
        self.blocks.push(Block::Heading("Overview".into()));
        self.text("Speedup over the sequential run, at the most workers that had a CPU each.");
        let table = side_by_side(&subjects, &["Study", "Machine", "Workers"], 2, lead, |row| {
            format!("{:.2}", row.speedup.value)
        });
        self.blocks.push(table);
    }

    /// One study's table of every configuration, with the verdict and the warnings.
    pub fn comparison(&mut self, subject: &Subject) {
        let Subject { study, analysis, results } = subject;
        let ending = match study.ending {
            Some(Ending::Precision) => "until the medians were precise",
            Some(Ending::Budget) => "until the budget was spent",
            None => "until interrupted",
        };
        self.blocks.push(Block::Heading(study.case.to_string()));
        self.text(format!(
            "On {}; {}. Runs of each: {}, {ending}, all with the sequential scores. Medians, with 95% intervals.",
            results.machine.name, words::settings(&study.case), study.rounds(),
        ));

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
                if row.config.is_baseline() {
                    "baseline".into()
                } else {
                    words::ratio(row.speedup)
                },
                words::percent(row.efficiency().value),
                row.karp_flatt.map(words::percent).unwrap_or_default(),
                words::figure(row.throughput() / per_second),
                words::milliseconds(row.cpu),
            ]
        };
        self.blocks.push(Block::Table(Table::new(header, 1, analysis.rows.iter().map(line))));
        if analysis.rows.iter().any(|row| row.oversubscribed) {
            self.text(format!(
                "* Oversubscribed: more workers than usable CPUs ({}).",
                subject.cpus()
            ));
        }
        if let Some(verdict) = &analysis.verdict {
            self.text(words::verdict(verdict, subject.widest()));
        }
        self.blocks.extend(subject.warnings().map(Block::Warning));
    }

    fn details(&mut self, subject: &Subject) {
        if let Some(trace) = subject.study.sequential_trace() {
            let share = words::percent(trace.serial_share());
            self.text(format!("A traced sequential run spent {share} of its time outside tasks."));
        }
        let phases = subject.widest_rows().next().map_or(&[][..], |row| &row.phases);
        if !phases.is_empty() {
            let header = std::iter::once("Mode".to_owned())
                .chain(phases.iter().map(|phase| format!("{}, ms", phase.0)));
            let line = |row: &Row| {
                let times = row.phases.iter().map(|phase| words::time(phase.1));
                std::iter::once(row.config.to_string()).chain(times).collect()
            };
            self.blocks.push(Block::Table(Table::new(header, 1, subject.widest_rows().map(line))));
        }
        for (name, picture) in charts::of_study(subject) {
            self.figure(name, subject.case(), picture);
        }
    }

    fn task_sizes(&mut self, sweep: &[&Subject]) {
        let first = sweep[0];
        self.blocks.push(Block::Heading(Kind::TaskSize.title().into()));
        self.text(format!(
            "Speedup on {} with {}, for the same arithmetic in tasks of different sizes.",
            first.results.machine.name,
            words::workers(first.widest()),
        ));
        let lead = |subject: &Subject| {
            vec![
                words::figure(charts::task_microseconds(subject)),
                words::count(subject.case().size),
            ]
        };
        self.blocks.push(side_by_side(sweep, &["Task, µs", "Tasks"], 0, lead, |row| {
            words::ratio(row.speedup)
        }));
        for subject in sweep {
            let about = |warning| {
                Block::Warning(format!("{} tasks. {warning}", words::count(subject.case().size)))
            };
            self.blocks.extend(subject.warnings().map(about));
        }
        self.figure("speedup", first.case(), charts::task_sizes(sweep));
    }

    fn projection(&mut self, subject: &Subject) {
        if let Some(picture) = charts::projection(subject) {
            self.blocks.push(Block::Heading("Projection, not measurement".into()));
            self.text(format!(
                "The projection graph is a model. It is unchecked beyond {} and ignores memory bandwidth.",
                words::workers(subject.widest()),
            ));
            self.figure("projection", subject.case(), picture);
        }
    }

    /// Gives the picture a file name that is safe and its own.
    fn figure(&mut self, name: &str, case: &Case, picture: Picture) {
        let mut stem = format!("{name}-{}", case.workload.name());
        if case.workload.takes_data() {
            let file = Path::new(&case.data).file_stem().unwrap_or_default().to_string_lossy();
            let safe = file
                .chars()
                .take(40)
                .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
            stem += &format!("-{}-{}x{}", String::from_iter(safe), case.size, case.features);
        }
        let (mut unique, mut copy) = (stem.clone(), 1);
        while !self.stems.insert(unique.clone()) {
            copy += 1;
            unique = format!("{stem}-{copy}");
        }
        self.blocks.push(Block::Figure(unique, picture));
    }
}

/// A line for each subject: its `lead` cells, its baseline's time, and a `cell` for each mode.
fn side_by_side(
    subjects: &[&Subject],
    titles: &[&str],
    labels: usize,
    lead: impl Fn(&Subject) -> Vec<String>,
    cell: impl Fn(&Row) -> String,
) -> Block {
    let names = charts::contenders(subjects.iter().flat_map(|subject| subject.widest_rows()));
    let names = Vec::from_iter(names.iter().map(Config::name));
    let line = |subject: &&Subject| {
        let mut cells = lead(subject);
        cells.extend(
            subject.widest_rows().take(1).map(|baseline| words::milliseconds(baseline.time.value)),
        );
        let find = |name: &&str| subject.widest_rows().find(|row| row.config.name() == *name);
        cells.extend(names.iter().map(|name| find(name).map(&cell).unwrap_or_default()));
        cells
    };
    let header = [titles, &["Sequential, ms"], &names].concat();
    Block::Table(Table::new(header, labels, subjects.iter().map(line)))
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
