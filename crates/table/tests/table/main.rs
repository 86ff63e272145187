//! The crate as a caller sees it.

mod columns;
mod formats;
mod forms;
mod frames;
mod generate;
mod kinds;
mod output;
mod rows;
mod typed;
mod write;

use std::io::Write;

use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{Error, ReadOptions, Table, read};
use tempfile::NamedTempFile;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table, Error> {
    read(file(bytes), options, &Pool::sequential())
}

fn table(bytes: impl AsRef<[u8]>) -> Table {
    read_with(bytes, &ReadOptions::default()).unwrap()
}

fn numeric(bytes: impl AsRef<[u8]>) -> Table {
    let features = isogrove_table::Features::Numeric;
    read_with(bytes, &ReadOptions { features, ..ReadOptions::default() }).unwrap()
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, options: &ReadOptions, words: &str) {
    let message = read_with(bytes, options).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn values(table: &Table) -> Vec<f64> {
    table.matrix().iter().copied().collect()
}

fn shown(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn pools() -> impl Iterator<Item = Pool> {
    let crowded = Pool::new(Mode::WorkStealing, 16);
    Mode::ALL.into_iter().map(|mode| Pool::new(mode, 3)).chain([crowded]).map(Result::unwrap)
}
