//! The graphs of a report.

use isogrove_plot::{
    Axis, Bar, BarChart, Colour, Line, LineChart, Look, Panel, Picture, Point, Shade, Span,
    Stretch, Timeline,
};
use isogrove_scheduler::Mode;

use super::subject::Subject;
use super::words;
use crate::{Config, Control, Estimate, Kind, Row, Trace, project, worker_ladder};

const PROJECTED_WORKERS: usize = 64;

/// The same in every graph. A control is dashed, since it often lies right on top of a mode.
fn look(config: Config) -> Look {
    let series = match (config.control, config.mode) {
        (None, Mode::WorkStealing) => 0,
        (None, Mode::Parallel) => 1,
        (None, Mode::Bsp) => 2,
        (None, Mode::Rayon) => 3,
        (Some(Control::NoStealing), _) => 4,
        (Some(Control::NoStatistics), _) => 5,
        (None, _) => 6,
    };
    Look { dashes: config.control.map(|_| (4.0, 6.0)), ..Look::SERIES[series] }
}

/// One configuration for each parallel mode and control among `rows`.
pub fn contenders<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Config> {
    let mut configs =
        Vec::from_iter(rows.map(|row| row.config).filter(|config| !config.is_baseline()));
    configs.sort_by_key(|config| (config.mode, config.control));
    configs.dedup_by_key(|config| config.name());
    configs
}

/// A line for each mode among `rows`, which come with their x.
fn mode_lines(rows: &[(f64, &Row)], y: impl Fn(&Row) -> Estimate) -> Vec<Line> {
    let point = |&(x, row): &(f64, &Row)| {
        let (point, interval) = (Point::at(x, y(row).value), y(row).interval);
        interval.map_or(point, |[low, high]| point.within(low, high))
    };
    let line = |config: Config| Line {
        name: config.name().into(),
        look: look(config),
        points: rows
            .iter()
            .filter(|(_, row)| row.config.name() == config.name())
            .map(point)
            .collect(),
    };
    contenders(rows.iter().map(|&(_, row)| row)).into_iter().map(line).collect()
}

fn reference(name: &str, look: usize, xs: &[f64], y: impl Fn(f64) -> f64) -> Line {
    let points = xs.iter().map(|&x| Point::at(x, y(x))).collect();
    Line { name: name.into(), look: Look::REFERENCES[look], points }
}

fn about(subject: &Subject) -> String {
    let (case, machine) = (subject.case(), &subject.results.machine);
    format!("{} ({}), on {machine}.", case, words::settings(case))
}

/// Those that the study has the data for, each with a word for its file name.
pub fn of_study(subject: &Subject) -> Vec<(&'static str, Picture)> {
    let [speedup, efficiency] = scaling(subject).map_or([None, None], |charts| charts.map(Some));
    let all = [
        ("speedup", speedup),
        ("efficiency", efficiency),
        ("phases", phases(subject)),
        ("workers", workers(subject)),
        ("timeline", timeline(subject)),
    ];
    all.into_iter().filter_map(|(name, picture)| Some((name, picture?))).collect()
}

/// Speedup and efficiency against workers.
fn scaling(subject: &Subject) -> Option<[Picture; 2]> {
    let rows =
        Vec::from_iter(subject.analysis.rows.iter().map(|row| (row.config.workers as f64, row)));
    let mut counts = Vec::from_iter(rows.iter().map(|row| row.0));
    counts.sort_by(f64::total_cmp);
    counts.dedup();
    let (cpus, &most) = (subject.cpus() as f64, counts.last()?);
    let baseline = subject.analysis.rows.iter().rfind(|row| row.config.is_baseline())?;
    let baseline = match subject.case().workload {
        Kind::Weak => {
            "Rows grow with the workers, and each size has its own sequential baseline".to_owned()
        }
        _ => {
            format!("The sequential baseline takes {} ms", words::milliseconds(baseline.time.value))
        }
    };
    let kind = subject.case().workload;
    let trace = subject.study.sequential_trace().filter(|_| kind.obeys_amdahl());
    let xs = (1..=most as usize).map(|x| x as f64).filter(|x| *x <= cpus || counts.contains(x));
    let xs = Vec::from_iter(xs);

    // `scale` turns a speedup on some workers into what the chart shows.
    let chart = |title: &str, axis: &str, scale: fn(f64) -> f64| {
        let mut lines =
            vec![reference("ideal", 0, &xs, |x| kind.ideal_speedup(x.min(cpus)) * scale(x))];
        if let Some(serial) = trace.map(Trace::serial_share) {
            let amdahl = |x: f64| scale(x) / (serial + (1.0 - serial) / x.min(cpus));
            lines.push(reference("Amdahl's bound", 1, &xs, amdahl));
        }
        lines.extend(mode_lines(&rows, |row| row.speedup.scaled(scale(row.config.workers as f64))));
        let chart = LineChart {
            title: title.into(),
            subtitle: format!("{} {baseline}. Bars are 95% intervals.", about(subject)),
            x: Axis::linear("Workers (threads)").with_ticks(counts.clone()),
            y: Axis::from_zero(axis),
            lines,
            shade: (most > cpus).then(|| Shade { name: "oversubscribed".into(), from: cpus + 0.5 }),
        };
        chart.draw()
    };
    Some([
        chart("Speedup", "Speedup over sequential (×)", |_| 1.0),
        chart("Efficiency", "Speedup for each worker (%)", |workers| 100.0 / workers),
    ])
}

fn phases(subject: &Subject) -> Option<Picture> {
    let phases = &subject.widest_rows().next().filter(|row| !row.phases.is_empty())?.phases;
    // A phase has one colour in every chart.
    let colour = |name: &String| {
        let known =
            ["read", "fit", "score", "rank", "write"].iter().position(|phase| phase == name);
        Colour::PARTS[known.unwrap_or(Colour::PARTS.len() - 1)]
    };
    let colours = || phases.iter().map(|phase| colour(&phase.0));
    let bar = |row: &Row| Bar {
        name: row.config.to_string(),
        parts: row.phases.iter().map(|phase| phase.1.value * 1e3).zip(colours()).collect(),
        note: format!("{} ms", words::milliseconds(row.time.value)),
    };
    let chart = BarChart {
        title: "Time by phase".into(),
        subtitle: format!(
            "{} The median of each phase, and at the right that of the whole run.",
            about(subject)
        ),
        axis: "Wall time (ms)".into(),
        legend: phases.iter().map(|phase| phase.0.clone()).zip(colours()).collect(),
        bars: subject.widest_rows().map(bar).collect(),
    };
    Some(chart.draw())
}

fn workers(subject: &Subject) -> Option<Picture> {
    let trace = subject.study.traces.iter().find(|trace| trace.config.name() == "workstealing")?;
    let (own, stolen) = (look(trace.config).colour, Colour::PARTS[1]);
    let bars = trace.counts.iter().enumerate().map(|(worker, counts)| Bar {
        name: format!("worker {worker}"),
        parts: vec![
            (counts.tasks.saturating_sub(counts.stolen_tasks) as f64, own),
            (counts.stolen_tasks as f64, stolen),
        ],
        note: format!("tasks: {}, steals: {}", counts.tasks, counts.steals),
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

fn timeline(subject: &Subject) -> Option<Picture> {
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
        panels: subject.study.traces.iter().map(panel).collect(),
    };
    (!chart.panels.is_empty()).then(|| chart.draw())
}

/// The sequential time for each task.
pub fn task_microseconds(subject: &Subject) -> f64 {
    subject.widest_rows().next().map_or(f64::NAN, |baseline| 1e6 / baseline.throughput())
}

/// `sweep` is not empty, and has one machine and worker count.
pub fn task_sizes(sweep: &[&Subject]) -> Picture {
    let mut rows = Vec::new();
    for subject in sweep {
        rows.extend(subject.widest_rows().map(|row| (task_microseconds(subject), row)));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (workers, machine) = (sweep[0].widest(), &sweep[0].results.machine);
    let ends = Vec::from_iter(rows.first().into_iter().chain(rows.last()).map(|row| row.0));
    let bounds = [
        reference("ideal", 0, &ends, |_| workers.min(machine.usable_cpus) as f64),
        reference("sequential", 1, &ends, |_| 1.0),
    ];
    let chart = LineChart {
        title: "Speedup against task size".into(),
        subtitle: format!(
            "The same arithmetic in tasks of different sizes, with {} on {machine}. Bars are 95% intervals.",
            words::workers(workers)
        ),
        x: Axis::logarithmic("Sequential time of one task (µs)"),
        y: Axis::from_zero("Speedup over sequential (×)"),
        lines: bounds.into_iter().chain(mode_lines(&rows, |row| row.speedup)).collect(),
        shade: None,
    };
    chart.draw()
}

/// None if the study was itself measured that far, or has no parallel run to learn overheads from.
pub fn projection(subject: &Subject) -> Option<Picture> {
    let (sequential, measured) = (subject.study.sequential_trace()?, subject.widest());
    if !(2..PROJECTED_WORKERS).contains(&measured) || measured > subject.cpus() {
        return None;
    }
    let counts = worker_ladder(PROJECTED_WORKERS, measured);
    let xs = || counts.iter().map(|&count| count as f64);
    let line = |trace: &Trace| Line {
        name: trace.config.name().into(),
        look: Look { dashes: Some((5.0, 3.0)), ..look(trace.config) },
        points: xs().map(|x| Point::at(x, project(sequential, trace, x as usize))).collect(),
    };
    let is_mode = |trace: &&Trace| !trace.config.is_baseline() && trace.config.control.is_none();
    let modes = subject.study.traces.iter().filter(is_mode);
    let chart = LineChart {
        title: "PROJECTION, not measurement: modelled speedup".into(),
        subtitle: format!(
            "{} A model over the measured task times, serial time and each mode's overhead. It is unchecked beyond {} and ignores memory bandwidth.",
            about(subject),
            words::workers(measured),
        ),
        x: Axis::logarithmic("Workers, each with a core of its own").with_ticks(xs().collect()),
        y: Axis::logarithmic("Modelled speedup (×)").with_ticks(
            (0..=PROJECTED_WORKERS.ilog2()).map(|power| f64::from(1 << power)).collect(),
        ),
        lines: [reference("ideal", 0, &Vec::from_iter(xs()), |x| x)]
            .into_iter()
            .chain(modes.map(line))
            .collect(),
        shade: None,
    };
    Some(chart.draw())
}
