//! A stretch of the input, split into records and cells as the csv crate would split it.

use std::io;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::source::{Source, nul_run};
use super::{Delimiter, decimals};

/// Bytes before the text. The last of them is the byte that precedes it in the input.
const LEAD: usize = decimals::LOOKBEHIND.next_multiple_of(BLOCK);
const BLOCK: usize = 64;

/// Buffers only grow, and hold stale data past the lengths beside them.
#[derive(Debug, Default)]
pub(super) struct Window {
    bytes: Vec<u8>,
    end: usize,
    /// The input offset of `bytes[LEAD]`.
    offset: u64,
    /// Cell `i` lies between the separators at `bounds[i]` and `bounds[i + 1]`.
    bounds: Vec<u32>,
    /// For each record, the number of cells up to its end.
    breaks: Vec<u32>,
    records: usize,
    /// How many NUL bytes were met in finding them.
    nuls: usize,
    values: Vec<f64>,
}

impl Window {
    /// Loads as much of `range` as the source has, and ends the input's last line.
    pub fn load(&mut self, source: &Source, range: Range<u64>) -> io::Result<()> {
        let end = range.end.min(source.len());
        self.offset = range.start;
        self.end = LEAD + (end - range.start) as usize;
        if self.bytes.len() < self.end + 2 * BLOCK {
            self.bytes.resize(self.end + 2 * BLOCK, 0);
        }
        let before = range.start.min(1);
        self.bytes[LEAD - 1] = b'\n';
        source.read_at(range.start - before, &mut self.bytes[LEAD - before as usize..self.end])?;
        if source.has_ended() && end == source.len() {
            self.bytes[self.end] = b'\n';
            self.end += 1;
        }
        self.bytes[self.end..][..BLOCK].fill(0);
        Ok(())
    }

    /// Where the first record probably starts. A line break within quotes can mislead it.
    pub fn guess_start(&self, delimiter: Delimiter) -> Option<u64> {
        const LOOKAHEAD: usize = 4096;
        let text = &self.bytes[..self.end];
        let line_after = |at: usize| Some(at + memchr::memchr2(b'\n', b'\r', &text[at..])? + 1);
        let separates = |byte: &u8| [delimiter.0, b'\n', b'\r'].contains(byte);
        let mut start = line_after(LEAD - 1)?;
        // If the next lone quote ends a cell and does not start one, that break was inside it.
        let ahead = &text[start..text.len().min(start + LOOKAHEAD)];
        if let Some(quote) = memchr::memchr_iter(b'"', ahead)
            .map(|quote| start + quote)
            .find(|&quote| text[quote - 1] != b'"' && text.get(quote + 1) != Some(&b'"'))
            && !separates(&text[quote - 1])
            && text.get(quote + 1).is_some_and(separates)
        {
            start = line_after(quote)?;
        }
        Some(self.offset_of(start))
    }

    /// Finds the complete records from `start` on, and keeps those that start before `stop`.
    pub fn split(&mut self, start: u64, stop: u64, delimiter: Delimiter) {
        if self.bounds.len() < self.end + 2 * BLOCK {
            // Fresh zeroed memory costs nothing until it is touched, and most never is.
            self.bounds = vec![0; 2 * (self.end + BLOCK)];
            self.breaks = vec![0; 2 * (self.end + BLOCK)];
        }
        let start = self.index_of(start);
        dispatch!(Level::new(), simd => self.find_separators(simd, start, delimiter));
        let stop = self.index_of(stop.min(self.offset_of(self.end) + 1));
        let breaks = &self.breaks[..self.records];
        let ending_early = breaks.partition_point(|&cells| self.start_of(cells as usize) < stop);
        self.records = self.records.min(ending_early + usize::from(start < stop));
    }

    #[inline(always)]
    fn find_separators<S: Simd>(&mut self, simd: S, start: usize, delimiter: Delimiter) {
        let (bytes, bounds, breaks) = (&self.bytes[..], &mut self.bounds[..], &mut self.breaks[..]);
        let mut quotes = Quotes { start, delimiter, is_open: false, closed_at: 0 };
        let mut follows_gap = 1;
        let (mut cells, mut records, mut nuls) = (0, 0, 0);
        bounds[0] = start as u32 - 1;
        for at in (start..self.end).step_by(BLOCK) {
            let block = u8x64::from_slice(simd, &bytes[at..at + BLOCK]);
            let mut lines = positions(block, b'\n') | positions(block, b'\r');
            let mut separators = positions(block, delimiter.0) | lines;
            if delimiter == Delimiter::SPACES {
                // Only the first of a run separates; the rest pad the next cell.
                let gaps = separators | positions(block, b'\t');
                separators = gaps & !(gaps << 1 | follows_gap) | lines;
                follows_gap = gaps >> 63;
            }
            nuls += positions(block, 0).count_ones() as usize;
            let marks = positions(block, b'"');
            if marks != 0 || quotes.is_open {
                separators &= !quotes.enclosed(bytes, at, marks);
                lines &= separators;
            }

            // Writing a fixed number, wanted or not, spares a mispredicted branch.
            let found = separators.count_ones() as usize;
            let mut rest = separators;
            for slots in bounds[cells + 1..][..BLOCK].as_chunks_mut::<8>().0 {
                for slot in slots {
                    *slot = at as u32 + rest.trailing_zeros();
                    rest &= rest.wrapping_sub(1);
                }
                if rest == 0 {
                    break;
                }
            }
            let mut rest = lines;
            for slots in breaks[records..][..BLOCK].as_chunks_mut::<2>().0 {
                for slot in slots {
                    *slot =
                        cells as u32 + (separators & (rest ^ rest.wrapping_sub(1))).count_ones();
                    rest &= rest.wrapping_sub(1);
                }
                if rest == 0 {
                    break;
                }
            }
            cells += found;
            records += lines.count_ones() as usize;
        }
        self.records = records;
        let len = self.end.saturating_sub(start);
        self.nuls = nuls - (len.next_multiple_of(BLOCK) - len);
    }

    /// Keeps only the records within the first `cells`.
    pub fn truncate(&mut self, cells: usize) {
        self.records = self.breaks[..self.records].partition_point(|&end| end as usize <= cells);
    }

    /// Converts every cell that is a plain decimal; see [`values`](Self::values).
    pub fn convert(&mut self, mark: u8) {
        let cells = self.cell_count();
        if self.values.len() < cells {
            self.values.resize(cells, 0.0);
        }
        let values = &mut self.values[..cells];
        dispatch!(Level::new(), simd => decimals::convert(simd, &self.bytes, &self.bounds, mark, values));
    }

    /// The cells of each record, as indices.
    pub fn records(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let mut first = 0;
        let breaks = self.breaks[..self.records].iter();
        breaks.map(move |&end| std::mem::replace(&mut first, end as usize)..end as usize)
    }

    /// A cell as it stands in the input.
    #[inline]
    pub fn raw(&self, cell: usize) -> &[u8] {
        &self.bytes[self.start_of(cell)..self.bounds[cell + 1] as usize]
    }

    /// The bytes from a cell's start on, which run past the text, and the cell's length.
    #[inline(always)]
    pub fn raw_onward(&self, cell: usize) -> (&[u8], usize) {
        let start = self.start_of(cell);
        (&self.bytes[start..], self.bounds[cell + 1] as usize - start)
    }

    /// Whether a record is an empty line, or the second half of a CRLF.
    #[inline]
    pub fn is_blank(&self, cells: &Range<usize>) -> bool {
        cells.len() == 1 && self.raw(cells.start).is_empty()
    }

    #[inline(always)]
    pub fn first_byte(&self, cell: usize) -> u8 {
        self.bytes[self.start_of(cell)]
    }

    /// The lines between the first record's start and a run of NUL bytes that lies before `end`.
    pub fn lines_before_nuls(&self, end: u64) -> Option<u64> {
        let start = (self.nuls > 0).then(|| self.start_of(0))?;
        let run = nul_run(&self.bytes[start..self.index_of(end).min(self.end)])?;
        Some(count_lines(&self.bytes[start - 1..start + run]))
    }

    /// The values of cells, with NaN for any that is not a plain decimal.
    #[inline]
    pub fn values(&self, cells: Range<usize>) -> &[f64] {
        &self.values[cells]
    }

    pub fn cell_count(&self) -> usize {
        self.breaks[..self.records].last().map_or(0, |&cells| cells as usize)
    }

    /// The input offset of a cell. That of [`cell_count`](Self::cell_count) ends the records.
    pub fn cell_offset(&self, cell: usize) -> u64 {
        self.offset_of(self.start_of(cell))
    }

    /// The lines that end between the first record's start and a cell.
    pub fn lines_before(&self, cell: usize) -> u64 {
        count_lines(&self.bytes[self.start_of(0) - 1..self.start_of(cell)])
    }

    #[inline]
    fn start_of(&self, cell: usize) -> usize {
        self.bounds[cell] as usize + 1
    }

    fn offset_of(&self, index: usize) -> u64 {
        self.offset + (index - LEAD) as u64
    }

    fn index_of(&self, offset: u64) -> usize {
        LEAD + (offset - self.offset) as usize
    }
}

/// Counts CR, LF and CRLF in `text` after its first byte, which only tells whether an LF is new.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    dispatch!(Level::new(), simd => count_line_ends(simd, text))
}

#[inline(always)]
fn count_line_ends<S: Simd>(simd: S, text: &[u8]) -> u64 {
    let Some((&before, text)) = text.split_first() else {
        return 0;
    };
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    let mut last = [0; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    let (mut lines, mut follows_return) = (0, u64::from(before == b'\r'));
    for block in blocks.iter().chain([&last]) {
        let block = u8x64::from_slice(simd, block);
        let returns = positions(block, b'\r');
        let ends = returns | positions(block, b'\n') & !(returns << 1 | follows_return);
        lines += u64::from(ends.count_ones());
        follows_return = returns >> 63;
    }
    lines
}

#[inline(always)]
fn positions<S: Simd>(block: u8x64<S>, byte: u8) -> u64 {
    block.simd_eq(byte).to_bitmask()
}

/// Follows quotes from block to block. One opens only at the start of a cell: `5" pipe` is text.
struct Quotes {
    start: usize,
    delimiter: Delimiter,
    is_open: bool,
    closed_at: usize,
}

impl Quotes {
    /// The quoted bytes of the block at `at`, whose quote characters are `marks`.
    #[inline]
    fn enclosed(&mut self, bytes: &[u8], at: usize, mut marks: u64) -> u64 {
        let mut enclosed = if self.is_open { u64::MAX } else { 0 };
        while marks != 0 {
            let bit = marks.trailing_zeros();
            marks &= marks - 1;
            let quote = at + bit as usize;
            let before = bytes[quote - 1];
            if self.is_open {
                self.closed_at = quote;
            } else if !([self.delimiter.0, b'\n', b'\r'].contains(&before)
                || quote == self.start
                || quote == self.closed_at + 1
                || before == b'\t' && self.delimiter == Delimiter::SPACES)
            {
                continue;
            }
            self.is_open = !self.is_open;
            enclosed ^= u64::MAX << bit;
        }
        enclosed
    }
}
