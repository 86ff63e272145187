//! A destination that is replaced whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::pending::PendingFile;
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
            Ok(sink) => Ok(Self { path, sink }),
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

    fn close(self, durably: bool) -> Result<(), Error> {
        let closed = match self.sink {
            Sink::Stdout => io::stdout().flush(),
            Sink::Direct(_) => Ok(()),
            Sink::Replace(replacement) => replacement.commit(durably),
        };
        closed.map_err(|cause| Error::Write { path: self.path, cause })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.sink {
            Sink::Stdout => io::stdout().write(bytes),
            Sink::Direct(file) => file.write(bytes),
            Sink::Replace(replacement) => {
                let pending = replacement.take_pending()?;
                replacement.pending.insert(pending).append(bytes).map(|()| bytes.len())
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.is_stdout() { io::stdout().flush() } else { Ok(()) }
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
    fn folder(&self) -> &Path {
        self.target.parent().unwrap_or(&self.target)
    }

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
        PendingFile::create_in(self.folder(), &options, self.earlier_permissions.is_some())
    }

    fn commit(mut self, durably: bool) -> io::Result<()> {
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
        pending.rename_to(&self.target)?;
        if durably && cfg!(unix) {
            File::open(self.folder())?.sync_all()?;
        }
        Ok(())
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
