//! Several result files: pooled where that is sound, or compared.

use std::collections::HashSet;

use crate::stats::median;
use crate::{Case, Config, Error, Estimate, Results, Study};

/// One entry for each machine and build. Within it, studies with the same case, configurations and
/// scores are pooled, and all others stay apart, each with its own baseline.
pub fn merge(files: impl IntoIterator<Item = Results>) -> Vec<Results> {
    let mut merged: Vec<Results> = Vec::new();
    for file in files {
        let is_alike = |known: &&mut Results| {
            (&known.machine, &known.program) == (&file.machine, &file.program)
        };
        let Some(known) = merged.iter_mut().find(is_alike) else {
            merged.push(file);
            continue;
        };
        known.complete &= file.complete;
        for study in file.studies {
            match known.studies.iter_mut().find(|known| can_pool(known, &study)) {
                Some(known) => pool(known, study),
                None => known.studies.push(study),
            }
        }
    }
    merged
}

fn can_pool(a: &Study, b: &Study) -> bool {
    let phases = |study: &Study| {
        Vec::from_iter(
            study.series.iter().flat_map(|series| &series.phases).map(|phase| phase.0.clone()),
        )
    };
    a.has_plan_of(b) && a.digest == b.digest && phases(a) == phases(b)
}

/// A round that is already there is skipped: a file given twice must not narrow the intervals.
fn pool(known: &mut Study, mut more: Study) {
    let round = |study: &Study, round: usize| {
        Vec::from_iter(study.series.iter().map(|series| series.wall[round]))
    };
    let seen: HashSet<_> = (0..known.rounds()).map(|index| round(known, index)).collect();
    let is_new =
        Vec::from_iter((0..more.rounds()).map(|index| !seen.contains(&round(&more, index))));
    for (series, mut more) in known.series.iter_mut().zip(more.series.drain(..)) {
        for column in more.columns() {
            let mut is_new = is_new.iter();
            column.retain(|_| is_new.next() == Some(&true));
        }
        series.extend(more);
    }
    if known.ending.is_none() {
        (known.ending, known.traces, known.bounds) = (more.ending, more.traces, more.bounds);
    }
}

/// Which way a time moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The whole interval is slower than the tolerance allows.
    Regressed,
    /// The whole interval is faster by as much.
    Improved,
    /// The samples show neither.
    Unproven,
}

/// One configuration in two runs.
#[derive(Clone, Debug)]
pub struct Change {
    /// What was run.
    pub case: Case,
    /// How.
    pub config: Config,
    /// The earlier median and the later one, in seconds.
    pub seconds: [f64; 2],
    /// The later over the earlier.
    pub ratio: Estimate,
    /// The judgement.
    pub direction: Direction,
}

/// Compares all that `before` and `after` share, except oversubscribed configurations. `tolerance`
/// is a share of the earlier time.
pub fn compare(before: &Results, after: &Results, tolerance: f64) -> Result<Vec<Change>, Error> {
    if !before.machine.is_like(&after.machine) {
        return Err(Error::OtherMachine(before.machine.to_string(), after.machine.to_string()));
    }
    let mut changes = Vec::new();
    for study in after.studies.iter().filter(|study| study.rounds() > 0) {
        let is_alike = |earlier: &&Study| {
            (&earlier.case, earlier.pinned) == (&study.case, study.pinned) && earlier.rounds() > 0
        };
        let alike = || before.studies.iter().filter(is_alike);
        for later in
            study.series.iter().filter(|series| series.config.workers <= after.machine.usable_cpus)
        {
            let Some(earlier) = alike().find_map(|earlier| earlier.series_of(later.config)) else {
                continue;
            };
            let ratio = Estimate::ratio(&later.wall, &earlier.wall);
            let direction = if ratio.is_surely_above(1.0 + tolerance) {
                Direction::Regressed
            } else if ratio.is_surely_below(1.0 / (1.0 + tolerance)) {
                Direction::Improved
            } else {
                Direction::Unproven
            };
            let seconds = [earlier, later].map(|series| median(series.wall.clone()) * 1e-9);
            let (case, config) = (study.case.clone(), later.config);
            changes.push(Change { case, config, seconds, ratio, direction });
        }
    }
    if changes.is_empty() { Err(Error::NothingInCommon) } else { Ok(changes) }
}
