//! Each detector's record over all the sets.

use serde::Serialize;

use super::trial::{Measures, Set, Spread, Trial, mean};

/// One detector's record.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// Its name.
    pub detector: &'static str,
    /// How many sets it applies to. Its figures cover only those.
    pub sets: usize,
    /// For each seed, the mean over the sets.
    #[serde(flatten)]
    pub measures: Measures<Spread>,
    /// By mean ROC-AUC, where 1 is best. Tied detectors share their ranks.
    pub mean_rank: f64,
    /// The sets on which none has a higher mean ROC-AUC.
    pub wins: usize,
}

pub(super) fn of(detectors: impl Iterator<Item = &'static str>, sets: &[Set]) -> Vec<Standing> {
    let mut standings = Vec::from_iter(detectors.filter_map(|name| Standing::of(name, sets)));
    standings.sort_by(|a, b| {
        let by_area = (b.measures.roc_auc.mean).total_cmp(&a.measures.roc_auc.mean);
        b.sets.cmp(&a.sets).then(by_area)
    });
    standings
}

impl Standing {
    fn of(detector: &'static str, sets: &[Set]) -> Option<Self> {
        let area = |trial: &Trial| trial.measures.roc_auc.mean;
        let (mut measures, mut ranks, mut wins) = (Vec::new(), Vec::new(), 0);
        for Set { results, .. } in sets {
            let Some(own) = results.iter().find(|trial| trial.detector == detector) else {
                continue;
            };
            let above = results.iter().filter(|it| area(it) > area(own)).count();
            let level = results.iter().filter(|it| area(it) == area(own)).count();
            ranks.push(above as f64 + (level + 1) as f64 / 2.0);
            wins += usize::from(above == 0);
            measures.push(own.measures.all().map(|spread| &spread.by_seed[..]));
        }
        let seeds = measures.first()?[0].len();
        let over_sets = |place: usize| {
            let at = |seed| mean(&Vec::from_iter(measures.iter().map(|set| set[place][seed])));
            Spread::of((0..seeds).map(at).collect())
        };
        Some(Self {
            detector,
            sets: ranks.len(),
            measures: Measures::from_fn(over_sets),
            mean_rank: mean(&ranks),
            wins,
        })
    }
}
