use isogrove_scheduler::Cancelled;

/// Why a detector could not be fitted or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A forest's settings or rows were wrong.
    #[error(transparent)]
    Forest(#[from] isogrove_forest::Error),
    /// Text that should have been a [`Threshold`](crate::Threshold).
    #[error(
        "a threshold is a score (0.6), a scaled score from 0s to 1s, or a percentile from 0% to 100%"
    )]
    Threshold,
    /// A ranking numbers its rows in 32 bits.
    #[error("at most {most} rows can be ranked at once, not {0}", most = u32::MAX)]
    TooManyRows(usize),
    /// The pool was told to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
