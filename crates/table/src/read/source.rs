//! The input as UTF-8 or ASCII-compatible bytes that tasks can read at any offset.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::GzDecoder;
use tempfile::{SpooledData, SpooledTempFile};

use crate::ReadFault;
use crate::error::is_standard_stream;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The starts of zip, NumPy and `.xls` files, to which no encoding applies.
const BINARY_MAGIC: [&[u8]; 3] = [b"PK\x03", b"\x93NU", b"\xd0\xcf\x11"];
/// Fewer may pad a cell of a fixed-width export.
const NUL_RUN: usize = 16;
const PIPE_READ_BYTES: usize = 64 << 10;
const PIPE_READS_AHEAD: usize = 64;
/// How long rows that have arrived wait for others to share their batch.
const LINGER: Duration = Duration::from_millis(25);

pub(super) enum Source {
    /// A plain file, whose text starts after `skip` bytes of byte-order mark.
    File { file: File, skip: u64, len: u64 },
    /// Anything that must be read in order. `held` is the text from offset `base` on.
    Stream { feed: Option<Mutex<Feed>>, held: Vec<u8>, base: u64 },
}

pub(super) enum Feed {
    Decoder(Box<dyn Read + Send>),
    /// A thread waits on the pipe, so that we can stop waiting and hand over what has come.
    Pipe(Receiver<io::Result<Vec<u8>>>),
}

/// How long to wait for a pipe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    Briefly,
    ForSome,
    ForAll,
}

impl Source {
    pub fn open(path: &Path, given: Option<&'static Encoding>) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Self::pipe(io::stdin(), given);
        }
        Self::file(File::open(path)?, given)
    }

    pub fn file(mut file: File, given: Option<&'static Encoding>) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Self::pipe(file, given);
        }
        let magic = first_bytes(&mut file)?;
        let (encoding, skip) = Encoding::for_bom(&magic).unwrap_or((given.unwrap_or(UTF_8), 0));
        if encoding == UTF_8 && !magic.starts_with(&GZIP_MAGIC) || BINARY_MAGIC.contains(&&*magic) {
            let skip = skip as u64;
            return Ok(Self::File { file, skip, len: metadata.len().saturating_sub(skip) });
        }
        file.rewind()?;
        Self::in_order(file, given)
    }

    /// For bytes that come without waiting.
    pub fn in_order(
        bytes: impl Read + Send + 'static,
        given: Option<&'static Encoding>,
    ) -> io::Result<Self> {
        Ok(Self::stream(Feed::Decoder(decoded(bytes, given)?)))
    }

    /// For text that is made from another source while it is read.
    pub fn of_text(text: impl Read + Send + 'static, is_pipe: bool) -> io::Result<Self> {
        if is_pipe {
            return Self::waited_for(|| Ok(Box::new(text)));
        }
        Ok(Self::stream(Feed::Decoder(Box::new(text))))
    }

    pub fn of_spool(text: SpooledTempFile) -> io::Result<Self> {
        Ok(match text.into_inner() {
            SpooledData::InMemory(text) => {
                Self::Stream { feed: None, held: text.into_inner(), base: 0 }
            }
            SpooledData::OnDisk(file) => Self::File { len: file.metadata()?.len(), file, skip: 0 },
        })
    }

    pub fn pipe(
        pipe: impl Read + Send + 'static,
        given: Option<&'static Encoding>,
    ) -> io::Result<Self> {
        Self::waited_for(move || decoded(pipe, given))
    }

    fn waited_for(
        open: impl FnOnce() -> io::Result<Box<dyn Read + Send>> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(PIPE_READS_AHEAD);
        std::thread::Builder::new().name("pipe reader".into()).spawn(move || {
            let forward = || {
                let mut text = open()?;
                let mut buffer = vec![0; PIPE_READ_BYTES];
                loop {
                    match text.read(&mut buffer) {
                        Ok(len) if len > 0 && sender.send(Ok(buffer[..len].to_vec())).is_ok() => {}
                        Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                        end => return end,
                    }
                }
            };
            if let Err(cause) = forward() {
                // Fails only if the reader has gone, and then nobody is left to tell.
                let _ = sender.send(Err(cause));
            }
        })?;
        Ok(Self::stream(Feed::Pipe(receiver)))
    }

    fn stream(feed: Feed) -> Self {
        Self::Stream { feed: Some(Mutex::new(feed)), held: Vec::new(), base: 0 }
    }

    /// The whole input as a file, for formats that are not read from start to end.
    #[cfg(any(feature = "zip", feature = "parquet"))]
    pub fn into_file(self) -> io::Result<File> {
        if let Self::File { file, .. } = self {
            return Ok(file);
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut self.into_reader(), &mut copy)?;
        Ok(copy)
    }

    /// The same text with all of it at hand, so that it can be read twice.
    pub fn into_whole(self) -> io::Result<Self> {
        if self.has_ended() {
            return Ok(self);
        }
        let mut copy = spool();
        io::copy(&mut self.into_reader(), &mut copy)?;
        Self::of_spool(copy)
    }

    /// A second source of what is at hand.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(match *self {
            Self::File { ref file, skip, len } => Self::File { file: file.try_clone()?, skip, len },
            Self::Stream { ref held, base, .. } => {
                Self::Stream { feed: None, held: held.clone(), base }
            }
        })
    }

    pub fn into_reader(self) -> impl Read + Send {
        InOrder { source: self, offset: 0 }
    }

    /// Whether more may come, at a pace that is not ours.
    pub fn is_pipe(&self) -> bool {
        let Self::Stream { feed: Some(feed), .. } = self else { return false };
        feed.lock().is_ok_and(|feed| matches!(*feed, Feed::Pipe(_)))
    }

    /// The lines of a stream that have arrived in full.
    pub fn whole_lines(&self) -> &[u8] {
        match self {
            Self::Stream { held, feed: None, .. } => held,
            Self::Stream { held, .. } => &held[..memchr::memrchr2(b'\n', b'\r', held).unwrap_or(0)],
            Self::File { .. } => &[],
        }
    }

    /// The end of the text that can be read now.
    pub fn len(&self) -> u64 {
        match self {
            Self::File { len, .. } => *len,
            Self::Stream { held, base, .. } => base + held.len() as u64,
        }
    }

    /// Whether [`len`](Self::len) is the end of the input.
    pub fn has_ended(&self) -> bool {
        !matches!(self, Self::Stream { feed: Some(_), .. })
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File { file, skip, .. } => {
                read_file_at(file, skip + offset, buffer).map_err(|cause| match cause.kind() {
                    io::ErrorKind::UnexpectedEof => io::Error::other(ReadFault::Changed),
                    _ => cause,
                })
            }
            Self::Stream { held, base, .. } => {
                buffer.copy_from_slice(&held[(offset - base) as usize..][..buffer.len()]);
                Ok(())
            }
        }
    }

    /// Gives away the text before `offset`, keeping the one byte that windows look back at. `spent`
    /// is what was given away last time.
    pub fn hand_over(&mut self, offset: u64, spent: Option<Self>) -> Option<Self> {
        match self {
            Self::File { .. } => spent.or_else(|| self.try_clone().ok()),
            Self::Stream { held, base, .. } => {
                let mut rest = match spent {
                    Some(Self::Stream { held, .. }) => held,
                    _ => Vec::new(),
                };
                let kept = offset.saturating_sub(*base + 1);
                rest.clear();
                rest.extend_from_slice(&held[kept as usize..]);
                let given =
                    Self::Stream { feed: None, held: std::mem::replace(held, rest), base: *base };
                *base += kept;
                Some(given)
            }
        }
    }

    /// Reads on towards `goal`.
    pub fn fill(&mut self, goal: u64, wait: Wait) -> io::Result<()> {
        let wanted = goal.saturating_sub(self.len());
        let Self::Stream { feed: slot, held, .. } = self else {
            return Ok(());
        };
        let Some(feed) = slot else { return Ok(()) };
        let has_ended = match feed.get_mut().unwrap_or_else(PoisonError::into_inner) {
            Feed::Decoder(text) => (text.take(wanted).read_to_end(held)? as u64) < wanted,
            Feed::Pipe(pipe) => receive(pipe, held, held.len() + wanted as usize, wait)?,
        };
        if has_ended {
            *slot = None;
        }
        Ok(())
    }
}

struct InOrder {
    source: Source,
    offset: u64,
}

impl Read for InOrder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset == self.source.len()
            && let Source::Stream { held, base, .. } = &mut self.source
        {
            held.clear();
            *base = self.offset;
            self.source.fill(self.offset + PIPE_READ_BYTES as u64, Wait::ForSome)?;
        }
        let len = (self.source.len() - self.offset).min(buffer.len() as u64);
        self.source.read_at(self.offset, &mut buffer[..len as usize])?;
        self.offset += len;
        Ok(len as usize)
    }
}

/// Room for a text: memory while it is short, and then a nameless file.
pub(super) fn spool() -> SpooledTempFile {
    SpooledTempFile::new(16 << 20)
}

/// Where a run of NUL bytes starts.
pub(super) fn nul_run(text: &[u8]) -> Option<usize> {
    memchr::memmem::find(text, &[0; NUL_RUN])
}

/// The members of a gzip file, less the zeros that tapes and block devices pad it with.
struct Gzip<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(buffer)? {
                0 if !buffer.is_empty() => {}
                len => return Ok(len),
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|it| GzDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether the pipe has ended.
fn receive(
    pipe: &Receiver<io::Result<Vec<u8>>>,
    held: &mut Vec<u8>,
    goal: usize,
    wait: Wait,
) -> io::Result<bool> {
    let mut deadline = (wait == Wait::Briefly).then(|| Instant::now() + LINGER);
    while held.len() < goal {
        let left =
            deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        match pipe.recv_timeout(left) {
            Ok(bytes) => held.extend_from_slice(&bytes?),
            Err(end) => return Ok(end == RecvTimeoutError::Disconnected),
        }
        if wait == Wait::ForSome {
            deadline.get_or_insert_with(|| Instant::now() + LINGER);
        }
    }
    Ok(false)
}

fn first_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    input.take(3).read_to_end(&mut magic)?;
    Ok(magic)
}

fn decoded(
    mut input: impl Read + Send + 'static,
    given: Option<&'static Encoding>,
) -> io::Result<Box<dyn Read + Send>> {
    let magic = first_bytes(&mut input)?;
    let is_gzip = magic.starts_with(&GZIP_MAGIC);
    let given = given.filter(|_| !BINARY_MAGIC.contains(&&*magic));
    let input = Cursor::new(magic).chain(input);
    let bytes: Box<dyn Read + Send> = if is_gzip {
        Box::new(Gzip(Some(GzDecoder::new(BufReader::with_capacity(PIPE_READ_BYTES, input)))))
    } else {
        Box::new(input)
    };
    Ok(Box::new(
        DecodeReaderBytesBuilder::new()
            .encoding(given)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes),
    ))
}

#[cfg(unix)]
pub(super) fn read_file_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub(super) fn read_file_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    let len = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
    if len == buffer.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
