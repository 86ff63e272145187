//! A judge that can be saved and updated.

mod intake;

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use self::intake::{Intake, Sample};
use crate::categories::share_out;
use crate::judge::Purpose;
use crate::medians::medians;
use crate::{Categories, Error, Group, Job, Judge, Rows, Settings, Source, Threshold};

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
        let column = |position| Column { position, name: None };
        Self { features: (0..features).map(column).collect(), category: None }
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
    /// Trains on rows in memory.
    pub fn fit(
        settings: Settings,
        schema: Schema,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Self, Error> {
        Self::fit_from(settings, schema, &mut (rows, categories), pool)
    }

    /// Trains on any number of rows, in up to three passes. It holds only what the detector needs of
    /// them, and gives the scores and thresholds that [`Judge::detect`] would.
    pub fn fit_from<S: Source>(
        settings: Settings,
        schema: Schema,
        source: &mut S,
        pool: &Pool,
    ) -> Result<Self, S::Error> {
        settings.check()?;
        let mut intake = Intake {
            source,
            settings: &settings,
            features: schema.features.len(),
            has_categories: None,
        };
        let samples = intake.samples(|_| None, true)?;
        let size = |sample: &Sample| sample.training.nrows();
        let mut groups = share_out(
            "fit",
            Vec::from_iter(&samples),
            |sample| size(sample),
            pool,
            |sample| {
                let rows = Rows::all(sample.training.view());
                Group::fit(&sample.name, sample.seen, &settings, Purpose::TrainingRows, &rows, pool)
            },
        )?;
        let sampled =
            groups.iter_mut().zip(&samples).filter(|(_, sample)| sample.seen > size(sample) as u64);
        intake.rescale(sampled.map(|(group, _)| group).collect(), pool)?;

        let mut judge = Judge::new(settings, groups)?;
        judge.calibrate(samples.iter().map(|sample| sample.training.view()), pool)?;
        Ok(Self {
            judge,
            schema,
            reservoirs: samples.into_iter().map(|sample| sample.kept).collect(),
        })
    }

    /// Gives `judge` a sample of the `rows` and `categories` that it was fitted on.
    pub fn new(
        mut judge: Judge,
        schema: Schema,
        rows: &Rows,
        categories: Option<&Categories>,
    ) -> Result<Self, Error> {
        Error::check_width(judge.features(), schema.features.len())?;
        let samples =
            Intake::for_judge(&judge, &mut (rows, categories)).samples(|_| None, false)?;
        if !samples
            .iter()
            .map(|sample| &sample.name)
            .eq(judge.groups.iter().map(|group| &group.name))
        {
            return Err(Error::CategoryMismatch);
        }
        let reservoirs = Vec::from_iter(samples.into_iter().map(|sample| sample.kept));
        judge.calibrate(reservoirs.iter().map(|kept| kept.view()), &Pool::sequential())?;
        Ok(Self { judge, schema, reservoirs })
    }

    /// Adds training rows, and fits again, on its sample, each group that gained any. Every row so
    /// far is equally likely to be in that sample. After an error, the model is as it was.
    pub fn update(
        &mut self,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<(), Error> {
        self.update_from(&mut (rows, categories), pool)
    }

    /// Like [`update`](Self::update), for any number of rows, in two passes.
    pub fn update_from<S: Source>(&mut self, source: &mut S, pool: &Pool) -> Result<(), S::Error> {
        self.judge.settings.detector.allow(Job::Update)?;
        let before = |name: &[u8]| {
            let group = self.judge.find(name).ok()?;
            Some((self.reservoirs[group].view(), self.judge.groups[group].rows_seen))
        };
        let samples = Intake::for_judge(&self.judge, source).samples(before, false)?;
        let refitted = share_out(
            "fit",
            samples,
            |sample| sample.kept.nrows(),
            pool,
            |sample| {
                let (settings, rows) = (&self.judge.settings, Rows::all(sample.kept.view()));
                let group =
                    Group::fit(&sample.name, sample.seen, settings, Purpose::NewRows, &rows, pool)?;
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

    /// Changes [`Settings::fill_missing`]. A model that was fitted without it takes the medians of
    /// the rows that it keeps.
    pub fn set_fill_missing(&mut self, fill: bool) -> Result<(), Error> {
        for (group, kept) in self.judge.groups.iter_mut().zip(&self.reservoirs) {
            if let Some(expert) =
                group.expert.as_mut().filter(|expert| expert.medians.is_some() != fill)
            {
                expert.medians =
                    fill.then(|| medians(kept.view(), &Pool::sequential())).transpose()?;
            }
        }
        self.judge.settings.fill_missing = fill;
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
