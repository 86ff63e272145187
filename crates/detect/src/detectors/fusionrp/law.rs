//! The distribution: Yule–Simon totals, split by a Dirichlet-multinomial.

use libm::{lgamma, log};
use serde::{Deserialize, Serialize};

/// The most terms that are worked out ahead, over all columns.
const TABLED_TERMS: usize = 1 << 14;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Parameters {
    pub(super) s: f64,
    pub(super) alpha: Vec<f64>,
    /// Terms are worked out ahead for the numbers up to this.
    pub(super) tabled: f64,
}

/// A cell's log-probability is a term for its total plus one for each coordinate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Parameters", into = "Parameters")]
pub(super) struct Law {
    pub(super) parameters: Parameters,
    rho: f64,
    concentration: f64,
    constant: f64,
    total_terms: Vec<f64>,
    coordinate_terms: Vec<Vec<f64>>,
}

impl From<Law> for Parameters {
    fn from(law: Law) -> Self {
        law.parameters
    }
}

impl TryFrom<Parameters> for Law {
    type Error = &'static str;

    fn try_from(parameters: Parameters) -> Result<Self, Self::Error> {
        let Parameters { s, ref alpha, tabled } = parameters;
        let is_sound = |alpha: &f64| (1e-100..1e100).contains(alpha);
        if !(s > 0.0 && s < 1.0 && alpha.len() >= 2 && alpha.iter().all(is_sound)) {
            return Err("its s or alpha is out of range");
        }
        let (rho, concentration) = ((1.0 - s).recip(), alpha.iter().sum());
        let tabled = (0..=(tabled as usize).min(TABLED_TERMS / alpha.len())).map(|at| at as f64);
        let column = |&alpha| tabled.clone().map(|x| coordinate_term(x, alpha)).collect();
        Ok(Self {
            rho,
            concentration,
            constant: log(rho) + lgamma(rho + 1.0) + lgamma(concentration)
                - alpha.iter().copied().map(lgamma).sum::<f64>(),
            total_terms: tabled.clone().map(|m| total_term(m, rho, concentration)).collect(),
            coordinate_terms: alpha.iter().map(column).collect(),
            parameters,
        })
    }
}

fn total_term(total: f64, rho: f64, concentration: f64) -> f64 {
    (lgamma(total) - lgamma(total + rho + 1.0))
        + (lgamma(total + 1.0) - lgamma(total + concentration))
}

fn coordinate_term(x: f64, alpha: f64) -> f64 {
    lgamma(x + alpha) - lgamma(x + 1.0)
}

impl Law {
    /// `cell` holds whole numbers, not all zero.
    #[inline]
    pub(super) fn log_probability(&self, cell: &[f64]) -> f64 {
        let (mut sum, mut total) = (self.constant, 0.0);
        for ((&x, terms), &alpha) in
            cell.iter().zip(&self.coordinate_terms).zip(&self.parameters.alpha)
        {
            sum += terms.get(x as usize).copied().unwrap_or_else(|| coordinate_term(x, alpha));
            total += x;
        }
        let tabled = self.total_terms.get(total as usize).copied();
        sum + tabled.unwrap_or_else(|| total_term(total, self.rho, self.concentration))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first three are SciPy's, and the last two mpmath's.
    #[test]
    fn log_probabilities_match_the_reference_values() {
        for (cell, s, alpha, expected, tolerance) in [
            (&[3.0, 2.0][..], 0.1, &[1.1, 0.9][..], -5.225521863497251, 1e-8),
            (&[4.0, 0.0, 9.0], 0.3, &[1.0, 0.5, 2.0], -8.986059015744289, 1e-8),
            (&[1000.0, 1.0], 0.5, &[0.06, 4.9], -51.27918158341757, 1e-8),
            (&[1e6, 3.0], 0.1, &[1.1, 0.9], -41.584503464015384, 1e-4),
            (&[1e9, 1e9], 0.1, &[1.1, 0.9], -66.48911604410387, 1e-4),
        ] {
            let (alpha, tabled) = (alpha.to_vec(), 10.0);
            let found =
                Law::try_from(Parameters { s, alpha, tabled }).unwrap().log_probability(cell);
            assert!((found - expected).abs() < tolerance, "{cell:?}: {found}");
        }
    }
}
