//! Several files that take their places together, or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::pending::{PendingFile, uninterrupted};
use crate::Error;

/// Holds back the files of the outputs that [join](super::Output::joining) it. Dropping it leaves
/// every earlier file.
#[derive(Clone, Debug, Default)]
pub struct Transaction(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    /// How many of the outputs are files. It guards no other memory.
    files: AtomicUsize,
    finished: Mutex<Vec<Finished>>,
}

/// A file that is whole, and lacks only its name.
#[derive(Debug)]
pub(super) struct Finished {
    pub file: PendingFile,
    /// As it was given, and with its links followed.
    pub path: PathBuf,
    pub target: PathBuf,
    pub is_durable: bool,
}

impl Transaction {
    /// Puts in place the files of the outputs that have been committed.
    pub fn commit(&self) -> Result<(), Error> {
        let mut files =
            std::mem::take(&mut *self.0.finished.lock().unwrap_or_else(PoisonError::into_inner));
        // The last never has to be undone, which matters most for a model.
        files.sort_by_key(|file| file.is_durable);
        uninterrupted(|| {
            let (mut placed, count) = (Vec::new(), files.len());
            for file in files {
                let earlier = (placed.len() + 1 < count).then(|| Earlier::keep(&file.target));
                if let Err(error) = file.put_in_place() {
                    placed.into_iter().flatten().for_each(Earlier::restore);
                    return Err(error);
                }
                placed.push(earlier);
            }
            Ok(())
        })
    }

    pub(super) fn expect_file(&self) {
        self.0.files.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn has_files(&self) -> bool {
        self.0.files.load(Ordering::Relaxed) > 0
    }

    pub(super) fn hold(&self, file: Finished) {
        self.0.finished.lock().unwrap_or_else(PoisonError::into_inner).push(file);
    }
}

impl Finished {
    pub fn put_in_place(self) -> Result<(), Error> {
        let Self { file, path, target, is_durable } = self;
        file.rename_to(&target).map_err(|cause| Error::Write { path, cause })?;
        if is_durable && cfg!(unix) {
            // The file has been replaced, so a failure now would invite a second, harmful run.
            let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}

/// What was at a path, under a second name.
struct Earlier {
    target: PathBuf,
    link: io::Result<tempfile::NamedTempFile<()>>,
}

impl Earlier {
    fn keep(target: &Path) -> Self {
        let link = (tempfile::Builder::new().prefix(".isogrove-").suffix(".tmp"))
            .make_in(folder_of(target), |link| fs::hard_link(target, link));
        Self { target: target.to_owned(), link }
    }

    /// As far as the file system allows: some have no hard links.
    fn restore(self) {
        match self.link {
            Ok(link) => _ = link.persist(&self.target),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                _ = fs::remove_file(&self.target)
            }
            Err(_) => {}
        }
    }
}

pub(super) fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}
