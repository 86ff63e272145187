//! The rows that a command writes: as CSV, as Parquet, as JSON Lines, or through a template.

mod lines;
mod results;

use std::path::Path;

use anyhow::Result;
use isogrove_scheduler::Pool;
use isogrove_table::{Output, ParquetWriter, ReadOptions, TableWriter};

use self::lines::RowTemplate;
pub use self::results::{Results, cell_text};
use crate::args::Switch;
use crate::failure::WrongCall;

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
    /// csv, parquet, jsonl, or a template for each row, with %s score, %z scaled score, %p PointID, %n row
    /// number, %d features, %e their scores, %m see below, %v input cells, %l label, %c own category,
    /// %C category that scored it, %x colour [default: by the ending of --output, or else csv]
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    format: Option<String>,
    /// What %m writes for each feature, with %i number, %f name, %d value, %e score
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true, requires = "format")]
    dimension_format: Option<String>,
}

pub enum Format {
    Csv,
    Parquet,
    JsonLines,
    Template(RowTemplate),
    /// The empty template.
    Nothing,
}

impl FormatArgs {
    pub fn resolve(&self, output: &Path) -> Result<Format> {
        let is_json =
            output.extension().is_some_and(|ending| ending == "jsonl" || ending == "ndjson");
        Ok(match self.format.as_deref() {
            Some("jsonl" | "ndjson") => Format::JsonLines,
            None if is_json => Format::JsonLines,
            Some("parquet") => Format::Parquet,
            None if is_parquet(output) => Format::Parquet,
            Some("csv") | None => Format::Csv,
            Some("") => Format::Nothing,
            Some(row) => {
                Format::Template(RowTemplate::parse(row, self.dimension_format.as_deref())?)
            }
        })
    }
}

pub fn is_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("parquet"))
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
        options
    }

    fn explains(&self) -> bool {
        matches!(self, Self::Template(template) if template.explains())
    }

    pub fn refuse_explanation(&self) -> Result<(), WrongCall> {
        if self.explains() {
            Err(WrongCall("%e needs a command that has --explain".into()))
        } else {
            Ok(())
        }
    }
}

/// Writes results, in one call or batch after batch.
pub struct SheetWriter {
    format: Format,
    sink: Option<Sink>,
}

enum Sink {
    Plain(Output),
    /// Once its header is written.
    Csv(TableWriter),
    Parquet(Box<ParquetWriter>),
}

impl SheetWriter {
    pub fn new(format: Format, output: Output) -> Self {
        let sink = Some(Sink::Plain(output));
        Self { format, sink }
    }

    pub fn write(&mut self, results: &Results, pool: &Pool) -> Result<()> {
        let (names, fields): (Vec<_>, Vec<_>) = results.columns().into_iter().unzip();
        self.sink = match (self.sink.take(), &self.format) {
            (Some(Sink::Plain(output)), Format::Csv) => {
                Some(Sink::Csv(TableWriter::new(output, &names)?))
            }
            (Some(Sink::Plain(output)), Format::Parquet) if output.is_terminal() => {
                return Err(WrongCall("Parquet is not for a terminal; give --output".into()).into());
            }
            (Some(Sink::Plain(output)), Format::Parquet) => {
                Some(Sink::Parquet(ParquetWriter::new(output, &names, &fields)?.into()))
            }
            (sink, _) => sink,
        };
        let shown = results.shown();
        match (&mut self.sink, &self.format) {
            (Some(Sink::Csv(writer)), _) => match shown.rows {
                Some(order) => writer.write_in_order(order, &fields, pool)?,
                None => writer.write(shown.len(), &fields, pool)?,
            },
            (Some(Sink::Parquet(writer)), _) => {
                writer.write(shown.len(), |place| shown.row(place), &fields, pool)?
            }
            (Some(Sink::Plain(output)), Format::JsonLines) => {
                lines::write_json(&names, &fields, shown, output, pool)?
            }
            (Some(Sink::Plain(output)), Format::Template(template)) => {
                template.write(results, output, pool)?
            }
            _ => {}
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        match self.sink {
            Some(Sink::Plain(output)) => output.commit()?,
            Some(Sink::Csv(writer)) => writer.commit()?,
            Some(Sink::Parquet(writer)) => writer.commit()?,
            None => {}
        }
        Ok(())
    }
}
