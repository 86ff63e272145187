//! What a report says, section by section.

use std::collections::HashSet;

use isogrove_plot::Picture;

use super::document::Block;
use super::subject::{Subject, slug, task_microseconds};
use super::{breakdowns, charts, chrome, findings, tables, words};
use crate::{Ending, Kind, Results};

/// A longer table is folded away on the page.
const OPEN_ROWS: usize = 16;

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
        let (others, sizes) = subjects.split_at(
            subjects.partition_point(|subject| subject.case().workload != Kind::TaskSize),
        );
        let sizes = Vec::from_iter(sizes);
        let sweeps = Vec::from_iter(
            sizes.chunk_by(|a, b| std::ptr::eq(a.results, b.results) && a.widest() == b.widest()),
        );
        let widest_sweep = sweeps.iter().max_by_key(|sweep| sweep[0].widest());

        report.blocks.extend(notes.iter().cloned().map(Block::Warning));
        report.doubts(runs);
        report.findings(&findings::headlines(subjects), widest_sweep.copied().unwrap_or_default());
        report.machines(runs);
        report.blocks.push(Block::Contents);
        if others.len() > 1 {
            report.overview(others);
        }
        for siblings in others.chunk_by(Subject::is_sibling_of) {
            report.variants(siblings);
            siblings.iter().for_each(|subject| report.study(subject));
        }
        sweeps.iter().for_each(|sweep| report.task_sizes(sweep));
        report
    }

    /// The machine, and each study's tables of speedup.
    pub fn brief(runs: &[Results], subjects: &[Subject]) -> Self {
        let mut report = Self::default();
        report.machines(runs);
        report.doubts(runs);
        for subject in subjects {
            report.introduce(subject);
            report.configurations(subject);
            report.blocks.extend(tables::phases(subject).map(Block::Table));
            report.verdict(subject);
        }
        report
    }

    fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    fn fold(&mut self, title: &str, is_folded: bool, fill: impl FnOnce(&mut Self)) {
        let start = self.blocks.len();
        fill(self);
        if is_folded {
            let inner = self.blocks.split_off(start);
            self.blocks.push(Block::Fold(title.into(), inner));
        }
    }

    fn doubts(&mut self, runs: &[Results]) {
        for Results { program, machine, complete, .. } in runs {
            let debug =
                program.debug.then_some("was timed with a debug build, whose times say little");
            let unfinished = (!complete)
                .then_some("has a sweep that did not reach its end. Resume it to finish");
            let doubts = debug.into_iter().chain(unfinished);
            self.blocks.extend(
                doubts.map(|doubt| Block::Warning(format!("Machine {} {doubt}.", machine.name))),
            );
        }
    }

    fn machines(&mut self, runs: &[Results]) {
        runs.iter().for_each(|results| self.text(words::machine(results)));
        if runs.len() > 1 {
            self.text("The machines or builds differ, so their samples are not pooled. Each study has its own baseline.");
        }
    }

    fn findings(&mut self, headlines: &[&Subject], sizes: &[&Subject]) {
        let sentences = findings::sentences(headlines, sizes);
        if sentences.is_empty() {
            return;
        }
        self.heading("Findings");
        let is_noisy = sentences.iter().any(|sentence| sentence.contains("×?"));
        self.blocks.push(Block::List(sentences));
        if is_noisy {
            self.text("? marks a noisy figure.");
        }
        let finest = sizes.iter().copied().max_by_key(|subject| subject.case().size);
        let shown = Vec::from_iter(headlines.iter().copied().chain(finest));
        self.figure("overview".into(), charts::overview(&shown));
        if let Some(table) = findings::time_split(headlines) {
            self.text("Where the average worker's time goes, in one traced run of each mode. Waiting includes waking and fetching tasks.");
            self.blocks.push(Block::Table(table));
        }
    }

    fn overview(&mut self, subjects: &[Subject]) {
        let lead = |subject: &Subject| {
            vec![
                subject.heading(),
                subject.results.machine.name.clone(),
                subject.widest().to_string(),
            ]
        };
        self.heading("Overview");
        self.text(format!(
            "Speedup over the sequential run, at the most workers that had a CPU each. {}",
            words::MARKS
        ));
        let titles = ["Study", "Machine", "Workers"];
        self.blocks.push(Block::Table(tables::side_by_side(
            &Vec::from_iter(subjects),
            &titles,
            2,
            lead,
        )));
    }

    fn variants(&mut self, siblings: &[Subject]) {
        let first = &siblings[0];
        if siblings.iter().any(|subject| subject.variant != first.variant)
            && let Some(picture) = charts::variants(siblings)
        {
            self.heading(format!("{}, settings compared", first.case()));
            self.figure(
                format!("speedup-{}-{}-compared", first.case().workload.name(), first.table_slug()),
                picture,
            );
        }
    }

    fn introduce(&mut self, subject: &Subject) {
        let Subject { study, results, .. } = subject;
        let ending = match study.ending {
            Some(Ending::Precision) => "until the medians were precise",
            Some(Ending::Budget) => "until the budget was spent",
            None => "until interrupted",
        };
        let (machine, settings, rounds) =
            (&results.machine.name, words::settings(&study.case), study.rounds());
        let pinned = if study.pinned { ", with pinned workers" } else { "" };
        self.heading(subject.heading());
        self.text(format!(
            "On {machine}{pinned}; {settings}. Runs of each: {rounds}, {ending}, all with the sequential scores. Figures are medians, with 95% intervals. {}",
            words::MARKS
        ));
    }

    fn verdict(&mut self, subject: &Subject) {
        if let Some(verdict) = &subject.analysis.verdict {
            self.text(words::verdict(verdict, subject.widest()));
        }
        self.blocks.extend(subject.warnings().map(Block::Warning));
        self.blocks.extend(tables::best_counts(subject).map(Block::Table));
    }

    fn configurations(&mut self, subject: &Subject) {
        self.blocks.push(Block::Table(tables::configurations(subject)));
        if subject.analysis.rows.iter().any(|row| row.oversubscribed) {
            self.text(format!(
                "* Oversubscribed: more workers than usable CPUs ({}).",
                subject.cpus()
            ));
        }
    }

    fn study(&mut self, subject: &Subject) {
        let kind = subject.case().workload;
        let data =
            if kind.takes_data() { format!("-{}", subject.data_slug()) } else { String::new() };
        let stem = |graph: &str| format!("{graph}-{}{data}", kind.name());
        self.introduce(subject);
        self.verdict(subject);
        self.figure(stem("speedup"), charts::speedup(subject));
        let is_long = subject.analysis.rows.len() > OPEN_ROWS;
        self.fold("Every configuration", is_long, |report| report.configurations(subject));
        if let Some(table) = tables::phases(subject) {
            self.blocks.push(Block::Table(table));
            self.fold("Graphs of each phase", true, |report| {
                for phase in subject.widest_rows().take(1).flat_map(|baseline| &baseline.phases) {
                    let graph = format!("speedup-{}-phase", slug(words::phase(&phase.name), 20));
                    report.figure(stem(&graph), charts::phase_speedup(subject, phase));
                }
                report.figure(stem("phases"), breakdowns::phases(subject));
            });
        }
        if !subject.analysis.bounds.is_empty() {
            self.fold("The bound on more cores, and what holds it down", true, |report| {
                report.text("The work-span bound is a model. It is an upper limit for every mode, and ranks none. Its error is how far it lies above the fastest mode.");
                report.blocks.push(Block::Table(tables::bounds(subject)));
                report.figure(stem("bound"), charts::bound(subject));
            });
        }
        self.fold("Efficiency, waiting, steals and timelines", true, |report| {
            if let Some(trace) = subject.study.sequential_trace() {
                let share = words::percent(trace.serial_share());
                report.text(format!(
                    "A traced sequential run spent {share} of its time outside tasks."
                ));
            }
            report.figure(stem("efficiency"), charts::efficiency(subject));
            report.figure(stem("time"), breakdowns::time_split(subject));
            report.figure(stem("workers"), breakdowns::workers(subject));
            report.figure(stem("timeline"), breakdowns::timeline(subject));
            if !subject.study.traces.is_empty() {
                let stem = report.unique(stem("trace"));
                report.blocks.push(Block::Trace(stem, chrome::trace_events(&subject.study.traces)));
            }
        });
    }

    fn task_sizes(&mut self, sweep: &[&Subject]) {
        let (machine, workers) =
            (&sweep[0].results.machine.name, words::workers(sweep[0].widest()));
        self.heading(Kind::TaskSize.title());
        self.text(format!("Speedup on {machine} with {workers}, for the same arithmetic in tasks of different sizes. {}", words::MARKS));
        self.figure("speedup-task-size".into(), charts::task_sizes(sweep));
        let lead = |subject: &Subject| {
            vec![words::figure(task_microseconds(subject)), words::count(subject.case().size)]
        };
        self.blocks.push(Block::Table(tables::side_by_side(
            sweep,
            &["Task, µs", "Tasks"],
            0,
            lead,
        )));
        for subject in sweep {
            let tasks = words::count(subject.case().size);
            self.blocks.extend(
                subject
                    .warnings()
                    .map(|warning| Block::Warning(format!("{tasks} tasks. {warning}"))),
            );
        }
    }

    fn unique(&mut self, stem: String) -> String {
        let (mut unique, mut copy) = (stem.clone(), 1);
        while !self.stems.insert(unique.clone()) {
            copy += 1;
            unique = format!("{stem}-{copy}");
        }
        unique
    }

    fn figure(&mut self, stem: String, picture: impl Into<Option<Picture>>) {
        if let Some(picture) = picture.into() {
            let stem = self.unique(stem);
            self.blocks.push(Block::Figure(stem, picture));
        }
    }
}
