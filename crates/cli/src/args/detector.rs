//! The options that choose a detector and its settings.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use isogrove_detect::{Detector, Family};

use super::Switch;
use crate::failure::WrongCall;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// The method of finding anomalies
    #[arg(long, value_name = "NAME", default_value = Detector::default().name(), value_parser = by_name())]
    detector: Detector,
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
    bins: Option<isogrove_detect::Bins>,
    /// For fusionrp: a row is one entity, rather than a cell with a last column of counts
    #[arg(long, switch())]
    entities: Option<bool>,
    /// Decides every random choice: the same seed gives the same output
    #[arg(long, value_name = "N", default_value_t = 42, allow_negative_numbers = true)]
    pub seed: u64,
}

/// Gives the detector of that name, with its default settings.
pub fn by_name() -> impl TypedValueParser<Value = Detector> {
    let find = |name: String| Detector::all().into_iter().find(|detector| detector.name() == name);
    PossibleValuesParser::new(Detector::all().iter().map(Detector::name))
        .try_map(move |name| find(name).ok_or("unknown detector"))
}

fn family_by_name() -> impl TypedValueParser<Value = Family> {
    PossibleValuesParser::new(Family::ALL.map(Family::name)).try_map(|name| {
        let is_named = |family: &Family| family.name().eq_ignore_ascii_case(&name);
        (Family::ALL.into_iter().find(is_named)).ok_or("unknown family")
    })
}

/// Moves `option` into `setting`, if it was given.
fn apply<T>(option: &mut Option<T>, setting: &mut T) {
    if let Some(value) = option.take() {
        *setting = value;
    }
}

impl DetectorArgs {
    /// `detector`, as `--seed` alone would leave it.
    pub fn seeded(detector: &Detector, seed: u64) -> Result<Detector, WrongCall> {
        let args = Self { detector: detector.clone(), seed, ..Self::default() };
        args.detector()
    }

    /// Takes the settings that a sweep varies.
    pub fn vary(&mut self, variant: &isogrove_harness::Variant) -> Result<(), WrongCall> {
        if let Some(name) = &variant.detector {
            let names = Vec::from_iter(Detector::all().iter().map(Detector::name)).join(", ");
            let found = Detector::all().into_iter().find(|detector| detector.name() == name);
            self.detector = found
                .ok_or(WrongCall(format!("unknown detector {name:?}; choose from {names}")))?;
        }
        (self.trees, self.sample) = (variant.trees.or(self.trees), variant.sample.or(self.sample));
        self.detector().map(drop)
    }

    pub fn detector(&self) -> Result<Detector, WrongCall> {
        let (mut detector, mut left) = (self.detector.clone(), self.clone());
        match &mut detector {
            Detector::IsolationForest(forest) => {
                apply(&mut left.trees, &mut forest.trees);
                apply(&mut left.sample, &mut forest.sample);
                forest.seed = self.seed;
            }
            Detector::ExtendedIsolationForest(forest) => {
                apply(&mut left.trees, &mut forest.trees);
                apply(&mut left.sample, &mut forest.sample);
                apply(&mut left.auto_scale, &mut forest.auto_scale);
                apply(&mut left.nearest, &mut forest.nearest);
                forest.extension_level = left.extension_level.take();
                forest.seed = self.seed;
            }
            Detector::Copula(copula) => {
                apply(&mut left.level, &mut copula.level);
                copula.family = left.family.take();
                copula.seed = self.seed;
            }
            Detector::Hbos(hbos) => {
                apply(&mut left.bins, &mut hbos.bins);
                hbos.seed = self.seed;
            }
            Detector::FusionRp(fusionrp) => apply(&mut left.entities, &mut fusionrp.entities),
            Detector::Ensemble(ensemble) => ensemble.seed = self.seed,
        }
        let unused = [
            ("entities", left.entities.is_some()),
            ("bins", left.bins.is_some()),
            ("family", left.family.is_some()),
            ("level", left.level.is_some()),
            ("trees", left.trees.is_some()),
            ("sample", left.sample.is_some()),
            ("extension-level", left.extension_level.is_some()),
            ("auto-scale", left.auto_scale.is_some()),
            ("nearest", left.nearest.is_some()),
        ];
        if let Some((option, _)) = unused.into_iter().find(|&(_, is_left)| is_left) {
            return Err(WrongCall(format!(
                "--{option} does not apply to --detector {}",
                detector.name()
            )));
        }
        detector.check().map_err(WrongCall::from_error)?;
        Ok(detector)
    }
}
