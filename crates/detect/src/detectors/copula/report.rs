//! What a fitted copula says about itself.

use serde_json::{Value, json};

use super::{FamilyFit, FittedCopula};
use crate::Description;

/// From this share of a column in one value, its ranks are too coarse to pass as continuous.
const HEAVY_TIE: f64 = 0.1;

fn figures(fit: &FamilyFit) -> Value {
    json!({
        "family": fit.law.family(),
        "theta": fit.law.theta(),
        "log_likelihood": fit.log_likelihood,
    })
}

fn parameters(copula: &FittedCopula) -> Value {
    let mut all = figures(&copula.chosen());
    all["level"] = copula.level.into();
    all["mirrored"] = copula.is_mirrored().into();
    all["correlations"] = json!(copula.correlations);
    all["families"] = copula.fits.iter().map(figures).collect();
    all
}

pub(super) fn describe(copula: &FittedCopula) -> Description {
    let law = copula.chosen().law;
    let row = |fit: &FamilyFit| {
        let is_chosen = fit.law.family() == copula.family;
        vec![
            fit.law.family().name().to_owned(),
            format!("{:.6}", fit.law.theta()),
            format!("{:.3}", fit.log_likelihood),
            if is_chosen { "yes" } else { "" }.to_owned(),
        ]
    };
    let mut notes = Vec::new();
    if copula.is_mirrored() {
        notes.push("the columns move in opposite directions, so the flags are mirrored".into());
    }
    if law.is_at_limit() {
        notes.push("the dependence is all but perfect, so theta is at the end of its range".into());
    }
    if law.is_independence() {
        let name = law.family().name();
        notes.push(format!("no {name} copula fits better than independence"));
    }
    for (margin, which) in copula.margins.iter().zip(["first", "second"]) {
        let share = margin.largest_tie();
        if share >= HEAVY_TIE {
            notes.push(format!(
                "one value makes up {:.0}% of the {which} feature; with such ties the fit and the \
                 expected count are rough",
                100.0 * share
            ));
        }
    }
    let headings = ["Family", "Theta", "Log-likelihood", "Used"].map(String::from).to_vec();
    Description {
        parameters: parameters(copula),
        kernel: format!("{} copula on ranks", copula.family.name()),
        lines: vec![format!("Correlations: {}", copula.correlations)],
        table: [headings].into_iter().chain(copula.fits.iter().map(row)).collect(),
        notes,
    }
}
