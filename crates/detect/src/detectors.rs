//! The built-in detectors, and what each of them fits.

/// The name and the options of a detector whose settings are serialised.
macro_rules! built_in {
    ($name:literal) => {
        fn name(&self) -> &'static str {
            $name
        }

        fn options(&self) -> serde_json::Value {
            serde_json::json!(self)
        }
    };
}

mod auto;
mod copula;
mod ensemble;
mod extended;
mod fusionrp;
mod hbos;
mod iforest;

pub use self::auto::Auto;
pub(crate) use self::auto::FittedAuto;
pub use self::copula::{Copula, Correlations, Family, FamilyFit, FittedCopula, Law, Margin};
pub use self::ensemble::{Ensemble, NeighbourEnsemble};
pub use self::extended::ExtendedIsolationForest;
pub use self::fusionrp::{FittedFusionRp, FusionRp};
pub(crate) use self::hbos::Histograms;
pub use self::hbos::{Bins, Hbos};
pub use self::iforest::IsolationForest;
pub(crate) use self::iforest::{PATH_LENGTH, path_lengths};
