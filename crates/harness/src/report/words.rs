//! Figures and cases in words. Every time that a person sees is in milliseconds.

pub(crate) use crate::case::count;
use crate::{Bound, Case, Cause, Config, Estimate, Results, Verdict};

pub const MARKS: &str =
    "The sign = marks the fastest mode and all that tie with it, and ? a noisy figure.";

/// As in "a, b and c".
pub fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Fitting a forest is building its trees, which is what readers look for.
pub fn phase(name: &str) -> &str {
    if name == "fit" { "build" } else { name }
}

/// What holds a bound down.
pub fn limit(bound: &Bound) -> String {
    let Some((step, share)) = bound.limit().filter(|limit| limit.1 >= 0.005) else {
        return "nothing".into();
    };
    let what = match (step.cause, &*step.name) {
        (Cause::Serial, "") => "serial work at the end".into(),
        (Cause::Serial, name) => format!("serial work before “{name}”"),
        (Cause::Ordered, name) => format!("the ordered part of “{name}”"),
        (Cause::Tasks, name) => format!("few or uneven tasks in “{name}”"),
    };
    format!("{what} ({:.0}% of the time)", 100.0 * share)
}

/// With at least three significant digits.
pub fn figure(value: f64) -> String {
    format!("{value:.*}", decimals(value))
}

fn decimals(value: f64) -> usize {
    (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize
}

pub fn milliseconds(seconds: f64) -> String {
    figure(seconds * 1e3)
}

fn with_interval(estimate: Estimate, decimals: usize) -> String {
    let value = estimate.value;
    match estimate.interval {
        Some([low, high]) => format!("{value:.decimals$} ({low:.decimals$}–{high:.decimals$})"),
        None => format!("{value:.decimals$}"),
    }
}

/// A time in seconds, as milliseconds.
pub fn time(seconds: Estimate) -> String {
    with_interval(seconds.scaled(1e3), decimals(seconds.value * 1e3))
}

pub fn ratio(ratio: Estimate) -> String {
    with_interval(ratio, 2)
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn workers(count: usize) -> String {
    format!("{count} worker{}", if count == 1 { "" } else { "s" })
}

pub fn settings(case: &Case) -> String {
    match &*case.detector {
        "" => case.settings.clone(),
        detector => format!("{detector}: {}", case.settings),
    }
}

pub fn machine(results: &Results) -> String {
    let Results { machine, program, .. } = results;
    let counts = [
        ("usable CPUs", Some(machine.usable_cpus)),
        ("physical cores", machine.cores),
        ("threads a core", machine.threads_per_core),
        ("sockets", machine.sockets),
        ("NUMA nodes", machine.numa_nodes),
    ];
    let counts = counts.iter().filter_map(|(name, count)| Some(format!("{name}: {}; ", (*count)?)));
    let (counts, version) = (String::from_iter(counts), &program.version);
    let crate::Machine { name, cpu, instructions, kernel, .. } = machine;
    format!("Machine {name}: {cpu} with {instructions}; {counts}{kernel}; isogrove {version}.")
}

pub fn verdict(verdict: &Verdict, count: usize) -> String {
    let names = |configs: &[Config]| Vec::from_iter(configs.iter().map(Config::name)).join(", ");
    let (slower, level) = (names(&verdict.slower), names(&verdict.level));
    let claim = match (&*slower, &*level) {
        (_, "") => format!("is faster than {slower}"),
        ("", _) => format!("cannot be told apart from {level}"),
        _ => format!("is faster than {slower}, and cannot be told apart from {level}"),
    };
    format!("With {}, {} {claim}.", workers(count), verdict.best.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_shown_as_milliseconds() {
        assert_eq!([12.5, 0.0125, 0.000_012_5].map(milliseconds), ["12500", "12.5", "0.0125"]);
        assert_eq!(
            time(Estimate { value: 0.002, interval: Some([0.001, 0.0105]) }),
            "2.00 (1.00–10.50)"
        );
    }
}
