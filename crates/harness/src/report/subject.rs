//! One study, as the sections and graphs of a report see it.

use std::path::Path;

use super::words;
use crate::{Analysis, Bound, Case, Config, Estimate, Results, Row, Study, Trace, Warning};

/// A study, with its figures and the machine that it ran on.
pub struct Subject<'a> {
    pub results: &'a Results,
    pub study: &'a Study,
    pub analysis: Analysis,
    /// The settings in which it differs from other studies of the same workload and table.
    pub variant: String,
}

/// The detector, then each of its settings.
fn settings(study: &Study) -> impl Iterator<Item = &str> {
    let pinned = study.pinned.then_some("pinned");
    [&*study.case.detector].into_iter().chain(study.case.settings.split(", ")).chain(pinned)
}

fn table_of(case: &Case) -> impl Ord {
    (case.workload, &case.data, case.workload.takes_data().then_some((case.size, case.features)))
}

/// For a file name.
pub fn slug(text: &str, most: usize) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    text.chars().take(most).map(safe).collect()
}

impl<'a> Subject<'a> {
    /// Every study that has samples. Those of one workload and table come together.
    pub fn all(runs: &'a [Results]) -> Vec<Self> {
        let mut subjects = Vec::new();
        for results in runs {
            for study in results.studies.iter().filter(|study| study.rounds() > 0) {
                let analysis = Analysis::of(study, results.machine.usable_cpus);
                subjects.push(Self { results, study, analysis, variant: String::new() });
            }
        }
        subjects.sort_by_key(|subject| table_of(subject.case()));
        for siblings in subjects.chunk_by_mut(Self::is_sibling_of) {
            let studies = Vec::from_iter(siblings.iter().map(|subject| subject.study));
            let varies =
                |item: &&str| !studies.iter().all(|study| settings(study).any(|own| own == *item));
            for subject in siblings {
                subject.variant = Vec::from_iter(settings(subject.study).filter(varies)).join(", ");
            }
        }
        subjects
    }

    /// Whether the two do the same work on the same table.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        self.case().workload.takes_data() && table_of(self.case()) == table_of(other.case())
    }

    pub fn case(&self) -> &'a Case {
        &self.study.case
    }

    pub fn heading(&self) -> String {
        match &*self.variant {
            "" => self.case().to_string(),
            variant => format!("{} ({variant})", self.case()),
        }
    }

    /// Its table, in characters that are safe in a file name.
    pub fn table_slug(&self) -> String {
        let case = self.case();
        let file = Path::new(&case.data).file_stem().unwrap_or_default().to_string_lossy();
        format!("{}-{}x{}", slug(&file, 40), case.size, case.features)
    }

    /// Its table and its variant, likewise.
    pub fn data_slug(&self) -> String {
        let items = self.variant.split(", ").filter(|item| !item.is_empty()).take(6);
        items.fold(self.table_slug(), |text, item| text + "-" + &slug(&item.replace(' ', ""), 20))
    }

    pub fn cpus(&self) -> usize {
        self.results.machine.usable_cpus
    }

    pub fn widest(&self) -> usize {
        self.study.widest(self.cpus())
    }

    /// The baseline, and each mode at the most workers that have a CPU each.
    pub fn widest_rows(&self) -> impl Iterator<Item = &Row> {
        let configs = self.study.widest_configs(self.cpus()).into_iter();
        configs.filter_map(|config| self.analysis.row(config))
    }

    /// The parallel mode with the lowest median on `workers`.
    pub fn fastest(&self, workers: usize) -> Option<&Row> {
        let is_mode = |config: Config| {
            config.workers == workers && config.control.is_none() && !config.is_baseline()
        };
        let modes = self.analysis.rows.iter().filter(|row| is_mode(row.config));
        modes.min_by(|a, b| a.time.value.total_cmp(&b.time.value))
    }

    pub fn trace(&self, config: Config) -> Option<&'a Trace> {
        self.study.traces.iter().find(|trace| trace.config == config)
    }

    pub fn bound(&self, workers: usize) -> Option<&Bound> {
        self.analysis.bounds.iter().find(|bound| bound.workers == workers)
    }

    pub fn is_noisy(&self, figure: Estimate) -> bool {
        figure.uncertainty().is_none_or(|share| share > self.study.method.noise_limit())
    }

    /// Those that [`words::MARKS`] explains.
    fn marks(&self, speedup: Estimate, leads: bool) -> String {
        let lead = if leads && speedup.interval.is_some() { " =" } else { "" };
        format!("{lead}{}", if self.is_noisy(speedup) { " ?" } else { "" })
    }

    pub fn marked(&self, speedup: Estimate, leads: bool) -> String {
        words::ratio(speedup) + &self.marks(speedup, leads)
    }

    /// The same without its interval, for a wide table.
    pub fn briefly(&self, row: &Row) -> String {
        format!("{:.2}{}", row.speedup.value, self.marks(row.speedup, row.leads))
    }

    pub fn speedup(&self, row: &Row) -> String {
        self.marked(row.speedup, row.leads)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let warnings = Warning::about(self.study, &self.analysis, &self.results.machine);
        warnings.into_iter().map(|warning| warning.to_string())
    }
}

/// One configuration for each parallel mode and control among `rows`.
pub fn contenders<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Config> {
    let mut configs =
        Vec::from_iter(rows.map(|row| row.config).filter(|config| !config.is_baseline()));
    configs.sort_by_key(|config| (config.mode, config.control));
    configs.dedup_by_key(|config| config.name());
    configs
}

/// The sequential time for each task.
pub fn task_microseconds(subject: &Subject) -> f64 {
    subject.widest_rows().next().map_or(f64::NAN, |baseline| 1e6 / baseline.throughput())
}
