//! Fitted detectors with their threshold: one for each category, or one for all rows.

mod expert;
mod scored;

use std::time::{Duration, Instant};

use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

pub use self::expert::Expert;
pub use self::scored::Scored;
use crate::categories::share_out;
use crate::rows::gather;
use crate::{Categories, Detail, Detector, Error, Rows, Threshold, rank};

/// A category with fewer usable rows gets no detector: its scores would mean little.
pub const LEAST_CATEGORY_ROWS: usize = 24;

/// How to fit a [`Judge`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The method, with its own settings.
    pub detector: Detector,
    /// What is flagged. `None`, the default, leaves that to the detector.
    pub threshold: Option<Threshold>,
    /// The radius of the clusters behind explanations, as a share of the data's. 0.125 by default.
    pub cluster_size: f64,
    /// Whether a value that is not finite counts as its feature's median in training. By default it
    /// does not, and its row is neither trained on nor scored. In new rows, an infinity counts as the
    /// farthest number instead.
    pub fill_missing: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            detector: Detector::default(),
            threshold: None,
            cluster_size: 0.125,
            fill_missing: false,
        }
    }
}

impl Settings {
    /// Says what is wrong with the settings, if anything, before any rows are read.
    pub fn check(&self) -> Result<(), Error> {
        self.detector.check()?;
        self.threshold().check()?;
        let size = self.cluster_size;
        Error::check_setting(
            size > 0.0 && size <= 1.0,
            "cluster-size",
            "above 0 and at most 1",
            size,
        )
    }

    /// `rows`, of which all are usable if their gaps are to be filled.
    pub(crate) fn usable<'a>(&self, rows: &Rows<'a>) -> Rows<'a> {
        if self.fill_missing { Rows::all(rows.matrix()) } else { rows.clone() }
    }

    /// The threshold that was given, or else the detector's own.
    pub fn threshold(&self) -> Threshold {
        self.threshold.unwrap_or_else(|| self.detector.default_threshold())
    }
}

/// The training rows of one category, or all of them if there are no categories.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// The category's name as the table spelled it, or nothing.
    #[serde(with = "serde_bytes")]
    pub name: Vec<u8>,
    /// How many usable rows it has been trained on, updates included.
    pub rows_seen: u64,
    /// `None` for a category with too few rows.
    pub expert: Option<Expert>,
}

/// Which rows an expert is fitted to flag.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    TrainingRows,
    NewRows,
}

impl Group {
    /// Fits on `rows`, which stand for `rows_seen` rows.
    pub(crate) fn fit(
        name: &[u8],
        rows_seen: u64,
        settings: &Settings,
        purpose: Purpose,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let is_enough = name.is_empty() || rows_seen >= LEAST_CATEGORY_ROWS as u64;
        let fit = || {
            let mut expert = Expert::fit(settings, rows, pool)?.expert;
            if purpose == Purpose::NewRows {
                expert.calibrate(&settings.detector, rows, pool)?;
            }
            Ok::<_, Error>(expert)
        };
        Ok(Self {
            name: name.to_vec(),
            rows_seen,
            expert: (is_enough.then(fit).transpose()).map_err(|error| error.in_category(name))?,
        })
    }
}

/// Scores rows and flags them.
#[derive(Clone, Debug)]
pub struct Judge {
    pub(crate) settings: Settings,
    /// In order of name, and at least one has an expert.
    pub(crate) groups: Vec<Group>,
}

/// A judge, and its verdict on its own training rows.
#[derive(Debug)]
pub struct Detection {
    /// What was fitted.
    pub judge: Judge,
    /// The scores, in the order of the rows.
    pub scored: Scored,
    /// The rows in order of score, as [`rank`] gives them.
    pub ranking: Vec<u32>,
    /// The wall time of fitting.
    pub fit_time: Duration,
    /// The wall time of scoring. The rest of the call was spent on ranking and on the details.
    pub score_time: Duration,
}

impl Judge {
    /// Learns what is normal from the usable rows, apart for each category if any are given.
    pub fn fit(
        settings: Settings,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Self, Error> {
        Self::fit_for(Purpose::NewRows, settings, rows, categories, pool)
    }

    fn fit_for(
        purpose: Purpose,
        settings: Settings,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Self, Error> {
        settings.check()?;
        let rows = &settings.usable(rows);
        Categories::check(categories, categories.is_some(), rows.matrix().nrows())?;
        let groups = match categories {
            None => vec![Group::fit(
                &[],
                rows.population()?.len() as u64,
                &settings,
                purpose,
                rows,
                pool,
            )?],
            Some(categories) => {
                let members = rows.by_category(categories);
                share_out(
                    "fit",
                    members,
                    |(_, members)| members.len(),
                    pool,
                    |(name, members)| {
                        let own = gather(rows.matrix(), members.iter().copied());
                        Group::fit(
                            name,
                            members.len() as u64,
                            &settings,
                            purpose,
                            &Rows::all(own.view()),
                            pool,
                        )
                    },
                )?
            }
        };
        Self::new(settings, groups)
    }

    /// [`fit`](Self::fit), [`score`](Self::score) and [`rank`] on the same rows, doing nothing twice
    /// that it need not. [`Threshold::Auto`] suits those rows, until the judge is made a
    /// [`Model`](crate::Model).
    pub fn detect(
        settings: Settings,
        rows: &Rows,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Detection, Error> {
        if categories.is_some() {
            let (judge, fit_time) =
                timed(|| Self::fit_for(Purpose::TrainingRows, settings, rows, categories, pool))?;
            let (scored, score_time) = timed(|| judge.score(rows.matrix(), categories, pool))?;
            let ranking = rank(&scored.scores, pool)?;
            return Ok(Detection { judge, scored, ranking, fit_time, score_time });
        }
        settings.check()?;
        let rows = &settings.usable(rows);
        let training = Expert::fit(&settings, rows, pool)?;
        let scorer = training.expert.fitted.scorer();
        let details = scorer.detail_values(
            training.expert.filled(rows.matrix()).view(),
            &training.scores,
            pool,
        )?;
        let group = Group {
            name: Vec::new(),
            rows_seen: rows.population()?.len() as u64,
            expert: Some(training.expert),
        };
        let judge = Self::new(settings, vec![group])?;
        Ok(Detection {
            scored: Scored::new(&judge, training.scores, details, None),
            judge,
            ranking: training.ranking,
            fit_time: training.fit_time,
            score_time: training.score_time,
        })
    }

    pub(crate) fn new(settings: Settings, groups: Vec<Group>) -> Result<Self, Error> {
        if groups.iter().all(|group| group.expert.is_none()) {
            return Err(Error::CategoriesTooSmall);
        }
        Ok(Self { settings, groups })
    }

    /// Readies each expert for new rows, given its training rows or a uniform sample of them.
    pub(crate) fn calibrate<'a>(
        &mut self,
        rows: impl Iterator<Item = ArrayView2<'a, f64>>,
        pool: &Pool,
    ) -> Result<(), Error> {
        let jobs = self
            .groups
            .iter_mut()
            .zip(rows)
            .filter_map(|(group, rows)| Some((group.expert.as_mut()?, rows)));
        let jobs = jobs.filter(|(expert, _)| !expert.scale.is_calibrated()).collect();
        share_out(
            "calibrate",
            jobs,
            |(_, rows)| rows.nrows(),
            pool,
            |(expert, rows)| expert.calibrate(&self.settings.detector, &Rows::all(rows), pool),
        )?;
        Ok(())
    }

    /// What it was fitted with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The categories in order of name, or else one group without a name.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Whether it was fitted by category.
    pub fn has_categories(&self) -> bool {
        !self.groups[0].name.is_empty()
    }

    /// The groups that can score, each with its place among [`groups`](Self::groups).
    pub fn experts(&self) -> impl Iterator<Item = (usize, &Expert)> {
        let groups = self.groups.iter().enumerate();
        groups.filter_map(|(place, group)| Some((place, group.expert.as_ref()?)))
    }

    /// The only expert, or that of the first category that has one.
    pub fn first_expert(&self) -> &Expert {
        self.experts().next().expect("a judge has an expert").1
    }

    /// How many columns a row must have.
    pub fn features(&self) -> usize {
        self.first_expert().fitted.scorer().features()
    }

    /// The columns that the detector adds to the score table.
    pub fn details(&self) -> &'static [Detail] {
        self.first_expert().fitted.scorer().details()
    }

    /// The share of clean rows that are flagged, where the detector's theory fixes it.
    pub fn clean_share(&self) -> Option<f64> {
        let is_own = self.settings.threshold() == self.settings.detector.default_threshold();
        let share = self.first_expert().fitted.scorer().clean_share();
        share.filter(|_| is_own)
    }

    pub(crate) fn find(&self, name: &[u8]) -> Result<usize, usize> {
        self.groups.binary_search_by(|group| group.name[..].cmp(name))
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<(T, Duration), Error> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}
