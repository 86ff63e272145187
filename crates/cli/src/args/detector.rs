//! The options that choose a detector and its settings.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use isogrove_detect::Settings;
use isogrove_detect::detectors::{Bins, Family};
use serde_json::{Map, json};

use super::Switch;
use crate::failure::UsageError;

/// Each option is named as the library's detectors name it.
#[derive(clap::Args, Clone, Debug, serde::Serialize)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// The method of finding anomalies [default: auto, or iforest in a benchmark]
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Settings::DETECTORS))]
    #[serde(skip)]
    detector: Option<String>,
    /// The number of trees [default: 100]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    trees: Option<usize>,
    /// The rows drawn for each tree [default: 256]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    sample: Option<usize>,
    /// For extended: a split combines at most N + 1 features, so 0 cuts along the axes [default: all]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    extension_level: Option<usize>,
    /// For extended: measure each feature in units of its range [default: true]
    #[arg(long, switch())]
    auto_scale: Option<bool>,
    /// For extended: count the distance to the nearest training row [default: true]
    #[arg(long, switch())]
    nearest: Option<bool>,
    /// For copula: the family to score with [default: the one with the highest likelihood]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = family_by_name())]
    family: Option<Family>,
    /// For copula: the band runs from this conditional quantile to one minus it [default: 0.05]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    level: Option<f64>,
    /// For hbos: the bins of each column, or sqrt for the square root of the rows [default: 20]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    bins: Option<Bins>,
    /// For fusionrp: a row is one entity, rather than a cell with a last column of counts
    #[arg(long, switch())]
    entities: Option<bool>,
    /// Decides every random choice: the same seed gives the same output
    #[arg(long, value_name = "N", default_value_t = 42, allow_negative_numbers = true)]
    pub seed: u64,
}

fn family_by_name() -> impl TypedValueParser<Value = Family> {
    PossibleValuesParser::new(Family::ALL.map(Family::name)).try_map(|name| {
        let is_named = |family: &Family| family.name().eq_ignore_ascii_case(&name);
        (Family::ALL.into_iter().find(is_named)).ok_or("unknown family")
    })
}

impl DetectorArgs {
    /// Takes the settings that a sweep varies.
    pub fn vary(
        &mut self,
        variant: &isogrove_harness::Variant,
        default_trees: Option<usize>,
    ) -> Result<(), UsageError> {
        let given = variant.detector.clone().or(self.detector.take());
        self.detector = given.or(Some("iforest".into()));
        (self.trees, self.sample) = (variant.trees.or(self.trees), variant.sample.or(self.sample));
        let has_trees = self.settings()?.detector().options().get("trees").is_some();
        self.trees = self.trees.or(default_trees.filter(|_| has_trees));
        Ok(())
    }

    pub fn settings(&self) -> Result<Settings, UsageError> {
        let mut options: Map<_, _> = serde_json::from_value(json!(self)).unwrap_or_default();
        // JSON has no NaN or infinity, which would otherwise pass as options that were not given.
        options.extend(self.level.map(|level| {
            ("level".into(), json!(if level.is_finite() { level } else { f64::MAX }))
        }));
        options.retain(|_, value| !value.is_null());
        Settings::named(self.detector.as_deref().unwrap_or(Settings::DETECTORS[0]), options)
            .map_err(UsageError::from_error)
    }
}
