//! The samples and their summary as CSV, for other programs.

use isogrove_harness::{Config, Estimate};
use isogrove_table::push_text;

use super::sections::Subject;

const KEY: &str = "machine,cpu,usable_cpus,kernel,version,workload,data,features,detector,settings,size,mode,workers";

fn push_line(
    text: &mut Vec<u8>,
    subject: &Subject,
    config: Config,
    rest: impl IntoIterator<Item = String>,
) {
    let (machine, case) = (&subject.results.machine, subject.case());
    let key = [
        &machine.name,
        &machine.cpu,
        &machine.usable_cpus.to_string(),
        &machine.kernel,
        &subject.results.program.version,
        case.workload.name(),
        &case.data,
        &case.features.to_string(),
        &case.detector,
        &case.settings,
        &config.size.to_string(),
        config.name(),
        &config.workers.to_string(),
    ];
    for cell in key.map(str::to_owned).into_iter().chain(rest) {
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
            for (round, (wall, cpu)) in series.wall.iter().zip(&series.cpu).enumerate() {
                let phases = series
                    .phases
                    .iter()
                    .map(|(name, times)| (&**name, &times[round], String::new()));
                for (phase, wall, cpu) in
                    [("total", wall, cpu.to_string())].into_iter().chain(phases)
                {
                    push_line(
                        &mut text,
                        subject,
                        series.config,
                        [round.to_string(), phase.into(), wall.to_string(), cpu],
                    );
                }
            }
        }
    }
    text
}

fn number(value: Option<f64>) -> String {
    value
        .filter(|value| value.is_finite())
        .map(|value| (value as f32).to_string())
        .unwrap_or_default()
}

fn bounded(estimate: Option<Estimate>) -> [String; 3] {
    let end = |end: usize| Some(estimate?.interval?[end]);
    [estimate.map(|estimate| estimate.value), end(0), end(1)].map(number)
}

/// A line for each configuration, with the phase `total`, and one for each of its phases.
pub fn summary(subjects: &[Subject]) -> Vec<u8> {
    const OF_TOTAL: [&str; 9] = [
        "against_stealing",
        "against_stealing_low",
        "against_stealing_high",
        "efficiency",
        "karp_flatt",
        "per_second",
        "cpu_seconds",
        "outside_tasks",
        "oversubscribed",
    ];
    let header = format!(
        "{KEY},phase,runs,seconds,seconds_low,seconds_high,speedup,speedup_low,speedup_high,{}\n",
        OF_TOTAL.join(",")
    );
    let mut text = header.into_bytes();
    for subject in subjects {
        for row in &subject.analysis.rows {
            let mut push = |phase: &str, time, speedup, rest: &[String]| {
                let lead = [phase.to_owned(), subject.study.rounds().to_string()];
                push_line(
                    &mut text,
                    subject,
                    row.config,
                    [&lead[..], &bounded(Some(time)), &bounded(speedup), rest].concat(),
                );
            };
            let trace = subject.study.traces.iter().find(|trace| trace.config == row.config);
            let figures = [
                Some(row.efficiency().value),
                row.karp_flatt,
                Some(row.throughput()),
                Some(row.cpu),
                trace.map(|trace| trace.serial_share()),
            ];
            let rest = [
                &bounded(row.against_stealing)[..],
                &figures.map(number),
                &[row.oversubscribed.to_string()],
            ];
            push("total", row.time, Some(row.speedup), &rest.concat());
            for (phase, time, speedup) in &row.phases {
                push(phase, *time, *speedup, &OF_TOTAL.map(|_| String::new()));
            }
        }
    }
    text
}
