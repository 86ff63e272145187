use isogrove_scheduler::PoolError;

use crate::{Config, Failure};

/// Why a benchmark could not be run, read or compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The workload itself failed.
    #[error(transparent)]
    Workload(Failure),
    /// A pool could not be made.
    #[error(transparent)]
    Pool(#[from] PoolError),
    /// A run's scores were not the sequential ones.
    #[error(
        "{config} gave other scores than the first sequential run, from row {row} on; its times would mean nothing"
    )]
    ScoresDiffer {
        /// The run that differed.
        config: Config,
        /// The first row that did.
        row: usize,
    },
    /// A study was resumed on other data.
    #[error("the data gives other scores than when this study was begun; start it afresh")]
    DataChanged,
    /// Not JSON, or not of the right shape.
    #[error("not a benchmark result file")]
    Syntax(#[from] serde_json::Error),
    /// From another release.
    #[error("the results are in version {0} of the format, which this release cannot read")]
    Version(u64),
    /// Well formed, but it contradicts itself.
    #[error("the result file is damaged: {0}")]
    Damaged(&'static str),
    /// Times from unlike machines were to be compared.
    #[error("times from different machines cannot be compared: {0}, and {1}")]
    OtherMachine(String, String),
    /// Two runs were to be compared that share no measurement.
    #[error("the two runs have no workload, data, settings and worker count in common")]
    NothingInCommon,
}
