use std::path::PathBuf;

use isogrove_data::memory::OutOfMemory;
use isogrove_data::{BoxError, Column, InvalidWeights, SparseError, excerpt, printable};
use isogrove_scheduler::Cancelled;
use isogrove_table::Problem;

/// Why a detector could not be fitted or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{name} must be {rule}, not {value}")]
    Setting {
        /// As its builder method spells it.
        name: &'static str,
        /// What is allowed.
        rule: String,
        /// What was given.
        value: String,
    },
    /// The detector, named second, has no option of the first name.
    #[error("{0} does not apply to {1}")]
    UnknownOption(String, &'static str),
    /// No detector has the name that was given, or its options are of the wrong type.
    #[error("{0}")]
    UnknownDetector(String),
    /// Text that should have been a [`Threshold`](crate::Threshold).
    #[error(
        "a threshold is a score (0.6), a scaled score from 0s to 1s, a percentile from 0% to 100%, or auto"
    )]
    Threshold,
    /// No row can be trained on.
    #[error("there are no usable rows to train on")]
    NoRows,
    /// A ranking numbers its rows in 32 bits.
    #[error("at most {most} rows can be ranked at once, not {0}", most = u32::MAX)]
    TooManyRows(usize),
    /// The rows are not as wide as the training rows.
    #[error("the model has {expected} features, but these rows have {found}")]
    Width {
        /// Features in training.
        expected: usize,
        /// Features now.
        found: usize,
    },
    /// The rows have the second column where the model has the first.
    #[error("the model needs {} ({}) where these rows have {} ({})", .0.described(), .0.kind, .1.described(), .1.kind)]
    OtherColumn(Box<Column>, Box<Column>),
    /// Categories were given to a model without any, or withheld from one with them.
    #[error("each row needs a category if, and only if, the model was fitted by category")]
    CategoryMismatch,
    /// There is nothing to choose between.
    #[error("the model has no categories")]
    NoCategories,
    /// Every category has fewer rows than this.
    #[error("no category has the {0} usable rows that a model needs")]
    CategoriesTooSmall(u64),
    /// The detector cannot use one feature.
    #[error("{}: {why}", place(column, category))]
    Feature {
        /// Which. A detector gives only its place among the features.
        column: Column,
        /// The category of the rows, if they have one.
        category: Vec<u8>,
        /// What is wrong with it.
        why: String,
    },
    /// A copula was given other than two features.
    #[error("a copula needs exactly two features, not {0}")]
    NotAPair(usize),
    /// FusionRP was given cells that have too few columns.
    #[error("fusionrp needs two or more columns of events and a last column of counts")]
    NotCells,
    /// FusionRP cannot be fitted on these counts, for the reason given.
    #[error("fusionrp cannot be fitted: {0}")]
    UnfitCounts(&'static str),
    /// The search for the best parameters of the named model did not settle.
    #[error("the {0} fit did not converge; try another detector")]
    NoConvergence(&'static str),
    /// The detector cannot do what was asked.
    #[error("{job} does not apply to {detector}: {why}")]
    Unsupported {
        /// What was asked.
        job: &'static str,
        /// The detector's name.
        detector: &'static str,
        /// The reason.
        why: &'static str,
    },
    /// No export could give the scores of the named detector.
    #[error("no export can give the scores of {0}; fit the plain isolation forest instead")]
    NotExportable(&'static str),
    /// The form that was asked for cannot hold this forest: why, and what to do.
    #[error("the model cannot be exported: {0}")]
    CannotExport(String),
    /// What was asked needs training rows, and the model kept none.
    #[error("the model keeps no sample of its training rows")]
    NoSample,
    /// No batch could fail a [`Check`](crate::Check) by this model.
    #[error(
        "the model has too few training rows to tell a bad batch from a clean one; fit it on more rows, or with fewer bins"
    )]
    CannotCheck,
    /// The labels cannot measure a detector's accuracy.
    #[error("{anomalies} of the {rows} rows are labelled as anomalies, but both kinds are needed")]
    OneClass {
        /// The rows that are labelled as anomalies.
        anomalies: usize,
        /// All rows.
        rows: usize,
    },
    /// A file has a gap, and [`Files::refuse_gaps`](crate::Files::refuse_gaps) is on.
    #[error("{}: {}", printable(&.0.to_string_lossy()), .1)]
    Gap(PathBuf, Box<Problem>),
    /// A dataset gave other rows in one pass than in another.
    #[error("the input changed while it was being read; try again once it is complete")]
    SourceChanged,
    /// What does not fit in memory could not be kept in a file.
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder with room")]
    TemporaryFile(std::io::Error),
    /// The bytes do not start as a model does.
    #[error("this is not an isogrove model")]
    NotAModel,
    /// Saving would replace a file that is not a model.
    #[error("{} is not a model, so it will not be replaced", printable(&.0.to_string_lossy()))]
    WouldReplace(PathBuf),
    /// The model is in this format version, from a later release.
    #[error("the model has format version {0}, which is too new for this isogrove; upgrade it")]
    NewerFormat(u32),
    /// The model was cut short or altered.
    #[error("the model is damaged ({0}); restore it from a copy, or fit it again")]
    Damaged(String),
    /// The work would not fit in memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The rows' weights cannot be used.
    #[error(transparent)]
    Weights(#[from] InvalidWeights),
    /// Some arrays do not make a sparse matrix.
    #[error(transparent)]
    Sparse(#[from] SparseError),
    /// A forest's settings or rows were wrong.
    #[error(transparent)]
    Forest(#[from] isogrove_forest::Error),
    /// A table could not be read or written.
    #[error(transparent)]
    Table(#[from] isogrove_table::Error),
    /// A model could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The pool was told to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A dataset or a detector from another crate failed.
    #[error(transparent)]
    Other(BoxError),
}

fn place(column: &Column, category: &[u8]) -> String {
    match &*String::from_utf8_lossy(category) {
        "" => column.described(),
        name => format!("{} in category {}", column.described(), excerpt(name)),
    }
}

impl From<BoxError> for Error {
    fn from(error: BoxError) -> Self {
        error.downcast().map_or_else(Self::Other, |own| *own)
    }
}

impl Error {
    /// An error unless `holds`.
    pub(crate) fn check_setting(
        holds: bool,
        name: &'static str,
        rule: impl ToString,
        value: impl ToString,
    ) -> Result<(), Self> {
        if holds {
            return Ok(());
        }
        Err(Self::Setting { name, rule: rule.to_string(), value: value.to_string() })
    }

    pub(crate) fn in_feature(feature: usize, why: impl ToString) -> Self {
        let column = Column::new(feature, None);
        Self::Feature { column, category: Vec::new(), why: why.to_string() }
    }

    /// Names the column and the category of an error that a detector raised.
    pub(crate) fn located(mut self, features: &[Column], name: &[u8]) -> Self {
        if let Self::Feature { column, category, .. } = &mut self
            && let Some(named) = features.get(column.position)
        {
            (*column, *category) = (named.clone(), name.to_vec());
        }
        self
    }

    pub(crate) fn check_width(expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Width { expected, found }) }
    }
}
