//! The graphs of where a run's time went.

use isogrove_plot::{Bar, BarChart, Colour, Panel, Picture, Span, Stretch, Timeline};

use super::charts::{about, look};
use super::subject::Subject;
use super::words;
use crate::{Config, Row, TimeSplit, Trace, WorkerCounts};

/// Beyond this many workers, neighbours share a bar.
const MOST_BARS: usize = 32;

/// Beside many workers, the sequential run would squeeze the others into a sliver.
fn is_drawn(subject: &Subject, config: Config) -> bool {
    !config.is_baseline() || subject.widest() <= 4
}

pub fn time_split(subject: &Subject) -> Option<Picture> {
    let colours = [Colour::PARTS[0], Colour::PARTS[1], Colour::PARTS[2]];
    let bar = |trace: &Trace| {
        let TimeSplit { work, waiting, serial } = trace.split();
        Bar {
            name: trace.config.to_string(),
            parts: [work, waiting, serial]
                .map(|part| part / 1e6)
                .into_iter()
                .zip(colours)
                .collect(),
            note: format!("{} ms", words::figure(trace.elapsed as f64 / 1e6)),
        }
    };
    let chart = BarChart {
        title: "Work, waiting and serial time".into(),
        subtitle: format!("{} The average worker, in one traced run of each mode.", about(subject)),
        axis: "Wall time (ms)".into(),
        legend: ["work", "waiting", "serial"].map(String::from).into_iter().zip(colours).collect(),
        bars: subject
            .study
            .traces
            .iter()
            .filter(|trace| !trace.config.is_baseline())
            .map(bar)
            .collect(),
    };
    (!chart.bars.is_empty()).then(|| chart.draw())
}

pub fn phases(subject: &Subject) -> Option<Picture> {
    let phases = &subject.widest_rows().next().filter(|row| !row.phases.is_empty())?.phases;
    // A phase has one colour in every chart.
    let colour = |name: &String| {
        let known =
            ["read", "fit", "score", "rank", "write"].iter().position(|phase| phase == name);
        Colour::PARTS[known.unwrap_or(Colour::PARTS.len() - 1)]
    };
    let colours = || phases.iter().map(|phase| colour(&phase.name));
    let bar = |row: &Row| Bar {
        name: row.config.to_string(),
        parts: row.phases.iter().map(|phase| phase.time.value * 1e3).zip(colours()).collect(),
        note: format!("{} ms", words::milliseconds(row.time.value)),
    };
    let chart = BarChart {
        title: "Time by phase".into(),
        subtitle: format!(
            "{} The median of each phase, and at the right that of the whole run.",
            about(subject)
        ),
        axis: "Wall time (ms)".into(),
        legend: phases
            .iter()
            .map(|phase| words::phase(&phase.name).to_owned())
            .zip(colours())
            .collect(),
        bars: subject.widest_rows().filter(|row| is_drawn(subject, row.config)).map(bar).collect(),
    };
    Some(chart.draw())
}

pub fn workers(subject: &Subject) -> Option<Picture> {
    let trace = subject.study.traces.iter().find(|trace| trace.config.name() == "workstealing")?;
    let (own, stolen) = (look(trace.config).colour, Colour::PARTS[1]);
    let each = trace.counts.len().div_ceil(MOST_BARS).max(1);
    let bars = trace.counts.chunks(each).zip((0..).step_by(each)).map(|(group, first)| {
        let sum =
            |count: fn(&WorkerCounts) -> u64| group.iter().map(count).fold(0, u64::saturating_add);
        let (tasks, taken) = (sum(|counts| counts.tasks), sum(|counts| counts.stolen_tasks));
        Bar {
            name: match group.len() {
                1 => format!("worker {first}"),
                len => format!("workers {first}–{}", first + len - 1),
            },
            parts: vec![(tasks.saturating_sub(taken) as f64, own), (taken as f64, stolen)],
            note: format!("tasks: {tasks}, steals: {}", sum(|counts| counts.steals)),
        }
    });
    let chart = BarChart {
        title: "Tasks and steals by worker".into(),
        subtitle: format!(
            "{} One traced run of workstealing. A steal can bring several tasks.",
            about(subject)
        ),
        axis: "Tasks run".into(),
        legend: vec![("placed with it".into(), own), ("stolen by it".into(), stolen)],
        bars: bars.collect(),
    };
    Some(chart.draw())
}

pub fn timeline(subject: &Subject) -> Option<Picture> {
    let ms = |nanoseconds: u64| nanoseconds as f64 / 1e6;
    let panel = |trace: &Trace| {
        let mut lanes = vec![Vec::new(); trace.config.workers];
        for batch in &trace.batches {
            for (index, task) in batch.tasks.iter().enumerate() {
                let (start, end) = (ms(task.start), ms(task.end()));
                lanes[task.worker].push(Span { start, end, marked: batch.starts_a_steal(index) });
            }
        }
        for lane in &mut lanes {
            lane.sort_by(|a, b| a.start.total_cmp(&b.start));
        }
        let stretches = trace.batches.iter().map(|batch| Stretch {
            name: batch.name.clone(),
            start: ms(batch.start),
            end: ms(batch.end),
        });
        Panel {
            name: format!("{}: {} ms", trace.config.name(), words::figure(ms(trace.elapsed))),
            colour: look(trace.config).colour,
            stretches: stretches.collect(),
            lanes,
        }
    };
    let chart = Timeline {
        title: "Timeline of each worker".into(),
        subtitle: format!(
            "{} One traced run of each mode. Blocks are tasks, and white gaps are serial work. Rayon does not reveal its steals.",
            about(subject)
        ),
        axis: "Time since the start of the run (ms)".into(),
        lane: "worker".into(),
        idle: "waiting: to wake, at a barrier, or for others to finish".into(),
        mark: "steal".into(),
        panels: subject
            .study
            .traces
            .iter()
            .filter(|trace| is_drawn(subject, trace.config))
            .map(panel)
            .collect(),
    };
    (!chart.panels.is_empty()).then(|| chart.draw())
}
