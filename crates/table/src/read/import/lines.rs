//! Turns a format that has a row on each line into CSV, line for line, so that messages name the
//! user's lines.

use std::io::{self, BufRead, BufReader, Read};

use crate::read::signature::is_remark;
use crate::read::source::nul_run;
use crate::{MAX_LINE_BYTES, ReadFault};

/// Trimmed lines of bounded length, which end in LF, CRLF or CR.
pub(super) struct Lines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    follows_return: bool,
    /// That of the latest line.
    pub number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        let input = BufReader::with_capacity(64 << 10, input);
        Self { input, line: Vec::new(), follows_return: false, number: 0 }
    }

    /// A comment comes as an empty line.
    pub fn next(&mut self) -> Result<Option<&[u8]>, ReadFault> {
        self.line.clear();
        self.number += 1;
        while self.line.len() <= MAX_LINE_BYTES {
            let bytes = self.input.fill_buf()?;
            if std::mem::take(&mut self.follows_return) && bytes.starts_with(b"\n") {
                self.input.consume(1);
                continue;
            }
            if bytes.is_empty() && self.line.is_empty() {
                return Ok(None);
            }
            let (end, len) = (memchr::memchr2(b'\n', b'\r', bytes), bytes.len());
            self.line.extend_from_slice(&bytes[..end.unwrap_or(len)]);
            self.follows_return = end.is_some_and(|end| bytes[end] == b'\r');
            self.input.consume(end.map_or(len, |end| end + 1));
            if end.is_some() || len == 0 {
                break;
            }
        }
        if self.line.contains(&0) && nul_run(&self.line).is_some() {
            return Err(ReadFault::NulBytes { line: self.number });
        }
        if self.line.len() > MAX_LINE_BYTES {
            return Err(ReadFault::LineTooLong { line: self.number });
        }
        // Files that were joined end to end keep their byte-order marks.
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
        Ok(Some(if is_remark(line) { &[] } else { line }))
    }

    pub fn fault(&self, format: &'static str, cause: &str) -> ReadFault {
        ReadFault::Unreadable { format, cause: format!("line {}: {cause}", self.number) }
    }

    fn has_whole_line(&self) -> bool {
        let bytes = self.input.buffer().get(usize::from(self.follows_return)..);
        bytes.is_some_and(|bytes| memchr::memchr2(b'\n', b'\r', bytes).is_some())
    }
}

/// Reads as the CSV of `lines`, each of which `split` puts into the cells of a row.
pub(super) struct Rewritten<R, F> {
    format: &'static str,
    lines: Lines<R>,
    split: F,
    cells: Vec<Vec<u8>>,
    text: Vec<u8>,
    taken: usize,
}

impl<R, F> Rewritten<R, F> {
    pub fn new(format: &'static str, lines: Lines<R>, width: usize, split: F) -> Self {
        let text = vec![b'\n'; lines.number as usize];
        Self { format, lines, split, cells: vec![Vec::new(); width], text, taken: 0 }
    }
}

impl<R: Read, F: FnMut(&[u8], &mut [Vec<u8>]) -> Result<(), String>> Read for Rewritten<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.text.len() {
            self.text.clear();
            self.taken = 0;
            // A slow pipe is waited for only when there is nothing to hand on.
            while self.text.is_empty()
                || self.text.len() < buffer.len() && self.lines.has_whole_line()
            {
                let Some(line) = self.lines.next().map_err(io::Error::other)? else { break };
                if !line.is_empty() {
                    self.cells.iter_mut().for_each(Vec::clear);
                    (self.split)(line, &mut self.cells)
                        .map_err(|cause| io::Error::other(self.lines.fault(self.format, &cause)))?;
                    super::push_row(&mut self.text, &self.cells);
                }
                self.text.push(b'\n');
            }
        }
        let len = (&self.text[self.taken..]).read(buffer)?;
        self.taken += len;
        Ok(len)
    }
}
