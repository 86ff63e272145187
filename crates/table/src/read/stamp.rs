//! Notices an input that changes between two readings.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Error, ReadFault};

/// The size, times and identity of a file, or of all in a folder, at one moment.
#[derive(Debug)]
pub struct Stamp {
    path: PathBuf,
    files: Vec<(PathBuf, State)>,
}

type State = Option<(u64, Option<SystemTime>, (u64, i64, i64))>;

impl Stamp {
    /// A file that is missing is stamped as such.
    pub fn of(path: &Path) -> Self {
        let (mut files, mut unseen) = (Vec::new(), vec![path.to_owned()]);
        while let Some(next) = unseen.pop() {
            // Links to folders are not followed, since they may form a circle.
            if next.is_dir() && (next == path || !next.is_symlink()) {
                let entries = fs::read_dir(&next).into_iter().flatten().flatten();
                let shown =
                    entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
                unseen.extend(shown.map(|entry| entry.path()));
            } else {
                let state =
                    next.metadata().ok().map(|it| (it.len(), it.modified().ok(), identity(&it)));
                files.push((next, state));
            }
        }
        files.sort();
        Self { path: path.to_owned(), files }
    }

    /// Fails if the input has been cut, extended, rewritten or replaced since.
    pub fn check(&self) -> Result<(), Error> {
        let is_same = Self::of(&self.path).files == self.files;
        is_same.then_some(()).ok_or_else(|| ReadFault::Changed.at(&self.path))
    }
}

/// Unlike the time of modification, these cannot be copied from another file.
#[cfg(unix)]
fn identity(file: &Metadata) -> (u64, i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ino(), file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> (u64, i64, i64) {
    (0, 0, 0)
}
