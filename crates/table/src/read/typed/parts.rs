//! A folder of Parquet parts as one table, as Spark, Dask and DuckDB write it.

use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use isogrove_scheduler::Pool;

use super::parquet::Parquet;
use super::value::{Native, Value};
use super::{Cells, Decoder};
use crate::ReadFault;
use crate::read::Halt;
use crate::read::region::Region;
use crate::text::{excerpt, lossy};

/// Also ends a circle of symbolic links.
const DEEPEST: usize = 16;

pub(crate) struct Parts {
    folder: PathBuf,
    /// The stored columns, and then those that folders such as `year=2024` stand for.
    names: Vec<String>,
    /// For each stored column, unless no part gives it a type.
    natives: Vec<Option<Native>>,
    parts: Vec<Part>,
    /// Only one part is open at a time, since there may be thousands.
    open: Option<(usize, Parquet)>,
}

struct Part {
    /// Within the folder.
    path: PathBuf,
    rows: Range<u64>,
    /// For each stored column, its position in this part.
    positions: Vec<usize>,
    keys: Vec<Vec<u8>>,
}

impl Parts {
    pub fn open(folder: &Path) -> Result<Self, ReadFault> {
        for (log, format) in [("_delta_log", "a Delta table"), (".hoodie", "a Hudi table")] {
            // These keep parts whose rows have been deleted.
            if folder.join(log).exists() {
                return Err(ReadFault::Foreign(format));
            }
        }
        let mut paths = Vec::new();
        list(folder, Path::new(""), &mut paths)?;
        if paths.is_empty() {
            return Err(ReadFault::Folder("it holds none".into()));
        }
        paths.sort_by_cached_key(|path| (counting_order(path), path.clone()));
        let (names, natives, parts) = Default::default();
        let mut all = Self { folder: folder.into(), names, natives, parts, open: None };
        paths.into_iter().try_for_each(|path| all.add(path))?;
        Ok(all)
    }

    fn add(&mut self, path: PathBuf) -> Result<(), ReadFault> {
        let file = self.open_part(&path)?;
        if file.rows() == 0 {
            return Ok(());
        }
        let mut names = file.names();
        let stored = names.len();
        let folders = path.parent().into_iter().flatten();
        let mut keys = Vec::new();
        for (key, value) in folders.filter_map(|folder| folder.to_str()?.split_once('=')) {
            let key = lossy(&unescaped(key));
            if !names.contains(&key) {
                names.push(key);
                keys.push(unescaped(if value == "__HIVE_DEFAULT_PARTITION__" {
                    ""
                } else {
                    value
                }));
            }
        }
        if self.parts.is_empty() {
            (self.names, self.natives) = (names.clone(), vec![None; stored]);
        }
        let places: HashMap<_, _> = names[..stored].iter().zip(0..).collect();
        let place = |(at, name)| {
            if names.get(at) == Some(name) { Some(at) } else { places.get(name).copied() }
        };
        let positions = self.names[..self.natives.len()].iter().enumerate().map(place);
        let positions = (positions.collect::<Option<Vec<_>>>())
            .filter(|found| found.len() == stored && names[stored..] == self.names[stored..])
            .ok_or_else(|| fault(&path, "it has other columns than the parts before it"))?;
        for (known, &at) in self.natives.iter_mut().zip(&positions) {
            *known = match (*known, file.native(at)) {
                _ if file.is_untyped(at) => *known,
                (Some(known), own) if known != own && known.is_number() && own.is_number() => {
                    Some(Native::Number)
                }
                (Some(known), own)
                    if std::mem::discriminant(&known) != std::mem::discriminant(&own) =>
                {
                    let cause = format!("{} has another type than before", excerpt(&names[at]));
                    return Err(fault(&path, cause));
                }
                (_, own) => Some(own),
            };
        }
        let rows = self.rows()..self.rows().saturating_add(file.rows());
        self.parts.push(Part { path, rows, positions, keys });
        Ok(())
    }

    fn open_part(&self, path: &Path) -> Result<Parquet, ReadFault> {
        let open = || Parquet::open(Region::whole(File::open(self.folder.join(path))?)?);
        open().map_err(|cause| fault(path, cause))
    }
}

impl Decoder for Parts {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn rows(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.rows.end)
    }

    fn native(&self, position: usize) -> Native {
        self.natives.get(position).map_or(Native::Text, |native| native.unwrap_or(Native::Number))
    }

    fn may_have_gaps(&self, _: usize) -> bool {
        true
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        let (stored, keys) =
            columns.split_at_mut(columns.partition_point(|it| it.position < self.natives.len()));
        let first = self.parts.partition_point(|part| part.rows.end <= rows.start);
        for (index, part) in self.parts.iter().enumerate().skip(first) {
            if part.rows.start >= rows.end {
                break;
            }
            let mut file = match self.open.take() {
                Some((open, file)) if open == index => file,
                _ => self.open_part(&part.path)?,
            };
            if file.rows() != part.rows.end - part.rows.start
                || file.names().len() != part.positions.len()
            {
                return Err(ReadFault::Changed.into());
            }
            let own = rows.start.saturating_sub(part.rows.start)
                ..rows.end.min(part.rows.end) - part.rows.start;
            let mut asked = Vec::from_iter(stored.iter().map(|cells| cells.position));
            asked.sort_by_key(|&position| part.positions[position]);
            stored.iter_mut().for_each(|cells| cells.position = part.positions[cells.position]);
            stored.sort_by_key(|cells| cells.position);
            let decoded = file.decode(own.clone(), stored, pool);
            stored.iter_mut().zip(asked).for_each(|(cells, position)| cells.position = position);
            stored.sort_by_key(|cells| cells.position);
            decoded.map_err(|halt| match halt {
                Halt::Fault(cause) => fault(&part.path, cause).into(),
                cancelled => cancelled,
            })?;
            for cells in &mut *keys {
                let key = &part.keys[cells.position - self.natives.len()];
                cells.extend(own.clone().map(|_| Value::Text(key)));
            }
            self.open = Some((index, file));
        }
        Ok(())
    }
}

/// Passes over markers such as `_SUCCESS`, hidden checksums and files without a byte.
fn list(root: &Path, within: &Path, paths: &mut Vec<PathBuf>) -> Result<(), ReadFault> {
    for entry in fs::read_dir(root.join(within))? {
        let name = entry?.file_name();
        let (path, name) = (within.join(&name), name.to_string_lossy());
        if name.starts_with('.') || name.starts_with('_') && !name.contains('=') {
            continue;
        }
        match root.join(&path).metadata().map_err(|cause| fault(&path, cause))? {
            kind if kind.is_dir() && path.iter().count() < DEEPEST => list(root, &path, paths)?,
            kind if !kind.is_file() => return Err(fault(&path, "it is not a file")),
            kind if kind.len() > 0 => paths.push(path),
            _ => {}
        }
    }
    Ok(())
}

/// Sorts `part-2` before `part-10`.
fn counting_order(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let runs = bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.into()))
        .collect()
}

/// Folder names write some bytes as `%2F`.
fn unescaped(name: &str) -> Vec<u8> {
    let mut pieces = name.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(&piece.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    bytes
}

fn fault(part: &Path, cause: impl std::fmt::Display) -> ReadFault {
    ReadFault::Folder(format!("{}: {cause}", part.display()))
}
