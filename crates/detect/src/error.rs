use isogrove_scheduler::Cancelled;

use crate::{FORMAT_VERSION, GREATEST_COUNT, LEAST_CATEGORY_ROWS};

/// Why a detector could not be fitted or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A forest's settings or rows were wrong.
    #[error(transparent)]
    Forest(#[from] isogrove_forest::Error),
    /// Text that should have been a [`Threshold`](crate::Threshold).
    #[error(
        "a threshold is a score (0.6), a scaled score from 0s to 1s, a percentile from 0% to 100%, or auto"
    )]
    Threshold,
    /// A ranking numbers its rows in 32 bits.
    #[error("at most {most} rows can be ranked at once, not {0}", most = u32::MAX)]
    TooManyRows(usize),
    /// A setting is out of range.
    #[error("--{option} must be {rule}, not {value}")]
    Setting {
        /// Its name, as the command line spells it.
        option: &'static str,
        /// What is allowed.
        rule: String,
        /// What was given.
        value: String,
    },
    /// No row can be trained on.
    #[error("there are no usable rows to train on")]
    NoRows,
    /// A copula was given other than two features.
    #[error("a copula needs exactly two features, not {0}; choose them with --features")]
    NotAPair(usize),
    /// A copula's feature has nothing to rank.
    #[error("every usable row has the same value, so a copula has nothing to rank")]
    Constant {
        /// The feature's place among the features.
        feature: usize,
        /// The category of the rows, if they have one.
        category: Vec<u8>,
    },
    /// The search for the best parameters of the named model did not settle.
    #[error("the {0} fit did not converge; try another --detector")]
    NoConvergence(&'static str),
    /// The rows are not as wide as the training rows.
    #[error("the model has {expected} features, but these rows have {found}")]
    Width {
        /// Features in training.
        expected: usize,
        /// Features now.
        found: usize,
    },
    /// Categories were given to a model without any, withheld from one with them, or are for other
    /// rows.
    #[error("each row needs a category if, and only if, the model was fitted by category")]
    CategoryMismatch,
    /// There is nothing to choose between.
    #[error("the model has no categories; fit it with --category")]
    NoCategories,
    /// Every category is too small.
    #[error(
        "no category has the {LEAST_CATEGORY_ROWS} usable rows that a model needs; check --category"
    )]
    CategoriesTooSmall,
    /// The detector needs more rows at once than memory holds.
    #[error(
        "this detector needs {rows} rows of {features} features at once, which do not fit in memory"
    )]
    OutOfMemory {
        /// How many rows.
        rows: usize,
        /// How wide they are.
        features: usize,
    },
    /// A [`Source`](crate::Source) gave other rows in one pass than in another.
    #[error("the input changed while it was being read; try again once it is complete")]
    SourceChanged,
    /// Scores that do not fit in memory could not be kept in a file.
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder with room")]
    Spool(std::io::Error),
    /// FusionRP was given a value that is negative, fractional or vast.
    #[error("fusionrp needs whole numbers from 0 to {GREATEST_COUNT:e}, but {value:?} is {}", fault(*.value))]
    NotACount {
        /// The feature's place among the features.
        feature: usize,
        /// What it holds.
        value: f64,
    },
    /// FusionRP cannot be fitted on these counts, for the reason given.
    #[error("fusionrp cannot be fitted: {0}")]
    UnfitCounts(&'static str),
    /// The detector cannot do what was asked.
    #[error("{job} does not apply to {detector}: {why}")]
    Inapplicable {
        /// The command or option.
        job: &'static str,
        /// The detector's name.
        detector: &'static str,
        /// The reason.
        why: &'static str,
    },
    /// No batch could fail a [`Check`](crate::Check) by this model.
    #[error(
        "the model has too few training rows to tell a bad batch from a clean one; fit it on more rows, or with fewer --bins"
    )]
    CannotCheck,
    /// The bytes do not start as a model does.
    #[error("this is not an isogrove model")]
    NotAModel,
    /// The model is in a format from a later release.
    #[error(
        "the model has format version {0}, but this isogrove reads up to {FORMAT_VERSION}; upgrade isogrove"
    )]
    NewerFormat(u32),
    /// The model was cut short or altered.
    #[error("the model is damaged ({0}); restore it from a copy, or fit it again")]
    Damaged(String),
    /// A model could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The pool was told to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn fault(count: f64) -> &'static str {
    match count {
        ..0.0 => "negative",
        ..=GREATEST_COUNT => "fractional",
        _ => "too large",
    }
}

impl Error {
    /// An error unless `holds`.
    pub(crate) fn check_setting(
        holds: bool,
        option: &'static str,
        rule: impl ToString,
        value: impl ToString,
    ) -> Result<(), Self> {
        if holds {
            return Ok(());
        }
        let (rule, value) = (rule.to_string(), value.to_string());
        Err(Self::Setting { option, rule, value })
    }

    /// Says which category's rows were at fault, where the error has room for that.
    pub(crate) fn in_category(mut self, name: &[u8]) -> Self {
        if let Self::Constant { category, .. } = &mut self {
            *category = name.to_vec();
        }
        self
    }

    pub(crate) fn check_width(expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Width { expected, found }) }
    }
}
