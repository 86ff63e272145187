//! Writes a model in a form that other programs can score with. `docs/export.md` describes both.

mod onnx;
mod sql;

use std::path::Path;

use isogrove_data::{Column, memory};
use isogrove_forest::{Forest, UNITS_PER_EXPECTED_PATH};
use isogrove_scheduler::Pool;
use isogrove_table::Output;

use crate::encoder::Encoding;
use crate::profile::ColumnProfile;
use crate::{Error, Model};

/// The most memory that a node of a tree takes while it is exported.
const NODE_BYTES: u64 = 100;

/// A form in which a model can leave isogrove.
///
/// ```
/// use isogrove_detect::{Export, IsolationForest, Pool};
///
/// let model = IsolationForest::new().fit(&[[1.0, 5.0], [2.0, 6.0], [9.0, 0.0]])?;
/// let form = Export::Sql { table: "orders".into(), keep: vec!["id".into()] };
/// assert!(model.export(&form, &Pool::sequential())?.starts_with(b"SELECT"));
/// # Ok::<(), isogrove_detect::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Export {
    /// A graph around the `TreeEnsemble` operator, in doubles.
    Onnx,
    /// One `SELECT`, for DuckDB, SQLite and PostgreSQL.
    Sql {
        /// What it selects from. A dot parts a schema from a table, unless the whole name is in
        /// double quotes.
        table: String,
        /// The columns that come before `AnomalyScore`. If there are none, those of the model do.
        keep: Vec<String>,
    },
}

impl Export {
    /// The form that the ending of `path` names. `table`, by default `data`, and `keep` are for SQL.
    pub fn of_path(path: &Path, table: Option<String>, keep: Vec<String>) -> Result<Self, Error> {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if ending == "sql" {
            return Ok(Self::Sql { table: table.unwrap_or_else(|| "data".into()), keep });
        }
        let rule = "a file that ends in .onnx or .sql";
        Error::check_setting(ending == "onnx", "output", rule, format_args!("{path:?}"))?;
        let given = table.map(|_| "table").or(keep.first().map(|_| "keep"));
        given.map_or(Ok(Self::Onnx), |name| Err(Error::UnknownOption(name.into(), "ONNX")))
    }
}

/// What one group does with a row.
struct Scoring<'a> {
    category: &'a [u8],
    columns: &'a [Encoding],
    profiles: &'a [ColumnProfile],
    forest: &'a Forest,
}

impl Scoring<'_> {
    /// The score is 2 to the power of the leaves' sum times this.
    fn exponent_per_unit(&self) -> f64 {
        -1.0 / (self.forest.trees().len() as f64 * f64::from(UNITS_PER_EXPECTED_PATH))
    }

    /// The names of the common levels behind `column`, in the order of its codes.
    fn levels(&self, column: &Encoding) -> Result<Vec<&str>, Error> {
        self.profiles[column.feature].levels.iter().map(|level| text(&level.name)).collect()
    }
}

impl Model {
    /// The content of a file that gives this model's scores, or else why there can be none. It
    /// holds no training rows.
    pub fn export(&self, form: &Export, pool: &Pool) -> Result<Vec<u8>, Error> {
        let mut groups = Vec::new();
        for group in &self.groups {
            let forest = group.scorer_as().ok_or(Error::NotExportable(self.detector().name()))?;
            let (profiles, encoder) = self.columns(group, pool)?;
            let columns = &encoder.columns;
            groups.push(Scoring { category: group.name(), columns, profiles, forest });
        }
        let trees = groups.iter().flat_map(|group| group.forest.trees());
        let nodes: usize = trees.map(|tree| tree.nodes().len()).sum();
        memory::ensure(NODE_BYTES * nodes as u64, format_args!("{nodes} nodes to export"))?;
        match form {
            Export::Onnx => onnx::write(&self.schema, self.missing(), &groups),
            Export::Sql { table, keep } => {
                Ok(sql::write(&self.schema, self.missing(), &groups, table, keep)?.into_bytes())
            }
        }
    }

    /// Writes that file, whole or not at all.
    pub fn export_to(&self, form: &Export, mut output: Output, pool: &Pool) -> Result<(), Error> {
        output.write_bytes(&self.export(form, pool)?)?;
        Ok(output.commit()?)
    }
}

/// A column without a name is called what the reader calls those of an array.
fn name_of(column: &Column) -> String {
    column.name.clone().unwrap_or_else(|| format!("f{}", column.position))
}

/// Neither form can hold any other bytes as text.
fn text(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
        let shown = isogrove_data::excerpt(&String::from_utf8_lossy(bytes)).to_string();
        Error::CannotExport(format!(
            "{shown} is not UTF-8 text; name the table's encoding, and fit it again"
        ))
    })
}
