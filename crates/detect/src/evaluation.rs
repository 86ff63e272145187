//! Measures detectors against known labels.

mod metrics;
mod performance;
mod sets;
mod standings;
mod trial;

use isogrove_scheduler::Pool;
use isogrove_table::Table;
use serde::Serialize;

pub use self::metrics::{Accuracy, Curves};
pub use self::performance::{LabelledScores, OperatingPoint, Performance};
pub use self::sets::{TableFile, find_tables};
pub use self::standings::Standing;
pub use self::trial::{Measures, Refusal, Set, Spread, Trial};
use crate::{Error, Settings};

/// Several detectors on several labelled tables.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// What they made of each table.
    pub sets: Vec<Set>,
    /// Those that apply to most sets come first, and among them the best by mean ROC-AUC.
    pub detectors: Vec<Standing>,
}

impl Evaluation {
    /// Fits each detector on `table`, and measures its scores of those same rows against `labels`.
    /// A detector is a list of settings, one for each seed, and the same in every call.
    pub fn add(
        &mut self,
        name: String,
        table: &Table,
        labels: &[bool],
        detectors: &[Vec<Settings>],
        pool: &Pool,
    ) -> Result<(), Error> {
        self.sets.push(Set::new(name, table, labels, detectors, pool)?);
        let names = detectors.iter().flat_map(|seeded| seeded.first());
        self.detectors = standings::of(names.map(|own| own.detector().name()), &self.sets);
        Ok(())
    }
}
