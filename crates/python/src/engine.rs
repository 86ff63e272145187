//! A model, as Python holds it.

use std::path::{Path, PathBuf};

use isogrove_detect::data::{Block, Weighted};
use isogrove_detect::extend::Detector;
use isogrove_detect::table::{Output, ReadOptions};
use isogrove_detect::{
    Check, Error, Export, Limits, Missing, Model, Pool, Report, Scored, Settings, Threshold,
};
use isogrove_forest::Forest;
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::failure::exception;
use crate::rows::{Input, Rows};
use crate::threads::Threads;
use crate::trees::{Nodes, nodes};

/// A call that reads fewer values, in a forest of the default size, is over before anyone could
/// press Ctrl-C.
const BRIEF_VALUES: usize = 1 << 20;

type Scores<'py> = Bound<'py, PyArray1<f64>>;
/// A row, its score, its leading column and the sentence.
type Reason = (usize, f64, String, String);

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

    /// It never changes, and a copy through its file would lose its sample.
    fn __deepcopy__(own: Py<Self>, _memo: Bound<PyAny>) -> Py<Self> {
        own
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        Self::opened(Model::load(&path).map_err(|error| located(error, &path)))
    }

    /// `detector` is a name, its options in JSON, and whether it is to be updatable. `columns` is in
    /// JSON too. A plain forest keeps the trees of `earlier`. Also gives the columns that are left out.
    #[staticmethod]
    fn fit(
        py: Python,
        detector: (String, String, bool),
        rows: Rows,
        weights: Option<PyReadonlyArray1<f64>>,
        columns: &str,
        earlier: Option<&Self>,
        threads: Threads,
    ) -> PyResult<(Self, Vec<String>)> {
        let settings = Settings::named(&detector.0, from_json(&detector.1)?).map_err(exception)?;
        let missing = if detector.0 == "auto" { Missing::Score } else { Missing::Median };
        let (settings, columns) =
            (settings.missing(missing).updatable(detector.2), from_json(columns)?);
        let (input, effort) = (rows.detached(), effort(settings.detector()));
        let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        threads.run(py, weights.is_some() || is_long(effort, input.size()), |pool| {
            input.for_fitting(columns, pool, |data, left_out| {
                let mut model = match weights {
                    Some(weights) => settings.fit_on(&Weighted(data, weights), pool)?,
                    None => settings.fit_on(data, pool)?,
                };
                earlier.map(|earlier| model.keep_trees_of(&earlier.model)).transpose()?;
                Ok((Self { model, effort }, left_out))
            })
        })
    }

    /// An updatable model that has also seen `rows`.
    fn updated(&self, py: Python, rows: Rows, threads: Threads) -> PyResult<Self> {
        let (input, mut model) = (rows.detached(), self.model.clone());
        threads.run(py, true, |pool| {
            input.for_model(&self.model, pool, |data| model.update_on(data, pool))?;
            model.adjust(|settings| settings.updatable(true))
        })?;
        Ok(Self { model, ..*self })
    }

    /// Lower is more anomalous.
    fn score<'py>(&self, py: Python<'py>, rows: Rows, threads: Threads) -> PyResult<Scores<'py>> {
        let input = rows.detached();
        let scores = threads.run(py, is_long(self.effort, input.size()), |pool| {
            let scores =
                input.for_model(&self.model, pool, |data| self.model.score_on(data, pool))?;
            Ok(Vec::from_iter(scores.into_iter().map(|score| -score)))
        })?;
        Ok(scores.into_pyarray(py))
    }

    /// For each row, its category's threshold less its score.
    fn margins<'py>(&self, py: Python<'py>, rows: Rows, threads: Threads) -> PyResult<Scores<'py>> {
        let mut margins = Vec::new();
        self.each_block(py, &rows, threads, |block, pool| {
            let scored = self.model.assess(block, None, pool)?;
            let cutoff =
                |row| scored.group(row).map_or(f64::NAN, |group| scored.cutoffs[group].score);
            margins
                .extend(scored.scores.iter().enumerate().map(|(row, score)| cutoff(row) - score));
            Ok(())
        })?;
        Ok(margins.into_pyarray(py))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        threads: Threads,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let mut columns = vec![Vec::new(); self.model.schema().features.len()];
        self.each_block(py, &rows, threads, |block, pool| {
            let found = self.model.explain(block, None, pool)?;
            columns.iter_mut().zip(found.scores).for_each(|(all, own)| all.extend(own));
            Ok(())
        })?;
        let by_feature =
            Array2::from_shape_vec((columns.len(), columns[0].len()), columns.concat());
        Ok(by_feature.expect("each feature has a score a row").reversed_axes().into_pyarray(py))
    }

    /// Of the rows above `threshold`, or else above the model's own.
    fn reasons(
        &self,
        py: Python,
        rows: Rows,
        threshold: Option<f64>,
        threads: Threads,
    ) -> PyResult<Vec<Reason>> {
        let (mut reasons, mut first) = (Vec::new(), 0);
        self.each_block(py, &rows, threads, |block, pool| {
            let scored = self.assess(block, threshold, pool)?;
            for mut reason in
                self.model.reasons(block, &scored, &Vec::from_iter(scored.flagged()), pool)?
            {
                let value = reason.values.swap_remove(0);
                let column = self.model.schema().features[value.feature].to_string();
                reasons.push((
                    first + reason.row,
                    scored.scores[reason.row],
                    column,
                    value.sentence,
                ));
            }
            first += block.dim().0;
            Ok(())
        })?;
        Ok(reasons)
    }

    /// Writes a page of the rows above `threshold`, or else above the model's own.
    fn report(
        &self,
        py: Python,
        rows: Rows,
        threshold: Option<f64>,
        path: PathBuf,
        threads: Threads,
    ) -> PyResult<()> {
        let input = rows.detached();
        threads.run(py, true, |pool| {
            let (mut output, mut report) = (Output::create(&path)?, Report::new(&self.model));
            let assess = |block: &Block| self.assess(block, threshold, pool);
            if let Input::Frame(frame) = input {
                let options = ReadOptions { recall_rows: true, ..ReadOptions::default() };
                let mut reader = frame.reader(&self.model.read_options(options))?;
                while let Some(batch) = reader.next_batch(pool)? {
                    report.add(None, batch, &assess(&batch.block())?, pool)?;
                }
            } else {
                input.for_model(&self.model, pool, |data| {
                    Ok(data.for_each_block(pool, &mut |block| {
                        Ok(report.add_block(block, &assess(block)?, pool)?)
                    })?)
                })?;
            }
            output.write_bytes(report.page().as_bytes())?;
            Ok(output.commit()?)
        })
    }

    /// The finding and its figures, in JSON. `limits` are the shares that warn and that fail.
    fn check(
        &self,
        py: Python,
        rows: Rows,
        limits: (f64, f64),
        missing: Option<&str>,
        threads: Threads,
    ) -> PyResult<String> {
        let (input, limits) = (rows.detached(), Limits { warn: limits.0, fail: limits.1 });
        let missing = missing.map(|rule| from_json(&json!(rule).to_string())).transpose()?;
        threads.run(py, true, |pool| {
            // What is worked out before the copy is kept for the next call.
            Check::new(&self.model, limits, pool)?;
            let mut model = self.model.clone();
            model.adjust(|settings| missing.into_iter().fold(settings, Settings::missing))?;
            let mut check =
                Check::new(&model, limits, pool)?.compare_gaps(missing != Some(Missing::Median));
            input.for_model(&model, pool, |data| {
                Ok(data
                    .for_each_block(pool, &mut |block| Ok(check.add(block, pool).map(drop)?))?)
            })?;
            Ok(json!([check.finding(), check.counts().summary()]).to_string())
        })
    }

    /// The score above which the first group flags a row: by the model's threshold, or that `percentile`.
    fn cutoff(&self, py: Python, percentile: Option<f64>, threads: Threads) -> PyResult<f64> {
        threads.run(py, false, |pool| {
            let own = self.model.cutoffs(pool)?[0].score;
            percentile.map_or(Ok(own), |at| {
                Ok(self.flagging(Threshold::Percentile(at))?.cutoffs(pool)?[0].score)
            })
        })
    }

    /// The cutoff that `isogrove detect` would use for training rows with these anomaly scores.
    fn training_cutoff(&self, scores: PyReadonlyArray1<f64>) -> PyResult<f64> {
        let cutoff = self.model.training_cutoff(scores.as_slice()?, &Pool::sequential());
        Ok(cutoff.map_err(exception)?.score)
    }

    /// The detector with its options, the schema and what was fitted, in JSON.
    fn describe(&self) -> String {
        let (detector, fitted) =
            (self.model.detector(), self.model.groups()[0].scorer().describe(0));
        json!([detector.name(), detector.options(), self.model.schema(), fitted.parameters])
            .to_string()
    }

    /// Of a plain forest, the mean path length of each category's training rows.
    fn expected_path_lengths(&self) -> Vec<(String, f64)> {
        let groups = self.model.groups().iter().filter_map(|group| {
            let length = group.scorer_as::<Forest>()?.expected_path_length();
            Some((String::from_utf8_lossy(group.name()).into(), length))
        });
        groups.collect()
    }

    /// The first group's trees from number `first` on, and what stands for a gap in each feature.
    fn trees<'py>(
        &self,
        py: Python<'py>,
        first: usize,
        threads: Threads,
    ) -> PyResult<(Vec<Nodes<'py>>, Scores<'py>)> {
        let group = &self.model.groups()[0];
        let gaps = threads.run(py, true, |pool| self.model.imputed_values(group, pool))?;
        let trees = group.scorer_as().map_or(Vec::new(), |forest| nodes(py, forest, first));
        Ok((trees, gaps.into_pyarray(py)))
    }

    fn export(
        &self,
        py: Python,
        path: PathBuf,
        table: Option<String>,
        keep: Vec<String>,
        threads: Threads,
    ) -> PyResult<()> {
        threads.run(py, true, |pool| {
            self.model.export_to(
                &Export::of_path(&path, table, keep)?,
                Output::create(&path)?,
                pool,
            )
        })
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
            let own = self.model.cutoffs(pool)?;
            match threshold.filter(|&given| own.iter().any(|own| own.score != given)) {
                Some(given) => self.flagging(Threshold::Raw(given))?.save(&path),
                None => self.model.save(&path),
            }
        })
    }
}

impl Engine {
    /// It skips no row, since scikit-learn scores them all.
    fn opened(model: Result<Model, Error>) -> PyResult<Self> {
        let mut model = model.map_err(exception)?;
        if model.missing() == Missing::Skip {
            model.adjust(|settings| settings.missing(Missing::Median)).map_err(exception)?;
        }
        Ok(Self { effort: effort(model.detector()), model })
    }

    fn flagging(&self, threshold: Threshold) -> Result<Model, Error> {
        let mut model = self.model.clone();
        model.adjust(|settings| settings.threshold(threshold)).map(|()| model)
    }

    /// Flags the rows above `threshold`, or else above the model's own.
    fn assess(&self, block: &Block, threshold: Option<f64>, pool: &Pool) -> Result<Scored, Error> {
        let mut scored = self.model.assess(block, None, pool)?;
        scored.cutoffs.iter_mut().for_each(|own| own.score = threshold.unwrap_or(own.score));
        Ok(scored)
    }

    fn each_block(
        &self,
        py: Python,
        rows: &Rows,
        threads: Threads,
        mut visit: impl FnMut(&Block, &Pool) -> Result<(), Error> + Send,
    ) -> PyResult<()> {
        let input = rows.detached();
        threads.run(py, is_long(64 * self.effort, input.size()), |pool| {
            input.for_model(&self.model, pool, |data| {
                Ok(data.for_each_block(pool, &mut |block| Ok(visit(block, pool)?))?)
            })
        })
    }
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn effort(detector: &dyn Detector) -> usize {
    let options = detector.options();
    let count = |option| options[option].as_u64().unwrap_or(1) as usize;
    count("trees").div_ceil(100).saturating_mul(count("sample").div_ceil(256))
}

fn is_long(effort: usize, values: usize) -> bool {
    values.max(1024).saturating_mul(effort) > BRIEF_VALUES
}

fn located(error: Error, path: &Path) -> Error {
    match error {
        Error::Io(cause) => {
            std::io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into()
        }
        other => other,
    }
}
