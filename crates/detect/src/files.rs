//! Table files as a detector's input.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use isogrove_data::{Block, BoxError, Dataset, InMemory, Schema, Visit, memory};
use isogrove_scheduler::Pool;
use isogrove_table::{Features, Layout, Notice, ReadOptions, Reader, Stamp, Table};

use crate::{Error, Model};

/// A file of no more values than this is read once and held.
const HELD_VALUES: u64 = 12 << 20;
/// A row's score and path length, its rank, and the room in which ranks are sorted.
const RESULT_BYTES: u64 = 36;
/// A short cell of text and its end.
const TEXT_BYTES: u64 = 16;

/// What a person may want to hear while [`Files`] are read. Each comes only in the first pass.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The first file has these columns.
    Opened(&'a Layout),
    /// Something about a file.
    Notice(&'a Path, &'a Notice),
    /// A file without rows was passed over.
    Skipped(&'a isogrove_table::Error),
    /// A file has given this many rows, of about so many. This comes in every pass.
    Progress(u64, Option<u64>),
}

/// One or more tables, and how to read them. The path `-` is standard input.
#[derive(Clone)]
pub struct Files<'a> {
    paths: Vec<PathBuf>,
    options: ReadOptions,
    /// The columns that those of the files stand for.
    schema: Option<Schema>,
    refuse_gaps: bool,
    skip_empty: bool,
    observer: Arc<dyn Fn(Event) + Send + Sync + 'a>,
}

impl<'a> Files<'a> {
    /// Reads nothing yet.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: ReadOptions) -> Self {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        Self {
            paths,
            options,
            schema: None,
            refuse_gaps: false,
            skip_empty: false,
            observer: Arc::new(|_| ()),
        }
    }

    /// Finds a model's columns: by name, or by position where either side has no header. Columns
    /// that the options list stand for the model's, in its order.
    #[must_use]
    pub fn for_model(self, model: &Model) -> Self {
        let options = model.read_options(self.options);
        Self { options, schema: Some(model.schema.clone()), ..self }
    }

    /// Does not look for a model's column of categories, as rows to [categorize](Model::categorize) need none.
    #[must_use]
    pub fn without_categories(mut self) -> Self {
        self.options.saved_category = None;
        self
    }

    setters! {
        /// Off by default. On, the first gap is an error that names its line and column.
        refuse_gaps(on: bool) => refuse_gaps = on;
        /// Off by default. On, [`stream`](Self::stream) passes over a file without rows.
        skip_empty(on: bool) => skip_empty = on;
        /// Is told of each [`Event`].
        observer(observer: impl Fn(Event) + Send + Sync + 'a) => observer = Arc::new(observer);
    }

    /// Reads the first file whole, if memory has room to rank its rows.
    pub fn read(&self, pool: &Pool) -> Result<Table, Error> {
        let reader = Reader::open(self.paths.first().ok_or(Error::NoRows)?, &self.options)?;
        (self.observer)(Event::Opened(reader.layout()));
        self.read_whole(reader, pool)
    }

    /// Hands `work` each batch of each file, once, in bounded memory.
    pub fn stream<E: From<Error>>(
        &self,
        pool: &Pool,
        mut work: impl FnMut(&Path, &Table) -> Result<(), E>,
    ) -> Result<(), E> {
        for (index, path) in self.paths.iter().enumerate() {
            let reader = match Reader::open(path, &self.options) {
                Err(error) if self.skip_empty && error.is_empty_table() => {
                    (self.observer)(Event::Skipped(&error));
                    continue;
                }
                reader => reader.map_err(Error::from)?,
            };
            if index == 0 {
                (self.observer)(Event::Opened(reader.layout()));
            }
            self.batches(path, reader, true, pool, |table| work(path, table))?;
        }
        Ok(())
    }

    /// The files as a dataset of any length, whose columns are those of the first. A pipe is copied
    /// to a temporary file, so that it can be read again.
    pub fn open(self, pool: &Pool) -> Result<FileDataset<'a>, Error> {
        let start = Instant::now();
        let copies = self.paths.iter().map(|path| copy_if_pipe(path).map_err(Error::TemporaryFile));
        let copies = copies.collect::<Result<Vec<_>, _>>()?;
        let stamp =
            |(path, copy): (&PathBuf, &Option<File>)| copy.is_none().then(|| Stamp::of(path));
        let stamps = self.paths.iter().zip(&copies).filter_map(stamp).collect();
        let first = self.paths.first().ok_or(Error::NoRows)?;
        let reader = reopen(first, copies[0].as_ref(), &self.options)?;
        (self.observer)(Event::Opened(reader.layout()));
        let found = reader.layout().schema();
        let is_small = |rows: u64| rows.saturating_mul(found.features.len() as u64) <= HELD_VALUES;
        let is_held = self.paths.len() == 1 && reader.estimated_rows().is_some_and(is_small);
        let held = is_held.then(|| self.read_whole(reader, pool)).transpose()?;
        let passes = Mutex::new((0, start.elapsed()));
        Ok(FileDataset { files: self, copies, stamps, found, held, passes })
    }

    fn read_whole(&self, reader: Reader, pool: &Pool) -> Result<Table, Error> {
        let most_rows = (memory::available() / row_bytes(reader.layout())).min(u32::MAX.into());
        let table = reader.read_at_most(most_rows, pool)?;
        self.check_gaps(&self.paths[0], &table)?;
        self.tell(&self.paths[0], &table.notices());
        Ok(table)
    }

    fn batches<E: From<Error>>(
        &self,
        path: &Path,
        mut reader: Reader,
        is_first_pass: bool,
        pool: &Pool,
        mut work: impl FnMut(&Table) -> Result<(), E>,
    ) -> Result<(), E> {
        let tell = |notices: &[Notice]| is_first_pass.then(|| self.tell(path, notices));
        tell(&reader.layout().notices);
        let rows = reader.estimated_rows();
        while let Some(batch) = reader.next_batch(pool).map_err(Error::from)? {
            self.check_gaps(path, batch)?;
            work(batch)?;
            (self.observer)(Event::Progress(batch.first_row() + batch.rows() as u64, rows));
        }
        tell(&reader.row_notices());
        Ok(())
    }

    fn check_gaps(&self, path: &Path, table: &Table) -> Result<(), Error> {
        let problem = table.problems().first.first().filter(|_| self.refuse_gaps);
        problem.map_or(Ok(()), |problem| Err(Error::Gap(path.to_owned(), problem.clone().into())))
    }

    fn tell(&self, path: &Path, notices: &[Notice]) {
        notices.iter().for_each(|notice| (self.observer)(Event::Notice(path, notice)));
    }
}

/// About the memory that ranking a table takes for each of its rows.
pub fn row_bytes(layout: &Layout) -> u64 {
    let texts = (layout.kept.len() + usize::from(layout.category.is_some())) as u64;
    let label = 2 * u64::from(layout.label.is_some());
    8 * layout.features.len() as u64 + RESULT_BYTES + TEXT_BYTES * texts + label
}

impl Model {
    /// `options`, changed to find this model's columns unless they list others to stand for them.
    pub fn read_options(&self, options: ReadOptions) -> ReadOptions {
        finding(&self.schema, options)
    }
}

fn finding(schema: &Schema, mut options: ReadOptions) -> ReadOptions {
    if !matches!(options.features, Features::Listed(_)) {
        options.features = Features::Saved(schema.features.clone());
    }
    options.saved_category.clone_from(&schema.category);
    options
}

/// [`Files`] that can be gone through more than once.
pub struct FileDataset<'a> {
    files: Files<'a>,
    /// For each file, its copy if it can be read only once.
    copies: Vec<Option<File>>,
    /// Of the other files, from before they were first read.
    stamps: Vec<Stamp>,
    /// The columns of the first file.
    found: Schema,
    held: Option<Table>,
    /// How many have begun, and the time that went to reading.
    passes: Mutex<(usize, Duration)>,
}

impl FileDataset<'_> {
    /// The wall time that has gone to reading so far.
    pub fn reading_time(&self) -> Duration {
        self.passes.lock().map_or(Duration::ZERO, |passes| passes.1)
    }

    fn pass(&self, pool: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
        // The lock also keeps two passes from sharing the position in a copy.
        let (passes, reading) = &mut *self.passes.lock().map_err(|_| Error::SourceChanged)?;
        let first = &self.files.options;
        let later = ReadOptions { features: Features::default(), category: None, ..first.clone() };
        let (later, mut since) = (finding(&self.found, later), Instant::now());
        *passes += 1;
        for (index, (path, copy)) in self.files.paths.iter().zip(&self.copies).enumerate() {
            let reader = reopen(path, copy.as_ref(), if index == 0 { first } else { &later })?;
            self.files.batches(path, reader, *passes == 1, pool, |table| {
                *reading += since.elapsed();
                visit(&table.block()).inspect(|()| since = Instant::now())
            })?;
        }
        Ok(())
    }
}

impl Dataset for FileDataset<'_> {
    fn schema(&self) -> Cow<'_, Schema> {
        Cow::Borrowed(self.files.schema.as_ref().unwrap_or(&self.found))
    }

    fn whole(&self) -> Option<Block<'_>> {
        self.held.as_ref().map(InMemory::block)
    }

    fn for_each_block(&self, pool: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
        if let Some(block) = self.whole() {
            return visit(&block);
        }
        let outcome = self.pass(pool, visit);
        // A change explains any other failure, too.
        self.stamps.iter().try_for_each(Stamp::check).map_err(Error::from)?;
        outcome
    }
}

/// The copy has no name, so it is gone however the program ends.
fn copy_if_pipe(path: &Path) -> io::Result<Option<File>> {
    let mut pipe: Box<dyn io::Read> = match path.metadata() {
        _ if path == Path::new("-") => Box::new(io::stdin().lock()),
        Ok(kind) if !kind.is_file() && !kind.is_dir() => Box::new(File::open(path)?),
        _ => return Ok(None),
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut copy)?;
    Ok(Some(copy))
}

fn reopen(path: &Path, copy: Option<&File>, options: &ReadOptions) -> Result<Reader, Error> {
    let Some(mut copy) = copy else {
        return Ok(Reader::open(path, options)?);
    };
    copy.rewind()?;
    Ok(Reader::from_file(copy.try_clone()?, path, options)?)
}
