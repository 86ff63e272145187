use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Says which rows are flagged: those that score strictly above it.
///
/// ```
/// use isogrove_detect::Threshold;
///
/// assert_eq!("0.6".parse::<Threshold>()?, Threshold::Raw(0.6));
/// assert_eq!("0.5s".parse::<Threshold>()?, Threshold::Scaled(0.5));
/// assert_eq!("90%".parse::<Threshold>()?, Threshold::Percentile(90.0));
/// # Ok::<(), isogrove_detect::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    /// A score.
    Raw(f64),
    /// This fraction of the way from the lowest training score to the highest that a row can get.
    Scaled(f64),
    /// The training score that this percentage of the training rows do not exceed.
    Percentile(f64),
    /// The score that about 1% of clean rows exceed. For the training rows themselves, as
    /// [`Judge::detect`](crate::Judge::detect) flags them, that is their 99th percentile. New rows
    /// tend to score higher, so their cutoff comes from rows that were held out.
    Auto,
}

impl Threshold {
    pub(crate) fn check(self) -> Result<Self, Error> {
        let within = match self {
            Self::Raw(score) => score.is_finite(),
            Self::Scaled(fraction) => (0.0..=1.0).contains(&fraction),
            Self::Percentile(percent) => (0.0..=100.0).contains(&percent),
            Self::Auto => true,
        };
        if within { Ok(self) } else { Err(Error::Threshold) }
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let number = |number: &str| number.trim().parse().map_err(|_| Error::Threshold);
        if text.eq_ignore_ascii_case("auto") {
            Ok(Self::Auto)
        } else if let Some(percent) = text.strip_suffix('%') {
            Self::Percentile(number(percent)?).check()
        } else if let Some(fraction) = text.strip_suffix(['s', 'S']) {
            Self::Scaled(number(fraction)?).check()
        } else {
            Self::Raw(number(text)?).check()
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(score) => write!(f, "{score}"),
            Self::Scaled(fraction) => write!(f, "{fraction}s"),
            Self::Percentile(percent) => write!(f, "{percent}%"),
            Self::Auto => f.write_str("auto"),
        }
    }
}
