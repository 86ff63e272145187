//! A judge that can be saved and updated.

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::categories::share_out;
use crate::judge::Purpose;
use crate::{Categories, Error, Group, Judge, Rows, Settings, Threshold, reservoir};

/// A column of the table that a model was trained on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// Its zero-based place in that table.
    pub position: usize,
    /// What the header called it.
    pub name: Option<String>,
}

/// Which columns a model needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// In the order of the matrix.
    pub features: Vec<Column>,
    /// Where the categories came from.
    pub category: Option<Column>,
}

impl Schema {
    /// For a bare matrix.
    pub fn unnamed(features: usize) -> Self {
        let column = |position| Column {
            position,
            name: None,
        };
        Self {
            features: (0..features).map(column).collect(),
            category: None,
        }
    }
}

/// A [`Judge`], the columns that it needs, and a uniform sample of its training rows.
///
/// Whoever can read a model can read those rows.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) judge: Judge,
    pub(crate) schema: Schema,
    /// One for each of the judge's groups, none empty.
    pub(crate) reservoirs: Vec<Array2<f64>>,
}

impl Model {
    /// [`Judge::fit`], then [`new`](Self::new).
    pub fn fit(
        settings: Settings,
        schema: Schema,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Self, Error> {
        Self::new(
            Judge::fit(settings, rows, categories, pool)?,
            schema,
            rows,
            categories,
        )
    }

    /// Gives `judge` a sample of the `rows` and `categories` that it was fitted on.
    pub fn new(
        mut judge: Judge,
        schema: Schema,
        rows: &Rows,
        categories: Option<&Categories>,
    ) -> Result<Self, Error> {
        Error::check_width(judge.features(), schema.features.len())?;
        let nothing = Array2::zeros((0, judge.features()));
        let samples = extend_reservoirs(&judge, rows, categories, |_| (nothing.view(), 0))?;
        let names = samples.iter().map(|sample| sample.name);
        if !names.eq(judge.groups.iter().map(|group| &group.name[..])) {
            return Err(Error::CategoryMismatch);
        }
        let reservoirs = Vec::from_iter(samples.into_iter().map(|sample| sample.kept));
        for (group, kept) in judge.groups.iter_mut().zip(&reservoirs) {
            if let Some(expert) = &mut group.expert
                && !expert.scale.is_calibrated()
            {
                let rows = Rows::all(kept.view());
                expert.calibrate(&judge.settings.detector, &rows, &Pool::sequential())?;
            }
        }
        Ok(Self {
            judge,
            schema,
            reservoirs,
        })
    }

    /// Adds training rows, and fits again, on its sample, each group that gained any. Every row so
    /// far is equally likely to be in that sample. After an error, the model is as it was.
    pub fn update(
        &mut self,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<(), Error> {
        let nothing = Array2::zeros((0, self.judge.features()));
        let samples = extend_reservoirs(&self.judge, rows, categories, |name| {
            match self.judge.find(name) {
                Ok(group) => (
                    self.reservoirs[group].view(),
                    self.judge.groups[group].rows_seen,
                ),
                Err(_) => (nothing.view(), 0),
            }
        })?;
        let refitted = share_out(
            "fit",
            samples,
            |sample| sample.kept.nrows(),
            pool,
            |sample| {
                let rows = Rows::all(sample.kept.view());
                let group = Group::fit(
                    sample.name,
                    sample.seen,
                    &self.judge.settings,
                    Purpose::NewRows,
                    &rows,
                    pool,
                )?;
                Ok((group, sample.kept))
            },
        )?;
        for (group, kept) in refitted {
            match self.judge.find(&group.name) {
                Ok(place) => (self.judge.groups[place], self.reservoirs[place]) = (group, kept),
                Err(place) => {
                    self.judge.groups.insert(place, group);
                    self.reservoirs.insert(place, kept);
                }
            }
        }
        Ok(())
    }

    /// Scores and flags rows.
    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    /// Changes the threshold and the cluster size, where they are given.
    pub fn adjust(
        &mut self,
        threshold: Option<Threshold>,
        cluster_size: Option<f64>,
    ) -> Result<(), Error> {
        let saved = &self.judge.settings;
        let settings = Settings {
            threshold: threshold.or(saved.threshold),
            cluster_size: cluster_size.unwrap_or(saved.cluster_size),
            ..saved.clone()
        };
        settings.check()?;
        self.judge.settings = settings;
        Ok(())
    }

    /// The columns that it was trained on.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The training rows that it keeps, for each of [`Judge::groups`].
    pub fn kept_rows(&self) -> impl ExactSizeIterator<Item = ArrayView2<'_, f64>> {
        self.reservoirs.iter().map(|rows| rows.view())
    }
}

/// A group's reservoir.
struct Sample<'a> {
    name: &'a [u8],
    kept: Array2<f64>,
    seen: u64,
}

/// The reservoirs of the groups that `rows` add to. `before` gives a group's rows kept and seen.
fn extend_reservoirs<'a, 'b>(
    judge: &Judge,
    rows: &Rows,
    categories: Option<&'a Categories>,
    before: impl Fn(&[u8]) -> (ArrayView2<'b, f64>, u64),
) -> Result<Vec<Sample<'a>>, Error> {
    Error::check_width(judge.features(), rows.matrix().ncols())?;
    Categories::check(categories, judge.has_categories(), rows.matrix().nrows())?;
    let extend = |name: &'a [u8], added: usize, row: &dyn Fn(usize) -> usize| {
        let (kept, seen) = before(name);
        let kept = reservoir::extended(
            kept,
            seen,
            rows.matrix(),
            added,
            row,
            &judge.settings.detector,
        )?;
        Ok(Sample {
            name,
            kept,
            seen: seen + added as u64,
        })
    };
    let population = rows.population()?;
    let samples: Result<Vec<_>, Error> = match categories {
        None if population.len() == 0 => Ok(Vec::new()),
        None => Ok(vec![extend(&[], population.len(), &|member| {
            population.row(member)
        })?]),
        Some(categories) => (rows.by_category(categories).into_iter())
            .map(|(name, members)| extend(name, members.len(), &|member| members[member]))
            .collect(),
    };
    samples.and_then(|samples| {
        if samples.is_empty() {
            Err(Error::NoRows)
        } else {
            Ok(samples)
        }
    })
}
