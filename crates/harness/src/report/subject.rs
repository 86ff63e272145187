//! One study, as the sections and graphs of a report see it.

use crate::{Analysis, Case, Results, Row, Study, Warning};

/// A study, with its figures and the machine that it ran on.
pub struct Subject<'a> {
    pub results: &'a Results,
    pub study: &'a Study,
    pub analysis: Analysis,
}

impl<'a> Subject<'a> {
    /// Every study that has samples. Those of one workload and data set come together.
    pub fn all(runs: &'a [Results]) -> Vec<Self> {
        let of_run = |results: &'a Results| {
            let measured = results.studies.iter().filter(|study| study.rounds() > 0);
            measured.map(move |study| Self {
                results,
                study,
                analysis: Analysis::of(study, results.machine.usable_cpus),
            })
        };
        let mut subjects = Vec::from_iter(runs.iter().flat_map(of_run));
        subjects.sort_by_key(|subject| {
            let case = &subject.study.case;
            (case.workload, &case.data, if case.workload.takes_data() { case.size } else { 0 })
        });
        subjects
    }

    pub fn case(&self) -> &'a Case {
        &self.study.case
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

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let warnings = Warning::about(self.study, &self.analysis, &self.results.machine);
        warnings.into_iter().map(|warning| warning.to_string())
    }
}
