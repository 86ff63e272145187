use std::fmt;
use std::str::FromStr;

use isogrove_scheduler::Pool;

use crate::{Error, Fitted};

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// A score.
    Raw(f64),
    /// This fraction of the way from the lowest training score to the highest that a row can get.
    Scaled(f64),
    /// The training score that this percentage of the training rows do not exceed.
    Percentile(f64),
}

impl Threshold {
    /// The score that this threshold stands for, given the scores of the training rows.
    pub fn cutoff(
        self,
        fitted: &Fitted,
        training_scores: &[f64],
        pool: &Pool,
    ) -> Result<f64, Error> {
        let scored = training_scores.iter().copied().filter(|s| !s.is_nan());
        Ok(match self {
            Self::Raw(score) => score,
            Self::Scaled(fraction) => {
                let floor = scored.fold(f64::INFINITY, f64::min);
                floor + fraction * (fitted.ceiling(pool)? - floor).max(0.0)
            }
            Self::Percentile(percent) => {
                let mut scores: Vec<_> = scored.collect();
                let last = scores
                    .len()
                    .checked_sub(1)
                    .ok_or(isogrove_forest::Error::NoRows)?;
                let place = (last as f64 * percent / 100.0) as usize;
                *scores
                    .select_nth_unstable_by(place.min(last), f64::total_cmp)
                    .1
            }
        })
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let within = |number: &str, range: std::ops::RangeInclusive<f64>| {
            let number = number.trim().parse().ok();
            number.filter(|n| range.contains(n)).ok_or(Error::Threshold)
        };
        if let Some(percent) = text.strip_suffix('%') {
            within(percent, 0.0..=100.0).map(Self::Percentile)
        } else if let Some(fraction) = text.strip_suffix(['s', 'S']) {
            within(fraction, 0.0..=1.0).map(Self::Scaled)
        } else {
            within(text, f64::MIN..=f64::MAX).map(Self::Raw)
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(score) => write!(f, "{score}"),
            Self::Scaled(fraction) => write!(f, "{fraction}s"),
            Self::Percentile(percent) => write!(f, "{percent}%"),
        }
    }
}
