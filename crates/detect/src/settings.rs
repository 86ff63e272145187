//! What to fit, and how.

use std::sync::Arc;

use crate::{Detector, Error, Policy, Threshold};

/// What becomes of a row with a gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// It is scored. A gap is ordinary in a column that often has gaps, and odd in one that does not.
    /// A detector that takes [only numbers](Policy::numbers_only) skips the row instead.
    #[default]
    Score,
    /// It is neither trained on nor scored.
    Skip,
    /// The gap counts as its feature's median in training, or its commonest level. So does an infinity in a training row;
    /// when a row is scored, an infinity counts as the farthest number.
    Median,
}

/// A detector, with the settings that all detectors share. Every [`Model`](crate::Model) is fitted
/// by [`fit_on`](Self::fit_on).
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) detector: Arc<dyn Detector>,
    pub(crate) threshold: Option<Threshold>,
    pub(crate) cluster_size: f64,
    pub(crate) missing: Missing,
    pub(crate) keep_sample: bool,
    pub(crate) exact_thresholds: bool,
    pub(crate) updatable: bool,
}

impl Settings {
    /// `detector`, with the defaults.
    pub fn new(detector: impl Detector) -> Self {
        Self {
            detector: Arc::new(detector),
            threshold: None,
            cluster_size: 0.125,
            missing: Missing::default(),
            keep_sample: true,
            exact_thresholds: false,
            updatable: false,
        }
    }

    setters! {
        /// What is flagged. By default, the detector decides.
        threshold(threshold: Threshold) => threshold = Some(threshold);
        /// The radius of the clusters behind explanations, as a share of the data's. 0.125 by default.
        cluster_size(share: f64) => cluster_size = share;
        /// What becomes of rows with gaps.
        missing(missing: Missing) => missing = missing;
        /// On by default. Off, fitting is a little quicker, and the model can only give scores.
        keep_sample(on: bool) => keep_sample = on;
        /// Off by default: thresholds come from a sample of the training rows, when first needed. On,
        /// fitting makes one more pass and scores every row for them, unless the rows have weights.
        exact_thresholds(on: bool) => exact_thresholds = on;
        /// Off by default. On, the model's file keeps the sample of training rows that an update needs,
        /// and only its owner may read it.
        updatable(on: bool) => updatable = on;
    }

    /// The detector.
    pub fn detector(&self) -> &dyn Detector {
        &*self.detector
    }

    /// Whether the detector takes only columns of numbers.
    pub fn takes_numbers_only(&self) -> bool {
        self.policy(1).is_ok_and(|policy| policy.numbers_only)
    }

    /// Says what is wrong with the settings, if anything, before any rows are read.
    pub fn check(&self) -> Result<(), Error> {
        self.policy(1).map(drop)
    }

    /// The detector's policy, with the threshold that was given.
    pub(crate) fn policy(&self, features: usize) -> Result<Policy, Error> {
        let (mut policy, size) = (self.detector.policy(features.max(1))?, self.cluster_size);
        let rule = "above 0 and at most 1";
        Error::check_setting(size > 0.0 && size <= 1.0, "cluster_size", rule, size)?;
        if let Some(given) = self.threshold.filter(|&given| given != policy.threshold) {
            (policy.threshold, policy.clean_share) = (given.check()?, None);
        }
        Ok(policy)
    }
}
