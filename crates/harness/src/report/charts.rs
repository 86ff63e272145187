//! The graphs of speedup.

use isogrove_plot::{
    Axis, Colour, Dot, DotChart, DotGroup, Line, LineChart, Look, Picture, Point, Shade,
};
use isogrove_scheduler::Mode;

use super::subject::{Subject, contenders, task_microseconds};
use super::words;
use crate::{Config, Control, Estimate, Kind, Row};

/// With more workers than this, the axes are logarithmic.
const MOST_ON_LINEAR_AXES: f64 = 16.0;
const SPEEDUP: &str = "Speedup over sequential (×)";

/// The same in every graph. A control is dashed, since it often lies right on top of a mode.
pub fn look(config: Config) -> Look {
    let series = match (config.control, config.mode) {
        (None, Mode::WorkStealing) => 0,
        (None, Mode::Parallel) => 1,
        (None, Mode::Bsp) => 2,
        (None, Mode::Rayon) => 3,
        (Some(Control::NoStealing), _) => 4,
        (Some(Control::AtomicCounter), _) => 5,
        (None, _) => 6,
        (Some(Control::EvenPlacement), _) => {
            return Look {
                dashes: Some((4.0, 6.0)),
                colour: Colour(0x99, 0x99, 0x33),
                ..Look::SERIES[6]
            };
        }
        (Some(Control::NoStatistics), _) => {
            return Look {
                dashes: Some((2.0, 4.0)),
                colour: Look::SERIES[0].colour.paler(),
                ..Look::SERIES[1]
            };
        }
    };
    Look { dashes: config.control.map(|_| (4.0, 6.0)), ..Look::SERIES[series] }
}

fn point(x: f64, y: Estimate) -> Point {
    let point = Point::at(x, y.value);
    y.interval.map_or(point, |[low, high]| point.within(low, high))
}

/// A line for each mode among `rows`, which come with their x.
fn mode_lines(rows: &[(f64, &Row)], y: impl Fn(&Row) -> Option<Estimate>) -> Vec<Line> {
    let line = |config: Config| {
        let own = rows.iter().filter(|(_, row)| row.config.name() == config.name());
        let points = own.filter_map(|&(x, row)| Some(point(x, y(row)?))).collect();
        Line { name: config.name().into(), look: look(config), points }
    };
    contenders(rows.iter().map(|&(_, row)| row)).into_iter().map(line).collect()
}

fn reference(name: &str, look: usize, xs: &[f64], y: impl Fn(f64) -> f64) -> Line {
    let points = xs.iter().map(|&x| Point::at(x, y(x))).collect();
    Line { name: name.into(), look: Look::REFERENCES[look], points }
}

pub fn about(subject: &Subject) -> String {
    let (case, machine) = (subject.case(), &subject.results.machine);
    format!("{} ({}), on {machine}.", case, words::settings(case))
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
        y: speedup_axis(workers as f64),
        lines: bounds.into_iter().chain(mode_lines(&rows, |row| Some(row.speedup))).collect(),
        shade: None,
    };
    chart.draw()
}

fn powers_of_two(label: &str) -> Axis {
    Axis::logarithmic(label).with_ticks((-6..=12).map(|power| 2f64.powi(power)).collect())
}

fn speedup_axis(most_workers: f64) -> Axis {
    if most_workers > MOST_ON_LINEAR_AXES {
        powers_of_two(SPEEDUP)
    } else {
        Axis::from_zero(SPEEDUP)
    }
}

/// The worker counts of a study, for a graph against them.
struct Scaling<'a> {
    subject: &'a Subject<'a>,
    rows: Vec<(f64, &'a Row)>,
    counts: Vec<f64>,
}

impl<'a> Scaling<'a> {
    fn new(subject: &'a Subject) -> Self {
        let rows = Vec::from_iter(
            subject.analysis.rows.iter().map(|row| (row.config.workers as f64, row)),
        );
        let mut counts = Vec::from_iter(rows.iter().map(|row| row.0).chain([1.0]));
        counts.sort_by(f64::total_cmp);
        counts.dedup();
        Self { subject, rows, counts }
    }

    fn most(&self) -> f64 {
        self.counts[self.counts.len() - 1]
    }

    /// `scale` turns a speedup on some workers into what the graph shows.
    fn ideal(&self, scale: fn(f64) -> f64) -> Line {
        let (cpus, kind) = (self.subject.cpus() as f64, self.subject.case().workload);
        let xs = (1..=self.most() as usize).map(|x| x as f64);
        let xs = Vec::from_iter(xs.filter(|x| *x == cpus || self.counts.contains(x)));
        reference("ideal", 0, &xs, |x| kind.ideal_speedup(x.min(cpus)) * scale(x))
    }

    fn draw(&self, title: String, subtitle: String, y: Axis, lines: Vec<Line>) -> Picture {
        let (cpus, label) = (self.subject.cpus() as f64, "Workers (threads)");
        let x = if self.most() > MOST_ON_LINEAR_AXES {
            Axis::logarithmic(label)
        } else {
            Axis::linear(label)
        };
        let shade =
            (self.most() > cpus).then(|| Shade { name: "oversubscribed".into(), from: cpus + 0.5 });
        let subtitle = subtitle + " Bars are 95% intervals; modes whose bars overlap may tie.";
        LineChart { title, subtitle, x: x.with_ticks(self.counts.clone()), y, lines, shade }.draw()
    }

    fn whole_run(&self, title: &str, y: Axis, scale: fn(f64) -> f64) -> Picture {
        let subject = self.subject;
        let mut lines = vec![self.ideal(scale)];
        let bound = |x: f64| {
            subject.bound(x as usize).map(|bound| bound.speedup()).or((x == 1.0).then_some(1.0))
        };
        let bounded = self
            .counts
            .iter()
            .copied()
            .filter(|&x| x <= subject.cpus() as f64 && bound(x).is_some());
        if let xs @ [_, _, ..] = &Vec::from_iter(bounded)[..] {
            lines.push(reference("work-span bound", 1, xs, |x| {
                bound(x).unwrap_or(f64::NAN) * scale(x)
            }));
        }
        lines.extend(mode_lines(&self.rows, |row| {
            Some(row.speedup.scaled(scale(row.config.workers as f64)))
        }));
        let baseline = match subject.widest_rows().next() {
            Some(row) if subject.case().workload != Kind::Weak => {
                format!("The sequential baseline takes {} ms", words::milliseconds(row.time.value))
            }
            _ => "Rows grow with the workers, and each size has its own sequential baseline".into(),
        };
        self.draw(title.into(), format!("{} {baseline}.", about(subject)), y, lines)
    }
}

pub fn speedup(subject: &Subject) -> Picture {
    let scaling = Scaling::new(subject);
    scaling.whole_run("Speedup", speedup_axis(scaling.most()), |_| 1.0)
}

pub fn efficiency(subject: &Subject) -> Picture {
    let axis = Axis::from_zero("Speedup for each worker (%)");
    Scaling::new(subject).whole_run("Efficiency", axis, |workers| 100.0 / workers)
}

/// `alone` is that phase of the baseline.
pub fn phase_speedup(subject: &Subject, alone: &crate::Phase) -> Picture {
    let scaling = Scaling::new(subject);
    let speedup = |row: &Row| row.phases.iter().find(|phase| phase.name == alone.name)?.speedup;
    let lines = [vec![scaling.ideal(|_| 1.0)], mode_lines(&scaling.rows, speedup)].concat();
    let time = words::milliseconds(alone.time.value);
    let subtitle = format!("{} Sequentially, this phase takes {time} ms.", about(subject));
    let title = format!("Speedup of the {} phase", words::phase(&alone.name));
    scaling.draw(title, subtitle, speedup_axis(scaling.most()), lines)
}

/// One mode on each of `siblings`, which differ in their settings: work stealing if it was run.
pub fn variants(siblings: &[Subject]) -> Option<Picture> {
    let scaling = Scaling::new(siblings.iter().max_by_key(|subject| subject.analysis.rows.len())?);
    let modes = contenders(siblings.iter().flat_map(|subject| &subject.analysis.rows));
    let mode = modes.iter().rfind(|config| config.control.is_none()).or(modes.first())?.name();
    let line = |(index, subject): (usize, &Subject)| {
        let rows = subject.analysis.rows.iter().filter(|row| row.config.name() == mode);
        let (cycle, look) = (index / Look::SERIES.len(), Look::SERIES[index % Look::SERIES.len()]);
        Line {
            name: subject.variant.clone(),
            look: Look { dashes: (cycle > 0).then_some((3.0 * cycle as f64, 4.0)), ..look },
            points: rows.map(|row| point(row.config.workers as f64, row.speedup)).collect(),
        }
    };
    let lines =
        [scaling.ideal(|_| 1.0)].into_iter().chain(siblings.iter().enumerate().map(line)).collect();
    let subtitle =
        format!("{}. Each setting has its own sequential baseline.", scaling.subject.case());
    Some(scaling.draw(
        format!("Speedup of {mode} with each setting"),
        subtitle,
        speedup_axis(scaling.most()),
        lines,
    ))
}

pub fn bound(subject: &Subject) -> Picture {
    let xs = Vec::from_iter(subject.analysis.bounds.iter().map(|bound| bound.workers as f64));
    let bound = |x: f64| subject.bound(x as usize).map_or(f64::NAN, |bound| bound.speedup());
    let measured = xs.iter().filter_map(|&x| {
        Some(point(x, subject.fastest(x as usize).filter(|row| !row.oversubscribed)?.speedup))
    });
    let measured = Line {
        name: "fastest mode, measured".into(),
        look: Look::SERIES[0],
        points: measured.collect(),
    };
    let model = Look { marker: None, dashes: Some((5.0, 3.0)), ..Look::SERIES[5] };
    let chart = LineChart {
        title: "Upper bound on speedup: a model, not a measurement".into(),
        subtitle: format!(
            "{} The job is cut for each worker count and timed on one thread. Scheduling and memory bandwidth are taken to be free.",
            about(subject)
        ),
        x: powers_of_two("Workers, each with a core of its own"),
        y: powers_of_two(SPEEDUP),
        lines: vec![
            reference("ideal", 0, &xs, |x| x),
            Line { look: model, ..reference("work-span bound", 1, &xs, bound) },
            measured,
        ],
        shade: None,
    };
    chart.draw()
}

/// Every mode on each of `subjects`, at the most workers that had a CPU each.
pub fn overview(subjects: &[&Subject]) -> Picture {
    let modes = contenders(subjects.iter().flat_map(|subject| subject.widest_rows()));
    let group = |subject: &&Subject| {
        let dot = |row: &Row| {
            let series = modes.iter().position(|mode| mode.name() == row.config.name())?;
            Some(Dot { series, value: row.speedup.value, interval: row.speedup.interval })
        };
        let case = subject.case();
        let size = match case.workload {
            Kind::TaskSize => format!("tasks of {} µs", words::figure(task_microseconds(subject))),
            kind if kind.takes_data() => format!("{} × {}", words::count(case.size), case.features),
            _ => format!("{} tasks", words::count(case.size)),
        };
        DotGroup {
            name: case.workload.title().into(),
            note: format!("{size}, {}", words::workers(subject.widest())),
            dots: subject.widest_rows().filter_map(dot).collect(),
        }
    };
    let chart = DotChart {
        title: "Which scheduler wins where".into(),
        subtitle: "Speedup of each mode and control. Lines are 95% intervals; modes whose lines overlap may tie.".into(),
        axis: speedup_axis(subjects.iter().map(|subject| subject.widest()).max().unwrap_or(1) as f64),
        reference: (1.0, "sequential".into()),
        series: modes.iter().map(|&mode| (mode.name().into(), look(mode))).collect(),
        groups: subjects.iter().map(group).collect(),
    };
    chart.draw()
}
