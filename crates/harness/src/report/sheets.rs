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
    let mut text = format!("{KEY},round,phase,wall_ns,cpu_ns\n").into_bytes();
    for subject in subjects {
        for series in &subject.study.series {
            let key = key(subject, series.config);
            for (round, (wall, cpu)) in series.wall.iter().zip(&series.cpu).enumerate() {
                let mut push = |phase: &str, wall: u64, cpu| {
                    let cells = [round.to_string(), phase.into(), wall.to_string(), cpu];
                    push_line(&mut text, &[&key, &cells]);
                };
                push("total", *wall, cpu.to_string());
                series.phases.iter().for_each(|(name, all)| push(name, all[round], String::new()));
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
        efficiency,karp_flatt,per_second,cpu_seconds,outside_tasks,oversubscribed";
    let mut text = format!("{KEY},{OF_PHASE},{OF_TOTAL}\n").into_bytes();
    for subject in subjects {
        for row in &subject.analysis.rows {
            let mut push = |phase: &str, time, speedup, rest: &[String]| {
                let lead = [phase.to_owned(), subject.study.rounds().to_string()];
                let key = key(subject, row.config);
                push_line(&mut text, &[&key, &lead, &bounded(Some(time)), &bounded(speedup), rest]);
            };
            let trace = subject.study.traces.iter().find(|trace| trace.config == row.config);
            let (efficiency, serial) = (row.efficiency().value, trace.map(Trace::serial_share));
            let figures =
                [Some(efficiency), row.karp_flatt, Some(row.throughput()), Some(row.cpu), serial];
            let mut rest = [&bounded(row.against_stealing)[..], &figures.map(number)].concat();
            rest.push(row.oversubscribed.to_string());
            push("total", row.time, Some(row.speedup), &rest);
            for (phase, time, speedup) in &row.phases {
                push(phase, *time, *speedup, &vec![String::new(); rest.len()]);
            }
        }
    }
    text
}
