//! Input files as rows that training can go through more than once.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use isogrove_detect::{Source, Visit};
use isogrove_scheduler::Pool;
use isogrove_table::{Layout, ReadOptions, Reader, Table};

use super::{Input, rows, same_columns};
use crate::console::Console;
use crate::outputs::{is_stream, shown};
use crate::selection::Selection;
use crate::show;
use crate::summary::timed;

/// A file of no more values than this is read once and held.
const HELD_VALUES: u64 = 12 << 20;

pub struct Passes<'a> {
    input: &'a Input<'a>,
    pool: &'a Pool,
    /// For the first pass; the others have nothing new to say.
    console: &'a Console,
    /// For each file, its copy if it can be read only once.
    copies: Vec<Option<File>>,
    held: Option<Table>,
    is_first: bool,
    /// Of the first file.
    pub layout: Layout,
    /// As if every file were as long as the first.
    pub estimated_rows: Option<u64>,
    pub seconds_reading: f64,
}

impl<'a> Passes<'a> {
    /// With `in_one_batch`, the input must be one file, and is held however large it is.
    pub fn open(
        input: &'a Input,
        in_one_batch: bool,
        pool: &'a Pool,
        console: &'a Console,
    ) -> Result<Self> {
        if in_one_batch {
            input.args.only_file()?;
        }
        let mut seconds_reading = 0.0;
        let (copies, layout, estimated_rows, held) =
            timed(&mut seconds_reading, || -> Result<_> {
                let files = &input.args.input;
                let copy = |path: &Path| {
                    copy_if_pipe(path)
                        .with_context(|| format!("cannot copy {} to a temporary file", shown(path)))
                };
                let copies: Vec<_> = files.iter().map(|path| copy(path)).collect::<Result<_>>()?;
                let reader = reopen(&files[0], copies[0].as_ref(), &input.options)?;
                let layout = reader.layout().clone();
                console.notice(show::columns(&layout));
                let rows =
                    reader.estimated_rows().map(|rows| rows.saturating_mul(files.len() as u64));
                let values = rows.map(|rows| rows.saturating_mul(layout.features.len() as u64));
                let is_small =
                    files.len() == 1 && values.is_some_and(|values| values <= HELD_VALUES);
                let held = (is_small || in_one_batch)
                    .then(|| input.read_whole(&files[0], reader, pool, console))
                    .transpose()?;
                Ok((copies, layout, rows, held))
            })?;
        Ok(Self {
            input,
            pool,
            console,
            copies,
            held,
            is_first: true,
            layout,
            estimated_rows,
            seconds_reading,
        })
    }

    pub fn each_batch(&mut self, mut work: impl FnMut(&Table) -> Result<()>) -> Result<()> {
        if let Some(table) = &self.held {
            return work(table);
        }
        let console = if std::mem::take(&mut self.is_first) {
            self.console
        } else {
            &self.console.without_notices()
        };
        let later_options = same_columns(&self.input.options, &self.layout);
        let mut working = 0.0;
        timed(&mut self.seconds_reading, || {
            let files = self.input.args.input.iter().zip(&self.copies).enumerate();
            files.into_iter().try_for_each(|(index, (path, copy))| {
                let reader = reopen(
                    path,
                    copy.as_ref(),
                    if index == 0 { &self.input.options } else { &later_options },
                )?;
                self.input.batches(path, reader, self.pool, console, |table| {
                    timed(&mut working, || work(table))
                })
            })
        })?;
        self.seconds_reading -= working;
        Ok(())
    }
}

impl Source for Passes<'_> {
    type Error = anyhow::Error;

    fn pass(&mut self, visit: &mut Visit) -> Result<()> {
        let pool = self.pool;
        self.each_batch(|table| {
            Ok(visit(&rows(table), Selection::all(table).categories(pool)?.as_ref())?)
        })
    }
}

/// The copy has no name, so it is gone however the program ends.
fn copy_if_pipe(path: &Path) -> io::Result<Option<File>> {
    let mut pipe: Box<dyn io::Read> = match path.metadata() {
        _ if is_stream(path) => Box::new(io::stdin().lock()),
        Ok(kind) if !kind.is_file() && !kind.is_dir() => Box::new(File::open(path)?),
        _ => return Ok(None),
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut copy)?;
    Ok(Some(copy))
}

fn reopen(path: &Path, copy: Option<&File>, options: &ReadOptions) -> Result<Reader> {
    let Some(mut copy) = copy else {
        return Ok(Reader::open(path, options)?);
    };
    copy.rewind()?;
    Ok(Reader::from_file(copy.try_clone()?, path, options)?)
}
