//! The samples and their summary as CSV, for other programs.

use isogrove_table::push_text;

use super::subject::Subject;
use crate::{Config, Estimate, Results, Trace};

const KEY: &str = "machine,cpu,usable_cpus,kernel,version,workload,data,features,detector,settings,size,mode,workers";

/// The cells of [`KEY`].
fn key(subject: &Subject, config: Config) -> Vec<String> {
    let (Results { machine, program, .. }, case) = (subject.results, subject.case());
    let numbers = [machine.usable_cpus, case.features, config.size, config.workers];
    let [cpus, features, size, workers] = &numbers.map(|number| number.to_string());
    let place = [&*machine.name, &machine.cpu, cpus, &machine.kernel, &program.version];
    let work = [case.workload.name(), &case.data, features, &case.detector, &case.settings];
    [&place[..], &work, &[size, config.name(), workers]]
        .concat()
        .into_iter()
        .map(Into::into)
        .collect()
}

fn push_line(text: &mut Vec<u8>, cells: &[&[String]]) {
    for cell in cells.iter().copied().flatten() {
        push_text(text, cell.as_bytes());
        text.push(b',');
    }
    text.pop();
    text.push(b'\n');
}

/// A line for each sample, with the phase `total`, and one for each of its phases.
pub fn samples(subjects: &[Subject]) -> Vec<u8> {
    let mut text =
        format!("{KEY},round,phase,wall_ns,cpu_ns,context_switches,page_faults\n").into_bytes();
    for subject in subjects {
        for series in &subject.study.series {
            let key = key(subject, series.config);
            for (round, wall) in series.wall.iter().enumerate() {
                let mut push = |phase: &str, wall: u64, rest: [String; 3]| {
                    push_line(
                        &mut text,
                        &[&key, &[round.to_string(), phase.into(), wall.to_string()], &rest],
                    );
                };
                let cell =
                    |column: &Vec<u64>| column.get(round).map(u64::to_string).unwrap_or_default();
                push("total", *wall, [&series.cpu, &series.switches, &series.faults].map(cell));
                series
                    .phases
                    .iter()
                    .for_each(|(name, all)| push(name, all[round], Default::default()));
            }
        }
    }
    text
}

fn number(value: Option<f64>) -> String {
    let finite = value.filter(|value| value.is_finite());
    finite.map(|value| (value as f32).to_string()).unwrap_or_default()
}

fn bounded(estimate: Option<Estimate>) -> [String; 3] {
    let end = |end: usize| Some(estimate?.interval?[end]);
    [estimate.map(|estimate| estimate.value), end(0), end(1)].map(number)
}

/// A line for each configuration, with the phase `total`, and one for each of its phases.
pub fn summary(subjects: &[Subject]) -> Vec<u8> {
    const OF_PHASE: &str =
        "phase,runs,seconds,seconds_low,seconds_high,speedup,speedup_low,speedup_high";
    const OF_TOTAL: &str = "against_stealing,against_stealing_low,against_stealing_high,\
        efficiency,karp_flatt,per_second,cpu_seconds,outside_tasks,oversubscribed,leads,noisy,best_count,\
        context_switches,page_faults";
    let mut text = format!("{KEY},{OF_PHASE},{OF_TOTAL}\n").into_bytes();
    for subject in subjects {
        for row in &subject.analysis.rows {
            let mut push = |phase: &str, time, speedup, rest: &[String]| {
                let lead = [phase.to_owned(), subject.study.rounds().to_string()];
                let key = key(subject, row.config);
                push_line(&mut text, &[&key, &lead, &bounded(Some(time)), &bounded(speedup), rest]);
            };
            let trace = subject.trace(row.config);
            let (efficiency, serial) = (row.efficiency().value, trace.map(Trace::serial_share));
            let figures =
                [Some(efficiency), row.karp_flatt, Some(row.throughput()), Some(row.cpu), serial];
            let mut rest = [&bounded(row.against_stealing)[..], &figures.map(number)].concat();
            let is_best = subject.analysis.best_counts.contains(&row.config);
            let flags = [row.oversubscribed, row.leads, subject.is_noisy(row.speedup), is_best];
            rest.extend(flags.map(|flag| flag.to_string()));
            rest.extend([0, 1].map(|which| number(row.disturbances.map(|counts| counts[which]))));
            push("total", row.time, Some(row.speedup), &rest);
            for phase in &row.phases {
                push(&phase.name, phase.time, phase.speedup, &vec![String::new(); rest.len()]);
            }
        }
    }
    text
}

/// A line for each bound. `data` is the study's name in the file names of its graphs.
pub fn bounds(subjects: &[Subject]) -> Vec<u8> {
    let mut text = b"workload,data,workers,bound\n".to_vec();
    for subject in subjects {
        let key = [subject.case().workload.name().into(), subject.data_slug()];
        for bound in &subject.analysis.bounds {
            push_line(
                &mut text,
                &[&key, &[bound.workers.to_string(), number(Some(bound.speedup()))]],
            );
        }
    }
    text
}
