//! Unfinished files, listed so that a run that is interrupted can remove them.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

static PENDING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file that is removed when dropped, unless it has been put in place.
#[derive(Debug)]
pub(super) struct PendingFile {
    file: NamedTempFile,
    _entry: Entry,
}

#[derive(Debug)]
struct Entry(PathBuf);

impl PendingFile {
    pub fn create_in(folder: &Path, options: &OpenOptions) -> io::Result<Self> {
        let mut pending = pending();
        let file = (tempfile::Builder::new().prefix(".isogrove-").suffix(".tmp"))
            .make_in(folder, |path| options.open(path))?;
        pending.push(file.path().to_owned());
        let _entry = Entry(file.path().to_owned());
        Ok(Self { file, _entry })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn rename_to(self, target: &Path) -> io::Result<()> {
        let renamed = self.file.persist(target);
        renamed.map(drop).map_err(|failure| failure.error)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        pending().retain(|path| *path != self.0);
    }
}

/// Removes the file of every [`Output`](super::Output) that is not yet committed, and calls `exit`.
/// Until that returns, no output is begun, and a commit does not return.
pub fn abandon_outputs<T>(exit: impl FnOnce() -> T) -> T {
    let pending = pending();
    pending.iter().for_each(|path| _ = fs::remove_file(path));
    exit()
}

fn pending() -> MutexGuard<'static, Vec<PathBuf>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}
