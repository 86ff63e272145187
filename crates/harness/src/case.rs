//! What a study times.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How many times as long the slow worker of [`Kind::SlowWorker`] takes.
pub(crate) const SLOWNESS: usize = 4;

/// The kinds of workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Fitting and scoring a table in memory.
    FitScore,
    /// Growing trees alone, or fitting any other detector.
    Build,
    /// The whole job, from a table on disk to a ranked one.
    FileToFile,
    /// Fitting and scoring rows in proportion to the workers.
    Weak,
    /// Trees of very different sizes, in random order.
    MixedTrees,
    /// The same trees, from the smallest to the largest.
    SortedTrees,
    /// Equal tasks, and one worker that is slow.
    SlowWorker,
    /// A fixed amount of arithmetic, cut into tasks of one size.
    TaskSize,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::FitScore,
        Self::Build,
        Self::FileToFile,
        Self::Weak,
        Self::MixedTrees,
        Self::SortedTrees,
        Self::SlowWorker,
        Self::TaskSize,
    ];

    /// The name in options and files.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The name in headings.
    pub fn title(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::FitScore => ("fit-score", "Fit and score"),
            Self::Build => ("build", "Build"),
            Self::FileToFile => ("file-to-file", "File to file"),
            Self::Weak => ("weak", "Fit and score, weak scaling"),
            Self::MixedTrees => ("mixed-trees", "Mixed tree sizes in random order"),
            Self::SortedTrees => ("sorted-trees", "Mixed tree sizes in ascending order"),
            Self::SlowWorker => ("slow-worker", "One slow worker"),
            Self::TaskSize => ("task-size", "Task size"),
        }
    }

    /// The most that `cores` cores can give.
    pub fn ideal_speedup(self, cores: f64) -> f64 {
        match self {
            Self::SlowWorker if cores > 1.0 => cores - 1.0 + 1.0 / SLOWNESS as f64,
            _ => cores,
        }
    }

    /// Whether equal workers share a fixed amount of work, as Amdahl's law assumes.
    pub fn obeys_amdahl(self) -> bool {
        !matches!(self, Self::Weak | Self::SlowWorker)
    }

    /// Whether it works on the rows of a data set. The others bring tasks of their own.
    pub fn takes_data(self) -> bool {
        matches!(self, Self::FitScore | Self::Build | Self::FileToFile | Self::Weak)
    }

    /// Whether it is a fixed job that can be cut for any number of workers, and so has a bound.
    pub fn has_bound(self) -> bool {
        self.takes_data() && self.obeys_amdahl()
    }
}

/// A workload with its data and settings. Times are pooled or compared only within one case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// What is done.
    pub workload: Kind,
    /// The file or the generator; empty if the workload takes no data.
    pub data: String,
    /// Rows of data, or else tasks.
    pub size: usize,
    /// Columns of data, or zero.
    pub features: usize,
    /// The detector's name; empty if there is none.
    pub detector: String,
    /// Whatever else decides the amount of work, in words.
    pub settings: String,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, size) = (self.workload.title(), count(self.size));
        if self.workload.takes_data() {
            write!(f, "{title}: {}, {size} × {}", self.data, self.features)
        } else {
            write!(f, "{title}: {size} tasks")
        }
    }
}

/// With commas between the thousands.
pub(crate) fn count(n: usize) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", count(n / 1000), n % 1000) }
}
