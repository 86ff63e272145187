//! A destination that is replaced whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::pending::PendingFile;
use super::transaction::{Finished, Transaction, folder_of};
use crate::error::is_standard_stream;
use crate::{Error, printable};

/// Where a table or a model goes.
///
/// A file is written beside its destination and takes its place on [`commit`](Self::commit);
/// dropping the output leaves the earlier file. `-`, devices and pipes are written directly.
/// Small writes are not buffered.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    sink: Sink,
    transaction: Option<Transaction>,
}

#[derive(Debug)]
enum Sink {
    Stdout,
    Direct(File),
    Replace(Replacement),
}

#[derive(Debug)]
struct Replacement {
    target: PathBuf,
    earlier_permissions: Option<Permissions>,
    /// Made at the first write, so that a kill during the long work leaves nothing behind.
    pending: Option<PendingFile>,
}

impl Output {
    /// Checks that `path` can be written, and changes nothing there yet.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        match Sink::open(&path) {
            Ok(sink) => Ok(Self { path, sink, transaction: None }),
            Err(cause) => Err(Error::Write { path, cause }),
        }
    }

    /// Like [`create`](Self::create), but refuses a file that is one of `inputs` under any name.
    pub fn create_apart_from(
        path: impl AsRef<Path>,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self, Error> {
        let path = path.as_ref();
        if let Some(output) = regular_file(path, Handle::stdout) {
            for input in inputs {
                if regular_file(input.as_ref(), Handle::stdin).as_ref() == Some(&output) {
                    let input = input.as_ref().to_owned();
                    return Err(Error::OutputIsInput { output: path.to_owned(), input });
                }
            }
        }
        Self::create(path)
    }

    /// Lets only its owner read the file. Call this before writing.
    pub fn keep_private(&mut self) {
        #[cfg(unix)]
        if let Sink::Replace(replacement) = &mut self.sink {
            replacement.earlier_permissions =
                Some(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        }
    }

    /// Makes [`commit`](Self::commit) leave the last step to `transaction`. If that has files, they
    /// are still wanted when the reader of this pipe has gone, so writing to it is then no error.
    #[must_use]
    pub fn joining(self, transaction: &Transaction) -> Self {
        if matches!(self.sink, Sink::Replace(_)) {
            transaction.expect_file();
        }
        Self { transaction: Some(transaction.clone()), ..self }
    }

    /// Whether this is standard output.
    pub fn is_stdout(&self) -> bool {
        matches!(self.sink, Sink::Stdout)
    }

    /// Whether a person is watching this output.
    pub fn is_terminal(&self) -> bool {
        match &self.sink {
            Sink::Stdout => io::stdout().is_terminal(),
            Sink::Direct(file) => file.is_terminal(),
            Sink::Replace(_) => false,
        }
    }

    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes all of `bytes`, with an error that names the path. A terminal gets control characters
    /// other than tabs and line feeds as escapes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let written = if self.is_terminal() {
            self.write_all(harmless(bytes).as_bytes())
        } else {
            self.write_all(bytes)
        };
        written.map_err(|cause| Error::Write { path: self.path.clone(), cause })
    }

    /// Puts what was written in place.
    pub fn commit(self) -> Result<(), Error> {
        self.close(false)
    }

    /// Like [`commit`](Self::commit), and waits until the file would survive a power cut.
    pub fn commit_durably(self) -> Result<(), Error> {
        self.close(true)
    }

    fn close(mut self, is_durable: bool) -> Result<(), Error> {
        let flushed = self.flush();
        let Self { path, sink, transaction } = self;
        let failed = |cause| Error::Write { path: path.clone(), cause };
        flushed.map_err(failed)?;
        let Sink::Replace(mut replacement) = sink else { return Ok(()) };
        let file = replacement.finish(is_durable).map_err(failed)?;
        let finished = Finished { file, path, target: replacement.target, is_durable };
        match transaction {
            Some(transaction) => transaction.hold(finished),
            None => finished.put_in_place()?,
        }
        Ok(())
    }

    fn unless_reader_left<T>(&self, written: io::Result<T>, otherwise: T) -> io::Result<T> {
        let goes_on = || self.transaction.as_ref().is_some_and(Transaction::has_files);
        match written {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe && goes_on() => Ok(otherwise),
            written => written,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.sink {
            Sink::Stdout => io::stdout().write(bytes),
            Sink::Direct(file) => file.write(bytes),
            Sink::Replace(replacement) => {
                let pending = replacement.take_pending()?;
                replacement.pending.insert(pending).append(bytes).map(|()| bytes.len())
            }
        };
        self.unless_reader_left(written, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.is_stdout() { self.unless_reader_left(io::stdout().flush(), ()) } else { Ok(()) }
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) || path == Path::new("/dev/stdout") {
            return Ok(Self::Stdout);
        }
        let earlier_permissions = match File::options().append(true).open(path) {
            Ok(file) => {
                let metadata = file.metadata()?;
                if !metadata.is_file() || names_a_descriptor(path) {
                    return Ok(Self::Direct(file));
                }
                Some(metadata.permissions())
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && names_a_file(path) => None,
            Err(cause) => return Err(cause),
        };
        // A loop of links has already failed to open.
        let mut target = std::path::absolute(path)?;
        while let Ok(link) = fs::read_link(&target) {
            target.pop();
            target.push(link);
        }
        let mut replacement = Replacement { target, earlier_permissions, pending: None };
        replacement.take_pending()?;
        Ok(Self::Replace(replacement))
    }
}

impl Replacement {
    fn take_pending(&mut self) -> io::Result<PendingFile> {
        if let Some(pending) = self.pending.take() {
            return Ok(pending);
        }
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if self.earlier_permissions.is_some() {
            // The earlier file may be private, so its successor starts so.
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        PendingFile::create_in(
            folder_of(&self.target),
            &options,
            self.earlier_permissions.is_some(),
        )
    }

    fn finish(&mut self, durably: bool) -> io::Result<PendingFile> {
        let mut pending = self.take_pending()?;
        pending.finish()?;
        if let Some(permissions) = self.earlier_permissions.take() {
            // Only a member may give a file to a group, and only root to another owner.
            #[cfg(unix)]
            if let Ok(earlier) = fs::metadata(&self.target) {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(pending.file(), None, Some(earlier.gid()));
                let _ = fchown(pending.file(), Some(earlier.uid()), None);
            }
            pending.file().set_permissions(permissions)?;
        }
        if durably {
            pending.file().sync_all()?;
        }
        Ok(pending)
    }
}

fn harmless(bytes: &[u8]) -> String {
    const LAYOUT: [char; 2] = ['\n', '\t'];
    let mut shown = String::new();
    for part in String::from_utf8_lossy(bytes).split_inclusive(LAYOUT) {
        let text = part.trim_end_matches(LAYOUT);
        shown.extend([&printable(text), &part[text.len()..]]);
    }
    shown
}

/// Such a path leads to a file that the shell holds open, which a rename would cut loose.
fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
}

fn names_a_file(path: &Path) -> bool {
    !path.to_string_lossy().ends_with(std::path::is_separator)
}

/// The identity of a regular file. Anything else stays unopened: opening a pipe could block.
fn regular_file(path: &Path, standard_stream: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_standard_stream(path) {
        let handle = standard_stream().ok()?;
        handle.as_file().metadata().ok()?.is_file().then_some(handle)
    } else {
        path.is_file().then(|| Handle::from_path(path).ok())?
    }
}
