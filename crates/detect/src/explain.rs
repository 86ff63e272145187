//! Which columns make a row odd.
//!
//! A column's score is the lowest that any cluster centre gets when that one value of the row is
//! put into it. It is high only if no ordinary row could have such a value. A detector whose score
//! is a sum over the columns gives the terms of that sum instead.

use std::sync::OnceLock;

use isogrove_data::incomplete_rows;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};

use crate::centres::centres;
use crate::{Categories, Error, Fitted, Job, Model, get_or_try_init};

/// The values in the probes of one task.
const TASK_VALUES: usize = 1 << 16;

/// Explains scores by a model. It keeps what it works out, so use one for many batches.
#[derive(Debug)]
pub struct Explainer<'a> {
    model: &'a Model,
    /// For each group, made when the first of its rows arrives.
    groups: Vec<OnceLock<Prober>>,
}

/// A score for each feature of each row.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// By feature, then by row. NaN for a row that has no score.
    pub scores: Vec<Vec<f64>>,
}

impl Explanation {
    /// The feature with the highest score in `row`, and the first of equals.
    pub fn leading(&self, row: usize) -> Option<usize> {
        let score = |feature: &usize| self.scores[*feature][row];
        let features = (0..self.scores.len()).rev().filter(|feature| !score(feature).is_nan());
        features.max_by(|a, b| score(a).total_cmp(&score(b)))
    }

    /// The features of `row`, from the highest score down.
    pub fn ranked(&self, row: usize) -> Vec<usize> {
        let mut features: Vec<_> = (0..self.scores.len()).collect();
        features.sort_by(|&a, &b| self.scores[b][row].total_cmp(&self.scores[a][row]));
        features
    }
}

impl<'a> Explainer<'a> {
    /// Does no work yet.
    pub fn new(model: &'a Model) -> Self {
        let groups = model.reservoirs.iter().map(|_| OnceLock::new()).collect();
        Self { model, groups }
    }

    /// Explains `rows`. A model that was fitted by category needs their `categories`.
    pub fn explain(
        &self,
        rows: ArrayView2<f64>,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Explanation, Error> {
        let judge = self.model.judge();
        judge.settings.detector.allow(Job::Explain)?;
        let mut scores =
            judge.by_expert(rows, categories, rows.ncols(), pool, |group, expert, rows| {
                if let Some(terms) = expert.fitted.scorer().contributions(rows, pool)? {
                    return Ok(terms);
                }
                let prober = get_or_try_init(&self.groups[group], || {
                    let kept = self.model.reservoirs[group].view();
                    Ok(Prober {
                        centres: centres(&expert.fitted, kept, judge.settings.cluster_size, pool)?,
                        steps: expert
                            .fitted
                            .scorer()
                            .steps()
                            .map(|steps| steps.into_iter().map(Steps::new).collect()),
                    })
                })?;
                (0..rows.ncols())
                    .map(|feature| {
                        prober.column_scores(&expert.fitted, feature, rows.column(feature), pool)
                    })
                    .collect()
            })?;
        for row in incomplete_rows(rows).filter(|_| !judge.settings.fill_missing) {
            scores.iter_mut().for_each(|column| column[row] = f64::NAN);
        }
        Ok(Explanation { scores })
    }
}

#[derive(Debug)]
struct Prober {
    centres: Array2<f64>,
    steps: Option<Vec<Steps>>,
}

/// The column scores of a feature whose score is constant between known values.
#[derive(Debug)]
struct Steps {
    /// The highest value of each step.
    ends: Vec<f64>,
    scores: OnceLock<Vec<f64>>,
}

impl Steps {
    fn new(mut ends: Vec<f64>) -> Self {
        ends.push(f64::MAX);
        let scores = OnceLock::new();
        Self { ends, scores }
    }
}

impl Prober {
    fn column_scores(
        &self,
        fitted: &Fitted,
        feature: usize,
        values: ArrayView1<f64>,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        let steps = self.steps.as_ref().map(|steps| &steps[feature]);
        let Some(steps) =
            steps.filter(|steps| values.len() > steps.ends.len() || steps.scores.get().is_some())
        else {
            return self.probe(fitted, feature, values, pool);
        };
        let scores = get_or_try_init(&steps.scores, || {
            self.probe(fitted, feature, (&steps.ends).into(), pool)
        })?;
        let parts = pool.map("explain", values.axis_chunks_iter(Axis(0), 4096), |values| {
            let step =
                |value: f64| steps.ends.partition_point(|&end| end < value).min(scores.len() - 1);
            Vec::from_iter(values.iter().map(|&value| scores[step(value)]))
        })?;
        Ok(parts.concat())
    }

    /// For each of `values`, the lowest score among the centres with it in place of `feature`.
    fn probe(
        &self,
        fitted: &Fitted,
        feature: usize,
        values: ArrayView1<f64>,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        let (count, width) = self.centres.dim();
        let task_values = (TASK_VALUES / width).max(1024).div_ceil(count).min(values.len()).max(1);
        let copies = || {
            Array2::from_shape_fn((task_values * count, width), |(row, column)| {
                self.centres[[row % count, column]]
            })
        };
        let tasks = values.axis_chunks_iter(Axis(0), task_values);
        let parts = pool.try_map_with("explain", tasks, copies, |probes, values| {
            let mut probes = probes.slice_mut(s![..values.len() * count, ..]);
            for (mut probes, &value) in
                probes.column_mut(feature).axis_chunks_iter_mut(Axis(0), count).zip(values)
            {
                probes.fill(value);
            }
            let scores = fitted.score(probes.view(), pool)?;
            let lowest =
                scores.chunks(count).map(|scores| scores.iter().copied().fold(f64::NAN, f64::min));
            Ok::<_, Error>(Vec::from_iter(lowest))
        })?;
        Ok(parts.concat())
    }
}
