//! A fitted detector, as Python holds it.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use atomic_write_file::AtomicWriteFile;
use isogrove_detect::{
    Check, Column, Detector, Draft, Error, Explainer, Fitted, Limits, Model, Schema, Settings,
    Threshold,
};
use isogrove_scheduler::Pool;
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::exceptions::{PyFileExistsError, PyValueError};
use pyo3::prelude::*;
use serde_json::json;

use crate::failure::exception;
use crate::matrix::{Array, Matrix};
use crate::threads::Threads;

/// A call that reads fewer values, in a forest of the default size, is over before anyone could
/// press Ctrl-C.
const BRIEF_VALUES: usize = 1 << 20;

#[pyclass(frozen, module = "isogrove._native")]
pub struct Engine {
    detector: Detector,
    schema: Schema,
    /// What `fit` makes. It becomes a model only if it must.
    draft: Option<Draft>,
    /// It always fills gaps, since scikit-learn scores every row.
    model: OnceLock<Model>,
    /// Whether its file does: only if it was trained that way.
    file_fills_gaps: bool,
}

#[pymethods]
impl Engine {
    /// Opens the content of a model file.
    #[new]
    fn new(content: &[u8]) -> PyResult<Self> {
        Self::read(content)
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        Ok((Threads::ONE
            .run(py, false, |pool| Ok(self.filling(self.file_fills_gaps, pool)?.to_bytes()))?,))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        Self::read(File::open(&path).map_err(|error| located(error, &path))?)
    }

    /// `detector` is in JSON. A plain forest keeps the trees of `earlier`.
    #[staticmethod]
    fn fit(
        py: Python,
        detector: &str,
        rows: Array,
        names: Option<Vec<String>>,
        earlier: Option<&Self>,
        threads: Threads,
    ) -> PyResult<Self> {
        let detector: Detector = serde_json::from_str(detector)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        detector.check().map_err(exception)?;
        let rows = rows.matrix();
        let column = |position| Column {
            position,
            name: names.as_ref().and_then(|names| names.get(position).cloned()),
        };
        let schema = Schema { features: (0..rows.dim().1).map(column).collect(), category: None };
        threads.run(py, is_long(&detector, rows), |pool| {
            let earlier = earlier.map(|engine| engine.fitted(pool)).transpose()?;
            let draft = match rows {
                Matrix::Double(rows) => Draft::fit(detector.clone(), rows, earlier, pool),
                Matrix::Single(rows) => Draft::fit(detector.clone(), rows, earlier, pool),
            }?;
            let file_fills_gaps = draft.had_gaps();
            Ok(Self {
                detector,
                schema,
                draft: Some(draft),
                model: OnceLock::new(),
                file_fills_gaps,
            })
        })
    }

    /// Lower is more anomalous.
    fn score<'py>(
        &self,
        py: Python<'py>,
        rows: Array,
        threads: Threads,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows = rows.matrix();
        let scores = threads.run(py, is_long(&self.detector, rows), |pool| {
            rows.negated(pool, |rows| match &self.draft {
                Some(draft) => draft.score(rows, pool),
                None => self.model(pool)?.judge().first_expert().score(rows, pool),
            })
        })?;
        Ok(scores.into_pyarray(py))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        rows: Array,
        threads: Threads,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let rows = rows.matrix();
        let scores = threads.run(py, true, |pool| {
            let mut values = rows.widened();
            if values.iter().any(|value| value.is_infinite()) {
                values.mapv_inplace(|value| value.clamp(f64::MIN, f64::MAX));
            }
            let found = Explainer::new(self.model(pool)?).explain(values.view(), None, pool)?;
            let (count, features) = rows.dim();
            let by_feature = Array2::from_shape_vec((features, count), found.scores.concat());
            Ok(by_feature.expect("each feature has a score a row").reversed_axes())
        })?;
        Ok(scores.into_pyarray(py))
    }

    /// The finding and its figures, in JSON.
    fn check(
        &self,
        py: Python,
        rows: Array,
        warn: f64,
        fail: f64,
        fills_gaps: bool,
        threads: Threads,
    ) -> PyResult<String> {
        let rows = rows.matrix();
        threads.run(py, is_long(&self.detector, rows), |pool| {
            let model = self.filling(fills_gaps, pool)?;
            let mut check = Check::new(&model, Limits { warn, fail })?;
            rows.each_batch(|rows| check.add(rows, None, pool).map(drop))?;
            Ok(json!([check.finding(), check.tally().figures()]).to_string())
        })
    }

    /// The score above which the model's own threshold flags a row.
    fn cutoff(&self, py: Python, threads: Threads) -> PyResult<f64> {
        match self.model.get() {
            Some(model) => Ok(cutoff(model)),
            None => threads.run(py, true, |pool| self.model(pool).map(cutoff)),
        }
    }

    /// The detector's settings, the names of the features and what was fitted, in JSON.
    fn describe(&self, py: Python) -> PyResult<String> {
        let names = Vec::from_iter(self.schema.features.iter().map(|column| &column.name));
        let parameters = Threads::ONE.run(py, false, |pool| Ok(self.fitted(pool)?.parameters()))?;
        Ok(json!([self.detector, names, parameters]).to_string())
    }

    /// Writes a model that flags the rows above `threshold`, whole or not at all.
    fn save(&self, py: Python, path: PathBuf, threshold: f64, threads: Threads) -> PyResult<()> {
        if !Model::may_replace(&path)? {
            let message = format!("{} is not a model, so it will not be replaced", path.display());
            return Err(PyFileExistsError::new_err(message));
        }
        threads.run(py, true, |pool| {
            let mut model = self.filling(self.file_fills_gaps, pool)?;
            if threshold != cutoff(&model) {
                model.adjust(Some(Threshold::Raw(threshold)), None)?;
            }
            let mut file = AtomicWriteFile::open(&path).map_err(|error| located(error, &path))?;
            file.write_all(&model.to_bytes())?;
            Ok(file.commit()?)
        })
    }
}

impl Engine {
    fn read(reader: impl io::Read) -> PyResult<Self> {
        let mut model = Model::from_reader(reader).map_err(exception)?;
        if model.judge().has_categories() {
            let message = "the model was fitted by category, which only the command line supports";
            return Err(PyValueError::new_err(message));
        }
        let Settings { detector, fill_missing, .. } = model.judge().settings().clone();
        model.set_fill_missing(true).map_err(exception)?;
        let schema = model.schema().clone();
        Ok(Self {
            detector,
            schema,
            draft: None,
            model: model.into(),
            file_fills_gaps: fill_missing,
        })
    }

    /// A copy of the model that fills gaps, or does not.
    fn filling(&self, fills_gaps: bool, pool: &Pool) -> Result<Model, Error> {
        let mut model = self.model(pool)?.clone();
        model.set_fill_missing(fills_gaps)?;
        Ok(model)
    }

    fn model(&self, pool: &Pool) -> Result<&Model, Error> {
        if let (None, Some(draft)) = (self.model.get(), &self.draft) {
            // Another thread may have been quicker, with an equal model.
            let _ = self.model.set(draft.finish(self.schema.clone(), pool)?);
        }
        Ok(self.model.get().expect("an engine without a draft has a model"))
    }

    fn fitted(&self, pool: &Pool) -> Result<&Fitted, Error> {
        match &self.draft {
            Some(draft) => Ok(draft.fitted()),
            None => Ok(&self.model(pool)?.judge().first_expert().fitted),
        }
    }
}

fn cutoff(model: &Model) -> f64 {
    let judge = model.judge();
    judge.first_expert().scale.cutoff(judge.settings().threshold())
}

fn is_long(detector: &Detector, rows: Matrix) -> bool {
    let (trees, sample) = match detector {
        Detector::IsolationForest(forest) => (forest.trees, forest.sample),
        Detector::ExtendedIsolationForest(forest) => (forest.trees, forest.sample),
        _ => (0, 0),
    };
    let drawn = trees.saturating_mul(sample.min(rows.dim().0));
    rows.values().saturating_mul(trees.div_ceil(100).max(1)).max(drawn) > BRIEF_VALUES
}

fn located(error: io::Error, path: &std::path::Path) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
