//! Finds the labelled tables, names them and reads them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use isogrove_scheduler::Pool;
use isogrove_table::{Error, ReadFault, ReadOptions, Reader, Table};

use crate::console::Console;
use crate::outputs::shown;
use crate::show;

/// The endings of the files in a folder that are taken for tables.
const ENDINGS: [&str; 8] = ["csv", "tsv", "txt", "dat", "gz", "npz", "npy", "parquet"];

pub struct Source {
    pub path: PathBuf,
    /// No two sources share one.
    pub name: String,
    /// A folder may hold other tables too, such as earlier results.
    is_from_folder: bool,
}

/// A table with both anomalies and normal rows.
pub struct Labelled {
    pub table: Table,
    pub labels: Vec<bool>,
    /// These count only the rows that can be scored.
    pub rows: usize,
    pub anomalies: usize,
}

fn has_table_ending(path: &Path) -> bool {
    let is_known =
        |ending: &std::ffi::OsStr| ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it));
    path.extension().is_some_and(is_known)
}

/// The file's name without endings such as `.csv.gz`.
fn stem(path: &Path) -> String {
    let mut name = Path::new(path.file_name().unwrap_or_default());
    while has_table_ending(name) {
        name = Path::new(name.file_stem().unwrap_or_default());
    }
    name.to_string_lossy().into_owned()
}

fn tables_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
    let listed: std::io::Result<Vec<PathBuf>> = list();
    let mut paths = listed.with_context(|| format!("cannot list {}", shown(folder)))?;
    paths.retain(|path| path.is_file() && has_table_ending(path) && !stem(path).starts_with('.'));
    paths.sort();
    let endings = ENDINGS.join(", .");
    ensure!(!paths.is_empty(), "{} has no file that ends in .{endings}", shown(folder));
    Ok(paths)
}

/// Each file of `inputs` and of the folders among them, once.
pub fn find(inputs: &[PathBuf]) -> Result<Vec<Source>> {
    let (mut sources, mut seen) = (Vec::new(), Vec::new());
    for input in inputs {
        let is_from_folder = input.is_dir();
        let paths = if is_from_folder { tables_in(input)? } else { vec![input.clone()] };
        for path in paths {
            let place = path.canonicalize().unwrap_or_else(|_| path.clone());
            if !seen.contains(&place) {
                seen.push(place);
                let name = stem(&path);
                sources.push(Source { path, name, is_from_folder });
            }
        }
    }
    let stems = Vec::from_iter(sources.iter().map(|source| source.name.clone()));
    for source in &mut sources {
        if stems.iter().filter(|&stem| *stem == source.name).count() > 1 {
            source.name = source.path.to_string_lossy().into_owned();
        }
    }
    Ok(sources)
}

impl Source {
    /// `None`, with a notice, for a file that was found in a folder and has no column of labels.
    pub fn read(
        &self,
        options: &ReadOptions,
        pool: &Pool,
        console: &Console,
    ) -> Result<Option<Labelled>> {
        let file = shown(&self.path);
        let reader = match Reader::open(&self.path, options) {
            Err(Error::Read {
                fault: ReadFault::UnknownColumn { option: "label", .. }, ..
            }) if self.is_from_folder => {
                console
                    .notice(format_args!("{file}: passed over, since it has no column of labels"));
                return Ok(None);
            }
            opened => opened?,
        };
        let columns = show::columns(reader.layout()).replace('\n', ". ");
        console.notice(format_args!("{file}: {columns}"));
        let table = reader.read_to_end(pool)?;
        for notice in table.notices() {
            console.notice(format_args!("note: {file}: {}", crate::advice::note(&notice)));
        }

        let Some(mut labels) = table.anomalies(pool).with_context(|| file.clone())? else {
            bail!("evaluate needs a column of labels; name it with --label");
        };
        table.unusable().iter().for_each(|&row| labels[row] = false);
        let rows = table.rows() - table.unusable().len();
        let anomalies = labels.iter().filter(|&&label| label).count();
        ensure!(
            (1..rows).contains(&anomalies),
            "{file}: {anomalies} of the {rows} usable rows are labelled as anomalies, but both \
             kinds are needed; check --label and --anomaly-label"
        );
        Ok(Some(Labelled { table, labels, rows, anomalies }))
    }
}
