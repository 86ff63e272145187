//! A model, as Python holds it.

use std::path::{Path, PathBuf};

use isogrove_detect::data::Block;
use isogrove_detect::{Check, Error, Limits, Missing, Model, Settings, Threshold};
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde_json::json;

use crate::failure::exception;
use crate::rows::Rows;
use crate::threads::Threads;

/// A call that reads fewer values, in a forest of the default size, is over before anyone could
/// press Ctrl-C.
const BRIEF_VALUES: usize = 1 << 20;

type Scores<'py> = Bound<'py, PyArray1<f64>>;

/// Pickles name this class, and hold its model file.
#[pyclass(frozen, module = "isogrove._native")]
pub struct Engine {
    model: Model,
    /// How many times a default forest's work it does for each value.
    effort: usize,
}

#[pymethods]
impl Engine {
    /// Opens the content of a model file.
    #[new]
    fn new(content: &[u8]) -> PyResult<Self> {
        Self::opened(Model::from_reader(content))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((
            py.get_type::<Self>(),
            (Threads::ONE.run(py, false, |pool| self.model.to_bytes(pool))?,),
        ))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        Self::opened(Model::load(&path).map_err(|error| located(error, &path)))
    }

    /// `detector` is a name, with options in JSON. A plain forest keeps the trees of `earlier`.
    #[staticmethod]
    fn fit(
        py: Python,
        detector: (String, String),
        rows: Rows,
        columns: (Option<Vec<String>>, Option<usize>),
        earlier: Option<&Self>,
        threads: Threads,
    ) -> PyResult<Self> {
        let options = serde_json::from_str(&detector.1);
        let options = options.map_err(|error| PyValueError::new_err(error.to_string()))?;
        let settings = Settings::named(&detector.0, options).map_err(exception)?;
        let (schema, effort) = (rows.schema(columns.0, columns.1), effort(settings.detector()));
        let data = (&schema, rows.block());
        threads.run(py, is_long(effort, &data.1), |pool| {
            let mut model = settings.missing(Missing::Median).fit_on(&data, pool)?;
            earlier.map(|earlier| model.keep_trees_of(&earlier.model)).transpose()?;
            Ok(Self { model, effort })
        })
    }

    /// A model that has also seen `rows`.
    fn updated(&self, py: Python, rows: Rows, threads: Threads) -> PyResult<Self> {
        let (data, mut model) = ((self.model.schema(), rows.block()), self.model.clone());
        threads.run(py, true, |pool| model.update_on(&data, pool))?;
        Ok(Self { model, ..*self })
    }

    /// Lower is more anomalous.
    fn score<'py>(&self, py: Python<'py>, rows: Rows, threads: Threads) -> PyResult<Scores<'py>> {
        let data = (self.model.schema(), rows.block());
        let scores = threads.run(py, is_long(self.effort, &data.1), |pool| {
            Ok(Vec::from_iter(self.model.score_on(&data, pool)?.into_iter().map(|score| -score)))
        })?;
        Ok(scores.into_pyarray(py))
    }

    /// For each row, its category's threshold less its score.
    fn margins<'py>(&self, py: Python<'py>, rows: Rows, threads: Threads) -> PyResult<Scores<'py>> {
        let block = rows.block();
        let scored = threads.run(py, true, |pool| self.model.assess(&block, None, pool))?;
        let cutoff = |row| scored.group(row).map_or(f64::NAN, |group| scored.cutoffs[group].score);
        let margins = scored.scores.iter().enumerate().map(|(row, score)| cutoff(row) - score);
        Ok(Vec::from_iter(margins).into_pyarray(py))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        threads: Threads,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let block = rows.block();
        let found = threads.run(py, true, |pool| self.model.explain(&block, None, pool))?;
        let by_feature =
            Array2::from_shape_vec((found.scores.len(), block.dim().0), found.scores.concat());
        Ok(by_feature.expect("each feature has a score a row").reversed_axes().into_pyarray(py))
    }

    /// The finding and its figures, in JSON.
    fn check(
        &self,
        py: Python,
        rows: Rows,
        warn: f64,
        fail: f64,
        fills_gaps: bool,
        threads: Threads,
    ) -> PyResult<String> {
        let (block, missing) =
            (rows.block(), if fills_gaps { Missing::Median } else { Missing::Skip });
        threads.run(py, true, |pool| {
            self.model.cutoffs(pool)?;
            let mut model = self.model.clone();
            model.adjust(|settings| settings.missing(missing))?;
            let mut check = Check::new(&model, Limits { warn, fail }, pool)?;
            check.add(&block, pool)?;
            Ok(json!([check.finding(), check.counts().summary()]).to_string())
        })
    }

    /// The score above which the model's own threshold flags a row of its first group.
    fn cutoff(&self, py: Python, threads: Threads) -> PyResult<f64> {
        threads.run(py, false, |pool| Ok(self.model.cutoffs(pool)?[0].score))
    }

    /// The detector with its options, the schema and what was fitted, in JSON.
    fn describe(&self) -> String {
        let (detector, fitted) =
            (self.model.detector(), self.model.groups()[0].scorer().describe(0));
        json!([detector.name(), detector.options(), self.model.schema(), fitted.parameters])
            .to_string()
    }

    /// Writes the model, whole or not at all, with any `threshold` in place of its own.
    fn save(
        &self,
        py: Python,
        path: PathBuf,
        threshold: Option<f64>,
        threads: Threads,
    ) -> PyResult<()> {
        threads.run(py, true, |pool| {
            let own = self.model.cutoffs(pool)?[0].score;
            let (mut model, other) = (self.model.clone(), threshold.filter(|&given| given != own));
            model.adjust(|saved| {
                other.map(Threshold::Raw).into_iter().fold(saved, Settings::threshold)
            })?;
            model.save(&path)
        })
    }
}

impl Engine {
    /// It always fills gaps, since scikit-learn scores every row.
    fn opened(model: Result<Model, Error>) -> PyResult<Self> {
        let mut model = model.map_err(exception)?;
        model.adjust(|settings| settings.missing(Missing::Median)).map_err(exception)?;
        Ok(Self { effort: effort(model.detector()), model })
    }
}

fn effort(detector: &dyn isogrove_detect::extend::Detector) -> usize {
    let count = |option| detector.options()[option].as_u64().unwrap_or(1) as usize;
    count("trees").div_ceil(100).saturating_mul(count("sample").div_ceil(256))
}

fn is_long(effort: usize, rows: &Block) -> bool {
    let (count, features) = rows.dim();
    (count * features).max(1024).saturating_mul(effort) > BRIEF_VALUES
}

fn located(error: Error, path: &Path) -> Error {
    match error {
        Error::Io(cause) => {
            std::io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into()
        }
        other => other,
    }
}
