//! Works out what a model's threshold comes to, from how its training rows scored.

use std::any::Any;

use isogrove_data::Values;
use isogrove_forest::Forest;
use isogrove_scheduler::Pool;

use crate::calibration::cross_validated;
use crate::grouping::share_out;
use crate::rows::Source;
use crate::vocabulary::Vocabulary;
use crate::{Cutoff, Error, FittedGroup, Model, Rows, ScoreQuantiles, get_or_try_init, rank};

impl Model {
    /// What the threshold comes to in each of [`groups`](Self::groups). The first call may have to
    /// score the model's sample.
    pub fn cutoffs(&self, pool: &Pool) -> Result<Vec<Cutoff>, Error> {
        Ok(self.quantiles(pool)?.into_iter().map(|own| self.cutoff(own)).collect())
    }

    /// What the threshold comes to among these `scores` of the first group's own training rows, as
    /// [`Settings::detect`](crate::Settings::detect) applies it.
    pub fn training_cutoff(&self, scores: &[f64], pool: &Pool) -> Result<Cutoff, Error> {
        let (ranking, ceiling) = (rank(scores, pool)?, self.groups[0].scorer.ceiling(pool)?);
        Ok(self.cutoff(&ScoreQuantiles::of_ranked(scores, &ranking, ceiling, self.threshold())?))
    }

    pub(crate) fn cutoff(&self, quantiles: &ScoreQuantiles) -> Cutoff {
        let own = quantiles.cutoff(self.threshold());
        Cutoff { expected_share: self.clean_share().unwrap_or(own.expected_share), ..own }
    }

    pub(crate) fn quantiles(&self, pool: &Pool) -> Result<Vec<&ScoreQuantiles>, Error> {
        if let Some(known) = self.groups.iter().map(|group| group.quantiles.get()).collect() {
            return Ok(known);
        }
        let size = |group: &&FittedGroup| group.rows_fitted;
        share_out("calibrate", &self.groups, size, pool, |group| {
            get_or_try_init(&group.quantiles, || {
                let sample = group.kept()?;
                let scores = match self.score_sparse(group, &sample, pool)? {
                    Some(scores) => scores,
                    None => self.score_cells(group, sample.dense()?.view(), &|_| None, pool)?,
                };
                let (ceiling, ranking) = (group.scorer.ceiling(pool)?, rank(&scores, pool)?);
                let found =
                    ScoreQuantiles::of_ranked(&scores, &ranking, ceiling, self.threshold())?;
                let rows = match self.policy.takes_cells {
                    true => Rows::all(sample),
                    false => Rows::all(self.encoded_sample(group, pool)?),
                };
                Ok(found.calibrated(self.held_out_scores(group, &rows, pool)?))
            })
        })
    }

    /// The scores that `rows`, a uniform sample of the group's, would get had they not been trained
    /// on, unless their training scores are near enough.
    pub(crate) fn held_out_scores(
        &self,
        group: &FittedGroup,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        if let Some(own) = group.scorer.as_held_out() {
            return own.scores(rows, pool);
        } else if group.rows_fitted > self.policy.cross_validate_up_to {
            return Ok(None);
        }
        let mut names = Vocabulary::default();
        if self.policy.takes_cells {
            names.add_common(self.columns(group, pool)?.0);
        }
        let source =
            Source { schema: &self.schema, names: &names, missing: self.missing(), rows_seen: 0 };
        let scores =
            cross_validated(&rows.compact()?, self.policy.seed, pool, |training, held_out| {
                let scorer = self.detector().fit_rows(&Rows::all(training).from(source), pool)?;
                match (&held_out, (&*scorer as &dyn Any).downcast_ref::<Forest>()) {
                    (Values::Sparse(rows), Some(forest)) => Ok(forest.score_sparse(rows, pool)?),
                    _ => scorer.score(held_out.dense()?.view(), pool),
                }
            });
        match scores {
            // A fold can be degenerate though the whole is not.
            Err(Error::Feature { .. } | Error::NoConvergence(_)) => Ok(None),
            scores => scores,
        }
    }
}
