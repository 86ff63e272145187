//! Finds the tables among files and folders, and names them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use isogrove_data::printable;

/// The endings of the files in a folder that are taken for tables.
const ENDINGS: [&str; 15] = [
    "csv", "tsv", "txt", "dat", "gz", "zip", "npz", "npy", "parquet", "xlsx", "xlsm", "xls",
    "jsonl", "ndjson", "arff",
];

/// A file that should be a labelled table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableFile {
    /// Where it is.
    pub path: PathBuf,
    /// No two files share one.
    pub name: String,
    /// A folder may hold other tables too, such as earlier results.
    pub is_from_folder: bool,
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

fn tables_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let shown = printable(&folder.to_string_lossy()).into_owned();
    let listed = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed
        .map_err(|error| io::Error::new(error.kind(), format!("cannot list {shown}: {error}")))?;
    paths.retain(|path| path.is_file() && has_table_ending(path) && !stem(path).starts_with('.'));
    paths.sort();
    if paths.is_empty() {
        let endings = ENDINGS.join(", .");
        return Err(io::Error::other(format!("{shown} has no file that ends in .{endings}")));
    }
    Ok(paths)
}

/// Whether a folder is one table in parts, as Spark and its like name them.
fn holds_parts(folder: &Path) -> bool {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.file_name());
    let names = Vec::from_iter(names.filter_map(|name| name.into_string().ok()));
    let mut shown = names.iter().filter(|name| !name.starts_with(['_', '.'])).peekable();
    let is_part = |name: &String| {
        name.starts_with("part") && name.ends_with(".parquet")
            || name.contains('=') && folder.join(name).is_dir()
    };
    shown.peek().is_some() && shown.all(is_part)
}

/// Each file of `inputs` and of the folders among them, once.
pub fn find_tables(inputs: &[PathBuf]) -> io::Result<Vec<TableFile>> {
    let (mut sources, mut seen) = (Vec::new(), Vec::new());
    for input in inputs {
        let is_from_folder = input.is_dir() && !holds_parts(input);
        let paths = if is_from_folder { tables_in(input)? } else { vec![input.clone()] };
        for path in paths {
            let place = path.canonicalize().unwrap_or_else(|_| path.clone());
            if !seen.contains(&place) {
                seen.push(place);
                let name = stem(&path);
                sources.push(TableFile { path, name, is_from_folder });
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
