//! Unfinished files, listed so that a run that is interrupted can remove them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

static PENDING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Held while several files are put in place. It is taken before `PENDING`.
static PLACING: Mutex<()> = Mutex::new(());

/// Writes of whole, aligned blocks let the page cache use large pages. The one writer of a parallel
/// job then takes a third less time.
const BLOCK: usize = 64 << 10;

/// A file that is removed when dropped, unless it has been put in place.
#[derive(Debug)]
pub(super) struct PendingFile {
    file: NamedTempFile,
    /// The start of the next block.
    tail: Vec<u8>,
    written: u64,
    /// How far disk space has been reserved, unless none is to be.
    reserved: Option<u64>,
    _entry: Entry,
}

#[derive(Debug)]
struct Entry(PathBuf);

impl PendingFile {
    /// No space is reserved for one that `replaces` a file: ext4 would then not write it out before
    /// the rename, and a power cut could lose both.
    pub fn create_in(folder: &Path, options: &OpenOptions, replaces: bool) -> io::Result<Self> {
        let mut pending = pending();
        let file = (tempfile::Builder::new().prefix(".isogrove-").suffix(".tmp"))
            .make_in(folder, |path| options.open(path))?;
        pending.push(file.path().to_owned());
        let _entry = Entry(file.path().to_owned());
        Ok(Self { file, tail: Vec::new(), written: 0, reserved: (!replaces).then_some(0), _entry })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Of a long write, what lies beyond the last whole block waits for the next.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.written + (self.tail.len() + bytes.len()) as u64;
        let kept = if bytes.len() > BLOCK { (end % BLOCK as u64) as usize } else { 0 };
        let (now, later) = bytes.split_at(bytes.len() - kept);
        if !now.is_empty() {
            self.written = end - kept as u64;
            self.reserve();
            let mut parts = &mut [IoSlice::new(&self.tail), IoSlice::new(now)][..];
            while !parts.is_empty() {
                match self.file().write_vectored(parts) {
                    Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                    Ok(count) => IoSlice::advance_slices(&mut parts, count),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            self.tail.clear();
        }
        self.tail.extend_from_slice(later);
        Ok(())
    }

    /// Spares ext4 its bookkeeping for each page, which is another third of a write's time.
    fn reserve(&mut self) {
        #[cfg(target_os = "linux")]
        const AHEAD: u64 = 8 << 20;
        #[cfg(target_os = "linux")]
        if self.written > AHEAD / 8 && self.reserved.is_some_and(|end| end < self.written) {
            use rustix::fs::{FallocateFlags, fallocate, fstatfs};
            let is_ext4 = fstatfs(self.file()).is_ok_and(|system| system.f_type == 0xef53);
            if is_ext4 {
                // A disk that is nearly full refuses this, and may still take the writes.
                let _ = fallocate(self.file(), FallocateFlags::KEEP_SIZE, self.written, AHEAD);
            }
            self.reserved = is_ext4.then_some(self.written + AHEAD);
        }
    }

    /// Writes what is left, and gives back the space that was reserved beyond it.
    pub fn finish(&mut self) -> io::Result<()> {
        self.file().write_all(&self.tail)?;
        match self.reserved {
            Some(1..) => self.file().set_len(self.written + self.tail.len() as u64),
            _ => Ok(()),
        }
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
    uninterrupted(|| {
        let pending = pending();
        pending.iter().for_each(|path| _ = fs::remove_file(path));
        exit()
    })
}

/// Keeps [`abandon_outputs`] waiting.
pub(super) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _placing = PLACING.lock().unwrap_or_else(PoisonError::into_inner);
    work()
}

fn pending() -> MutexGuard<'static, Vec<PathBuf>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}
