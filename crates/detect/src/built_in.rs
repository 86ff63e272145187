//! The list of this crate's detectors: by name, and as model files hold them.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use isogrove_forest::Forest;
use isogrove_forest::extended::ExtendedForest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::detectors::{
    Auto, Copula, Ensemble, ExtendedIsolationForest, FittedAuto, FittedCopula, FittedFusionRp,
    FusionRp, Hbos, Histograms, IsolationForest, NeighbourEnsemble,
};
use crate::{Detector, Error, Scorer, Settings};

/// Hands `$use` each detector: its name, its settings, and what it fits.
macro_rules! with_built_in {
    ($use:ident) => {
        $use! {
            "auto" => Auto, FittedAuto;
            "iforest" => IsolationForest, Forest;
            "extended" => ExtendedIsolationForest, ExtendedForest;
            "hbos" => Hbos, Histograms;
            "copula" => Copula, FittedCopula;
            "fusionrp" => FusionRp, FittedFusionRp;
            "ensemble" => Ensemble, NeighbourEnsemble;
        }
    };
}
pub(crate) use with_built_in;

macro_rules! registry {
    ($($name:literal => $detector:ident, $scorer:ty;)*) => {
        impl Settings {
            /// The names of the built-in detectors, the default one first.
            pub const DETECTORS: &[&str] = &[$($name),*];

            /// The built-in detector `name`, with `options` in place of its defaults. They are spelled
            /// as [`Detector::options`] spells them. One that makes no random choice ignores a `seed`.
            pub fn named(name: &str, options: Map<String, Value>) -> Result<Self, Error> {
                match name {
                    $($name => configured::<$detector>(options),)*
                    _ => Err(Error::UnknownDetector(format!(
                        "unknown detector {name:?}; choose from {}",
                        Self::DETECTORS.join(", ")
                    ))),
                }
            }
        }

        /// Each kind checks itself as it is deserialised.
        #[derive(Serialize, Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "a model holds only one kind")]
        pub(crate) enum StoredScorer<'a> {
            $(#[serde(rename = $name)] $detector(Cow<'a, $scorer>),)*
        }

        impl<'a> StoredScorer<'a> {
            pub(crate) fn of(scorer: &'a dyn Any) -> Option<Self> {
                None$(.or(scorer.downcast_ref().map(|own| Self::$detector(Cow::Borrowed(own)))))*
            }

            /// With the name of its detector, and its number of features.
            pub(crate) fn restore(self) -> (&'static str, usize, Arc<dyn Scorer>) {
                match self {
                    $(Self::$detector(own) => ($name, own.features(), Arc::new(own.into_owned())),)*
                }
            }
        }
    };
}

with_built_in!(registry);

fn configured<D: Detector + Default + DeserializeOwned>(
    options: Map<String, Value>,
) -> Result<Settings, Error> {
    let (name, mut all) = (D::default().name(), D::default().options());
    for (option, value) in options {
        match all.get_mut(&option) {
            Some(place) => *place = value,
            None if option == "seed" => {}
            None => return Err(Error::UnknownOption(option, name)),
        }
    }
    let wrong = |error| Error::UnknownDetector(format!("{name}: {error}"));
    let settings = Settings::new(serde_json::from_value::<D>(all).map_err(wrong)?);
    settings.check()?;
    Ok(settings)
}
