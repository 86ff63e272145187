//! Finds a row's cells as they were typed, by going back to its text.
//!
//! Few cells are ever quoted, so reading only notes where some rows start. A file is read again
//! there. Of a stream, the latest text is kept in memory, and any before it in a nameless file.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use super::Delimiter;
use super::cell::unquote;
use super::source::{Source, read_file_at};
use super::window::Window;

/// About the text between two marks.
pub(super) const MARK_BYTES: u64 = 2048;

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
    /// The file, or a stream's text from `latest_start` on.
    latest: Option<Source>,
    latest_start: u64,
    earlier: Option<File>,
    /// Whether `earlier` could not be written, which costs only the spelling of quoted values.
    has_failed: bool,
}

impl Transcript {
    pub fn clear(&mut self) {
        self.marks.clear();
        (self.span.start, self.latest_start) = (self.span.end, self.span.end);
    }

    /// Takes over the text that has just been read. What it had must have been set aside.
    pub fn extend(&mut self, source: &mut Source, span: Range<u64>) {
        if self.latest.is_none() {
            (self.span.start, self.latest_start) = (span.start, span.start);
        }
        self.span.end = span.end;
        self.latest = source.hand_over(span.end, self.latest.take());
    }

    /// Makes room for more of a stream.
    pub fn set_aside(&mut self) {
        let Some(Source::Stream { held, base, .. }) = &self.latest else { return };
        let start = std::mem::replace(&mut self.latest_start, self.span.end);
        if start == self.span.end || self.has_failed {
            return;
        }
        let written =
            self.earlier.take().map_or_else(tempfile::tempfile, Ok).and_then(|mut file| {
                file.seek(SeekFrom::Start(start - self.span.start))?;
                file.write_all(&held[(start - base) as usize..(self.span.end - base) as usize])?;
                Ok(file)
            });
        self.has_failed = written.is_err();
        self.earlier = written.ok();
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
        let len = self.latest_start.saturating_sub(offset).min(buffer.len() as u64);
        let (earlier, latest) = buffer.split_at_mut(len as usize);
        if !earlier.is_empty() {
            read_file_at(
                self.earlier.as_ref().ok_or(io::ErrorKind::NotFound)?,
                offset - self.span.start,
                earlier,
            )?;
        }
        if !latest.is_empty() {
            self.latest.as_ref().ok_or(io::ErrorKind::NotFound)?.read_at(offset + len, latest)?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Transcript {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Transcript").field("span", &self.span).finish_non_exhaustive()
    }
}
