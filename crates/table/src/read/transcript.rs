//! Finds a row's cells as they were typed, by going back to its text.
//!
//! Few cells are ever quoted, so reading only notes where every eighth row starts. A file is read
//! again there. A stream's text is copied to memory, or once it is long, to a nameless file.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

use super::Delimiter;
use super::cell::unquote;
use super::source::Source;
use super::window::Window;

pub(super) const ROWS_PER_MARK: usize = 8;
/// More than a batch.
const MOST_IN_MEMORY: usize = 16 << 20;

/// Where a row starts. Only blank lines lie between the rows from there to the next mark.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub row: usize,
    pub offset: u64,
}

#[derive(Default)]
pub(super) struct Transcript {
    pub marks: Vec<Mark>,
    /// The offsets of the text that is at hand.
    span: Range<u64>,
    text: Text,
}

#[derive(Default)]
enum Text {
    #[default]
    Unread,
    File(Source),
    Copy(Mutex<SpooledTempFile>),
    /// The copy failed, which costs only the spelling of quoted values.
    Lost,
}

impl Transcript {
    pub fn clear(&mut self) {
        self.marks.clear();
        self.span.start = self.span.end;
    }

    /// Takes in the text that follows what it has.
    pub fn extend(&mut self, source: &Source, span: Range<u64>) {
        if let Text::Unread = self.text {
            self.span.start = span.start;
            self.text = match source {
                Source::File { file, skip, len } => file.try_clone().map_or(Text::Lost, |file| {
                    Text::File(Source::File { file, skip: *skip, len: *len })
                }),
                Source::Stream { .. } => Text::Copy(SpooledTempFile::new(MOST_IN_MEMORY).into()),
            };
        }
        if let (Text::Copy(copy), Source::Stream { held, base, .. }) = (&mut self.text, source) {
            let copy = copy.get_mut().unwrap_or_else(PoisonError::into_inner);
            let text = &held[(span.start - base) as usize..(span.end - base) as usize];
            if copy
                .seek(SeekFrom::Start(span.start - self.span.start))
                .and_then(|_| copy.write_all(text))
                .is_err()
            {
                self.text = Text::Lost;
            }
        }
        self.span.end = span.end;
    }

    /// The cells of `row` at those of `positions` that it has.
    pub fn cells(
        &self,
        row: usize,
        positions: Range<usize>,
        delimiter: Delimiter,
    ) -> Option<Vec<String>> {
        thread_local!(static WINDOW: RefCell<Window> = RefCell::default());
        let next = self.marks.partition_point(|mark| mark.row <= row);
        let mark = self.marks[next.checked_sub(1)?];
        let len = self.marks.get(next).map_or(self.span.end, |next| next.offset) - mark.offset;
        let mut held = vec![0; len as usize];
        self.read_at(mark.offset, &mut held).ok()?;
        WINDOW.with_borrow_mut(|window| {
            window.load(&Source::Stream { feed: None, held, base: 0 }, 0..len).ok()?;
            window.split(0, len, delimiter);
            let cells =
                window.records().filter(|cells| !window.is_blank(cells)).nth(row - mark.row)?;
            let text = |cell| crate::text::lossy(unquote(window.raw(cell), &mut Vec::new()));
            Some(cells.skip(positions.start).take(positions.len()).map(text).collect())
        })
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &self.text {
            Text::File(source) => source.read_at(offset, buffer),
            Text::Copy(copy) => {
                let mut copy = copy.lock().unwrap_or_else(PoisonError::into_inner);
                copy.seek(SeekFrom::Start(offset - self.span.start))?;
                copy.read_exact(buffer)
            }
            Text::Unread | Text::Lost => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl std::fmt::Debug for Transcript {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Transcript").field("span", &self.span).finish_non_exhaustive()
    }
}
