//! The rows that a command writes: as a table in some format, or through a template.

use std::path::{Path, PathBuf};

use anyhow::Result;
use isogrove_detect::{Files, Model, ScoreTable};
use isogrove_scheduler::Pool;
use isogrove_table::{self as table, Output, ReadOptions, TableWriter};

use crate::args::{InputArgs, Switch};
use crate::failure::UsageError;
use crate::outputs::is_stream;
use crate::row_template::RowTemplate;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub struct ExtraArgs {
    /// Add a score for each feature, and name the leading one
    #[arg(long, switch_from(false))]
    pub explain: bool,
    /// Write only the rows above the threshold
    #[arg(long, switch_from(false))]
    pub only_anomalies: bool,
}

impl ExtraArgs {
    pub fn wants_explanation(&self, format: &Format) -> bool {
        self.explain || format.explains()
    }
}

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub struct FormatArgs {
    /// csv, tsv, xlsx, json, jsonl, parquet, or a template for each row, with %s score, %z scaled score, %p PointID, %n row
    /// number, %d features, %e their scores, %m see below, %v input cells, %l label, %c own category,
    /// %C category that scored it, %x colour [default: by the ending of --output, or else csv]
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    format: Option<String>,
    /// What %m writes for each feature, with %i number, %f name, %d value, %e score
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true, requires = "format")]
    dimension_format: Option<String>,
}

pub enum Format {
    Table(table::Format),
    Template(RowTemplate),
    /// The empty template.
    Nothing,
}

impl FormatArgs {
    pub fn resolve(&self, output: &Path) -> Result<Format> {
        Ok(match self.format.as_deref() {
            None => Format::Table(table::Format::of_path(output)?),
            Some("") => Format::Nothing,
            Some(name) => match table::Format::named(name) {
                Some(format) => Format::Table(format),
                None => {
                    Format::Template(RowTemplate::parse(name, self.dimension_format.as_deref())?)
                }
            },
        })
    }
}

impl Format {
    /// Leaves standard output to the summary when no row is written.
    pub fn destination<'a>(&self, output: &'a Path) -> &'a Path {
        match self {
            Self::Nothing => Path::new(if cfg!(windows) { "NUL" } else { "/dev/null" }),
            _ => output,
        }
    }

    /// Has the reader keep what this format shows.
    pub fn reading(&self, mut options: ReadOptions) -> ReadOptions {
        options.keep_all = options.keep.is_empty()
            && matches!(self, Self::Template(template) if template.shows_cells());
        options.recall_rows |= self.is_workbook();
        options
    }

    /// Whether the rows need reasons, though no explanation was asked for.
    pub fn wants_reasons(&self, model: &Model) -> bool {
        model.gives_reasons() || self.is_workbook() && model.can_give_reasons()
    }

    pub fn is_workbook(&self) -> bool {
        matches!(self, Self::Table(table::Format::Xlsx))
    }

    /// Counts the rows of files that are bound for a workbook. That takes a hundredth of the time
    /// that it would take to fill one and then find it too small.
    pub fn check_room(&self, input: &InputArgs, model: &Model, pool: &Pool) -> Result<()> {
        let is_file = |path: &&PathBuf| path.is_file() && !is_stream(path);
        let paths = input.input.iter().filter(|path| self.is_workbook() && is_file(path));
        let mut files = Files::new(paths, input.read_options()).for_model(model);
        if input.category.is_none() {
            files = files.without_categories();
        }
        let mut rows = 0;
        files.stream(pool, |_, batch| {
            rows += batch.rows() as u64;
            Ok(table::Format::Xlsx.check_rows(rows)?)
        })
    }

    fn explains(&self) -> bool {
        matches!(self, Self::Template(template) if template.explains())
    }

    pub fn refuse_explanation(&self) -> Result<(), UsageError> {
        if self.explains() {
            Err(UsageError("%e needs a command that has --explain".into()))
        } else {
            Ok(())
        }
    }
}

/// Writes results, in one call or batch after batch.
pub enum ResultWriter {
    Table(TableWriter),
    Template(RowTemplate, Output),
    Nothing,
    BinaryOnTerminal(&'static str),
}

impl ResultWriter {
    pub fn new(format: Format, output: Output) -> Self {
        match format {
            Format::Table(table::Format::Parquet) if output.is_terminal() => {
                Self::BinaryOnTerminal("Parquet")
            }
            Format::Table(table::Format::Xlsx) if output.is_terminal() => {
                Self::BinaryOnTerminal("a workbook")
            }
            Format::Table(format) => Self::Table(TableWriter::new(output, format)),
            Format::Template(template) => Self::Template(template, output),
            Format::Nothing => Self::Nothing,
        }
    }

    pub fn write(&mut self, results: &ScoreTable, pool: &Pool) -> Result<()> {
        match self {
            Self::Table(writer) => Ok(results.write(writer, pool)?),
            Self::Template(template, output) => template.write(results, output, pool),
            Self::Nothing => Ok(()),
            Self::BinaryOnTerminal(what) => {
                Err(UsageError(format!("{what} is not for a terminal; give --output")).into())
            }
        }
    }

    pub fn commit(self) -> Result<()> {
        match self {
            Self::Table(writer) => Ok(writer.commit()?),
            Self::Template(_, output) => Ok(output.commit()?),
            _ => Ok(()),
        }
    }
}
