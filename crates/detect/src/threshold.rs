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
#[non_exhaustive]
pub enum Threshold {
    /// A score.
    Raw(f64),
    /// This fraction of the way from the lowest training score to the highest that a row can get.
    Scaled(f64),
    /// The training score that this percentage of the training rows do not exceed.
    Percentile(f64),
    /// The score that about 1% of clean rows exceed. For the training rows themselves, as
    /// [`Settings::detect`](crate::Settings::detect) flags them, that is their 99th percentile. New rows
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

/// What a [`Threshold`] comes to for one fitted detector.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cutoff {
    /// The score that a row must exceed to be flagged.
    pub score: f64,
    /// The share of unchanged rows that are expected above it.
    pub expected_share: f64,
    /// The lowest training score, and about the highest that any row can get.
    pub range: [f64; 2],
}

impl Cutoff {
    /// Where `score` lies in the range, from 0 to 1. It can lie a little beyond them.
    pub fn scaled(&self, score: f64) -> f64 {
        (score - self.range[0]) / (self.range[1] - self.range[0]).max(f64::MIN_POSITIVE)
    }
}
