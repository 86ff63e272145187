//! What a report opens with: which mode wins where, which tie, and why.

use super::document::Table;
use super::subject::{Subject, contenders, task_microseconds};
use super::words;
use crate::{Config, Control, Kind, LEAST_RUNS, Row, TimeSplit};

/// The size of machine that the findings quote a bound for.
const QUOTED_WORKERS: usize = 64;

/// The largest study of each workload, on the most workers. Task sizes are told apart.
pub fn headlines<'a, 'b>(subjects: &'a [Subject<'b>]) -> Vec<&'a Subject<'b>> {
    let largest = |alike: &'a [Subject<'b>]| {
        alike.iter().rev().max_by_key(|subject| (subject.widest(), subject.case().size))
    };
    let each = subjects.chunk_by(|a, b| a.case().workload == b.case().workload).filter_map(largest);
    each.filter(|subject| subject.case().workload != Kind::TaskSize).collect()
}

/// One sentence for the `headlines` on which all modes tie, one for each other, one for the task
/// `sizes`, and one for the bounds.
pub fn sentences(headlines: &[&Subject], sizes: &[&Subject]) -> Vec<String> {
    let (level, others): (Vec<&Subject>, Vec<_>) =
        headlines.iter().partition(|subject| is_level(subject));
    let ties = level.chunk_by(|a, b| a.widest() == b.widest()).map(ties);
    let mut sentences = Vec::from_iter(ties.chain(others.into_iter().filter_map(contest)));
    sentences.extend(without_stealing(headlines));
    sentences.extend(task_sizes(sizes));
    let bound = |subject: &&Subject| {
        let bound = subject.bound(QUOTED_WORKERS)?;
        let name = subject.case().workload.title().to_lowercase();
        Some(format!("{:.0}× for {name}, held down by {}", bound.speedup(), words::limit(bound)))
    };
    let bounds = Vec::from_iter(headlines.iter().filter_map(bound));
    if !bounds.is_empty() {
        let bounds = bounds.join("; ");
        sentences.push(format!("On {QUOTED_WORKERS} cores, no scheduler could exceed {bounds}. That is a model, not a measurement."));
    }
    sentences
}

/// The parallel modes at the widest count, fastest first: those that lead, and the others.
fn ranked<'a>(subject: &'a Subject) -> (Vec<&'a Row>, Vec<&'a Row>) {
    let is_mode = |row: &&Row| row.config.control.is_none() && !row.config.is_baseline();
    let mut modes = Vec::from_iter(subject.widest_rows().filter(is_mode));
    modes.sort_by(|a, b| a.time.value.total_cmp(&b.time.value));
    modes.into_iter().partition(|row| row.leads)
}

fn times(subject: &Subject, row: &Row) -> String {
    format!("{:.2}×{}", row.speedup.value, if subject.is_noisy(row.speedup) { "?" } else { "" })
}

fn name(subject: &Subject) -> String {
    let case = subject.case();
    let mut name = case.workload.title().to_lowercase().replace(", ", " with ");
    if case.workload.has_bound() {
        let variant = if subject.variant.is_empty() { "" } else { ", " };
        name += &format!(
            " ({} × {}{variant}{})",
            words::count(case.size),
            case.features,
            subject.variant
        );
    }
    name
}

fn leaders(subject: &Subject) -> String {
    let (leading, behind) = ranked(subject);
    let names = words::list(leading.iter().map(|row| row.config.name()));
    match (&leading[..], &behind[..]) {
        ([], _) => "every parallel mode is slower than the sequential loop".into(),
        ([only], []) => format!("{names} reaches {}", times(subject, only)),
        ([best], _) => format!("{names} wins at {}", times(subject, best)),
        ([best, ..], []) => format!("all modes tie at {}", times(subject, best)),
        ([best, ..], _) => format!("{names} tie at {}", times(subject, best)),
    }
}

/// The modes that are measurably faster on fewer workers than the most.
fn peaks(subject: &Subject) -> Vec<String> {
    let peak = |&config: &Config| {
        let peak = subject
            .analysis
            .row(config)
            .filter(|_| config.control.is_none() && config.workers > 1)?;
        let last = subject.analysis.row(Config { workers: subject.widest(), ..config })?;
        (peak.speedup.is_surely_above(last.speedup.interval?[1]))
            .then(|| format!("{} ({} on {})", config.name(), times(subject, peak), config.workers))
    };
    subject.analysis.best_counts.iter().filter_map(peak).collect()
}

fn is_level(subject: &Subject) -> bool {
    let (leading, behind) = ranked(subject);
    subject.study.rounds() >= LEAST_RUNS
        && leading.len() > 1
        && behind.is_empty()
        && peaks(subject).is_empty()
}

fn ties(level: &[&Subject]) -> String {
    let each = level
        .iter()
        .map(|subject| format!("{} on {}", times(subject, ranked(subject).0[0]), name(subject)));
    let mut text = format!(
        "With {}, all modes tie: at {}.",
        words::workers(level[0].widest()),
        words::list(each)
    );
    let traces = level.iter().flat_map(|subject| {
        ranked(subject).0.into_iter().filter_map(|row| subject.trace(row.config))
    });
    let waiting = traces.map(|trace| trace.split().waiting / trace.elapsed as f64).reduce(f64::max);
    if let Some(share) = waiting.filter(|&share| share < 0.1) {
        text += &format!(
            " There is little to gain by scheduling, since no mode's workers wait more than {:.0}% of the time.",
            (100.0 * share).ceil()
        );
    }
    text
}

fn contest(subject: &Subject) -> Option<String> {
    let (leading, behind) = ranked(subject);
    let best = *leading.first().or(behind.first())?;
    let lead = format!("On {} with {}", name(subject), words::workers(subject.widest()));
    if subject.study.rounds() < LEAST_RUNS {
        return Some(format!(
            "{lead}, the speedup is up to {:.2}×, from too few runs to rank the modes.",
            best.speedup.value
        ));
    }
    let mut text = format!("{lead}, {}", leaders(subject));
    for row in behind {
        text += &format!("; {} gets {}", row.config.name(), times(subject, row));
        text.extend(why_behind(subject, row, best));
    }
    Some(match words::list(peaks(subject)) {
        peaks if peaks.is_empty() => text + ".",
        peaks => format!("{text}. Fewer workers suit {peaks}."),
    })
}

/// Where switching stealing off costs most, if it costs anything.
fn without_stealing(headlines: &[&Subject]) -> Option<String> {
    let loss = |subject: &&Subject| {
        let off =
            subject.widest_rows().find(|row| row.config.control == Some(Control::NoStealing))?;
        let control = |control| subject.analysis.row(Config { control, ..off.config });
        // The placements differ only beyond two workers.
        let on = control(Some(Control::EvenPlacement))
            .or(control(None).filter(|_| subject.widest() <= 2))?;
        let text = format!(
            "Stealing itself gains most on {}: {} with it, and {} with the same shares but without it.",
            name(subject),
            times(subject, on),
            times(subject, off)
        );
        on.speedup
            .is_surely_above(off.speedup.interval?[1])
            .then_some((on.speedup.value / off.speedup.value, text))
    };
    headlines.iter().filter_map(loss).max_by(|a, b| a.0.total_cmp(&b.0)).map(|most| most.1)
}

/// Where most of the extra time went. One trace of each cannot explain a small difference.
fn why_behind(subject: &Subject, row: &Row, best: &Row) -> Option<String> {
    let (trace, rival) = (subject.trace(row.config)?, subject.trace(best.config)?.split());
    let (own, lost) = (trace.split(), 1e9 * (row.time.value - best.time.value));
    let share = |part: f64| format!("{:.0}%", 100.0 * part / trace.elapsed as f64);
    let causes = [
        (
            own.waiting - rival.waiting,
            format!("its workers wait {} of the time", share(own.waiting)),
        ),
        (own.serial - rival.serial, format!("{} of its time is serial", share(own.serial))),
        (own.work - rival.work, "its tasks themselves run slower".into()),
    ];
    let (extra, cause) = causes.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    (lost > 0.02e9 * best.time.value && extra > lost / 2.0).then(|| format!(", as {cause}"))
}

fn task_sizes(sizes: &[&Subject]) -> Option<String> {
    let mut sizes = sizes.to_vec();
    sizes.retain(|subject| {
        subject.study.rounds() >= LEAST_RUNS && subject.fastest(subject.widest()).is_some()
    });
    sizes.sort_by(|a, b| task_microseconds(a).total_cmp(&task_microseconds(b)));
    let at = |subject: &Subject| {
        let behind = ranked(subject)
            .1
            .into_iter()
            .map(|row| format!("{} for {}", times(subject, row), row.config.name()));
        let behind = Some(words::list(behind)).filter(|list| !list.is_empty());
        let behind = behind.map(|list| format!(", against {list}")).unwrap_or_default();
        format!("{} µs, {}{behind}", words::figure(task_microseconds(subject)), leaders(subject))
    };
    let (finest, coarsest) = (at(sizes.first()?), at(sizes.last()?));
    Some(format!("Short tasks show what a mode pays to fetch one. At {finest}. At {coarsest}."))
}

/// Each mode's time as work, waiting and serial, unless nothing was traced.
pub fn time_split(headlines: &[&Subject]) -> Option<Table> {
    let traced =
        Vec::from_iter(headlines.iter().filter(|subject| !subject.study.traces.is_empty()));
    let rows = traced.iter().flat_map(|subject| {
        subject.widest_rows().filter(|row| subject.trace(row.config).is_some())
    });
    let names = Vec::from_iter(contenders(rows).iter().map(Config::name));
    let line = |subject: &&&Subject| {
        let cell = |name: &&str| {
            let trace = subject.study.traces.iter().find(|trace| trace.config.name() == *name)?;
            let TimeSplit { work, waiting, serial } = trace.split();
            let percent = |part| format!("{:.0}", 100.0 * part / (work + waiting + serial));
            Some([work, waiting, serial].map(percent).join(" · "))
        };
        let cells = names.iter().map(|name| cell(name).unwrap_or_default());
        [subject.case().workload.title().to_owned()].into_iter().chain(cells).collect()
    };
    let header = [&["Work · waiting · serial, %"][..], &names].concat();
    (!names.is_empty()).then(|| Table::new(header, 1, traced.iter().map(line)))
}
