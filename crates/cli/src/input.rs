//! Reading tables for training, or for a saved model.

mod passes;

use std::path::Path;

use anyhow::{Result, bail};
use isogrove_detect::{self as detect, Model, Rows, Schema};
use isogrove_scheduler::Pool;
use isogrove_table::{Column, Features, Layout, Notice, ReadOptions, Reader, Table};

pub use self::passes::Passes;
use crate::args::{InputArgs, Missing};
use crate::console::Console;
use crate::outputs::shown;
use crate::{memory, show};

/// The input files, and how to read them. The user is told what is made of them.
pub struct Input<'a> {
    args: &'a InputArgs,
    pub options: ReadOptions,
    /// Whether streaming passes over a file without rows, which is otherwise an error.
    pub skips_empty: bool,
    fills_missing: bool,
}

impl<'a> Input<'a> {
    pub fn new(args: &'a InputArgs) -> Self {
        Self {
            args,
            options: args.read_options(),
            skips_empty: false,
            fills_missing: args.missing == Some(Missing::Median),
        }
    }

    /// Asks for a model's columns, except where the user names others to stand for them.
    pub fn for_model(args: &'a InputArgs, model: &Model) -> Self {
        let (mut options, schema) = (args.read_options(), model.schema());
        if args.features.is_empty() {
            options.features = Features::Saved(schema.features.iter().map(table_column).collect());
        }
        options.saved_category = schema.category.as_ref().map(table_column);
        Self {
            args,
            options,
            skips_empty: false,
            fills_missing: model.judge().settings().fill_missing,
        }
    }

    /// Reads the only file, whole.
    pub fn read(&self, pool: &Pool, console: &Console) -> Result<Table> {
        let path = self.args.only_file()?;
        let reader = Reader::open(path, &self.options)?;
        console.notice(show::columns(reader.layout()));
        self.read_whole(path, reader, pool, console)
    }

    /// Hands `work` each batch of each file.
    pub fn stream(
        &self,
        pool: &Pool,
        console: &Console,
        mut work: impl FnMut(&Path, &Table) -> Result<()>,
    ) -> Result<()> {
        for (index, path) in self.args.input.iter().enumerate() {
            let reader = match Reader::open(path, &self.options) {
                Err(error) if self.skips_empty && error.is_empty_table() => {
                    console.notice(format_args!("note: {error}"));
                    continue;
                }
                reader => reader?,
            };
            if index == 0 {
                console.notice(show::columns(reader.layout()));
            }
            self.batches(path, reader, pool, console, |table| work(path, table))?;
        }
        Ok(())
    }

    pub fn has_several_files(&self) -> bool {
        self.args.input.len() > 1
    }

    fn read_whole(
        &self,
        path: &Path,
        reader: Reader,
        pool: &Pool,
        console: &Console,
    ) -> Result<Table> {
        let most_rows = memory::most_rows(memory::row_bytes(reader.layout(), false));
        let table = reader.read_at_most(most_rows, pool)?;
        self.check_missing(path, &table)?;
        self.note(path, &table.notices(), console);
        Ok(table)
    }

    fn batches(
        &self,
        path: &Path,
        mut reader: Reader,
        pool: &Pool,
        console: &Console,
        mut work: impl FnMut(&Table) -> Result<()>,
    ) -> Result<()> {
        self.note(path, &reader.layout().notices, console);
        let rows = reader.estimated_rows();
        while let Some(batch) = reader.next_batch(pool)? {
            self.check_missing(path, batch)?;
            work(batch).map_err(|error| located(error, batch.layout()))?;
            console.streamed(batch.first_row() + batch.rows() as u64, rows);
        }
        self.note(path, &reader.row_notices(), console);
        Ok(())
    }

    fn check_missing(&self, path: &Path, table: &Table) -> Result<()> {
        if let (Some(Missing::Error), Some(problem)) =
            (self.args.missing, table.problems().first.first())
        {
            bail!(
                "{}: {problem}; mend it, or give --missing skip or --missing median",
                shown(path)
            );
        }
        Ok(())
    }

    fn note(&self, path: &Path, notices: &[Notice], console: &Console) {
        let file = if self.has_several_files() { shown(path) + ": " } else { String::new() };
        for notice in notices {
            match notice {
                Notice::UnusableRows { unusable, rows, .. } if self.fills_missing => {
                    console.notice(format_args!("note: {file}{unusable} of {rows} rows have gaps, filled with the training medians"));
                }
                _ => console.notice(format_args!("note: {file}{}", crate::advice::note(notice))),
            }
        }
    }
}

/// `options`, changed to find in another file the features and the category of `layout`.
fn same_columns(options: &ReadOptions, layout: &Layout) -> ReadOptions {
    ReadOptions {
        features: Features::Saved(layout.features.clone()),
        category: None,
        saved_category: layout.category.clone(),
        ..options.clone()
    }
}

pub fn table_column(column: &detect::Column) -> Column {
    let detect::Column { position, name } = column.clone();
    Column::new(position, name)
}

pub fn schema(layout: &Layout) -> Schema {
    let saved = |column: &Column| {
        let Column { position, name, .. } = column.clone();
        detect::Column { position, name }
    };
    Schema {
        features: layout.features.iter().map(saved).collect(),
        category: layout.category.as_ref().map(saved),
    }
}

/// Names the column that a detector knows only by its place.
pub fn located(error: anyhow::Error, layout: &Layout) -> anyhow::Error {
    if let Some(&detect::Error::NotACount { feature, .. }) = error.downcast_ref() {
        return error.context(layout.features[feature].described());
    }
    let Some(detect::Error::Constant { feature, category }) = error.downcast_ref() else {
        return error;
    };
    let mut place = format!("{} is constant", layout.features[*feature].described());
    if !category.is_empty() {
        place += &format!(" in category {}", show::name(category));
    }
    error.context(place)
}

pub fn rows(table: &Table) -> Rows<'_> {
    Rows::with_unusable(table.matrix(), table.unusable())
}
