//! Reading tables for training, or for a saved model.

use anyhow::Result;
use isogrove_detect::{self as detect, Rows, Schema};
use isogrove_scheduler::Pool;
use isogrove_table::{Column, Features, Layout, Notice, ReadOptions, Reader, Table};

use crate::args::InputArgs;
use crate::console::Console;
use crate::show;

/// Opens a table, and tells the user what is made of its columns.
pub fn open(input: &InputArgs, options: &ReadOptions, console: &Console) -> Result<Reader> {
    let reader = Reader::open(&input.input, options)?;
    console.notice(show::columns(reader.layout()));
    Ok(reader)
}

/// Reads a whole table, and tells the user what was wrong with it.
pub fn read(
    input: &InputArgs,
    options: &ReadOptions,
    pool: &Pool,
    console: &Console,
) -> Result<Table> {
    let table = open(input, options, console)?.read_to_end(pool)?;
    note(&table.notices(), console);
    Ok(table)
}

/// Hands `work` each batch of `reader`, and tells the user what was wrong with them.
pub fn stream(
    mut reader: Reader,
    pool: &Pool,
    console: &Console,
    mut work: impl FnMut(&Table) -> Result<()>,
) -> Result<()> {
    note(&reader.layout().notices, console);
    let rows = reader.estimated_rows();
    while let Some(batch) = reader.next_batch(pool)? {
        work(batch)?;
        console.streamed(batch.first_row() + batch.rows() as u64, rows);
    }
    note(&reader.row_notices(), console);
    Ok(())
}

fn note(notices: &[Notice], console: &Console) {
    for notice in notices {
        console.notice(format_args!("note: {notice}"));
    }
}

/// Asks for a model's columns, except where the user names others to stand for them.
pub fn options_for(schema: &Schema, input: &InputArgs) -> ReadOptions {
    let mut options = input.read_options();
    if input.features.is_empty() {
        options.features = Features::Saved(schema.features.iter().map(table_column).collect());
    }
    options.saved_category = schema.category.as_ref().map(table_column);
    options
}

pub fn table_column(column: &detect::Column) -> Column {
    let detect::Column { position, name } = column.clone();
    Column { position, name }
}

pub fn schema(layout: &Layout) -> Schema {
    let saved = |column: &Column| {
        let Column { position, name } = column.clone();
        detect::Column { position, name }
    };
    Schema {
        features: layout.features.iter().map(saved).collect(),
        category: layout.category.as_ref().map(saved),
    }
}

/// Names the column that a detector knows only by its place.
pub fn located(error: anyhow::Error, layout: &Layout) -> anyhow::Error {
    let Some(detect::Error::Constant { feature, category }) = error.downcast_ref() else {
        return error;
    };
    let mut place = format!("column {} is constant", layout.features[*feature]);
    if !category.is_empty() {
        place += &format!(" in category {}", show::name(category));
    }
    error.context(place)
}

pub fn rows(table: &Table) -> Rows<'_> {
    Rows::with_unusable(table.matrix(), table.unusable())
}
