//! Tells comment lines among the rows from rows that start with the same marks.

use super::cell::{is_number, trim};
use super::gaps::is_gap;

/// Whether a line that starts with this byte needs a closer look.
#[inline(always)]
pub(super) fn may_open(byte: u8) -> bool {
    matches!(byte, b'#' | b'%' | b'/')
}

/// Whether a line of raw `cells` is a comment in a table of `width` columns. Where the first column
/// holds text, that may well be `#ff0000`, `#1001` or `% of total`.
pub(super) fn is_comment<'a>(
    mut cells: impl ExactSizeIterator<Item = &'a [u8]>,
    width: usize,
    starts_with_text: bool,
) -> bool {
    let (found, first) = (cells.len(), trim(cells.next().unwrap_or_default()));
    let ([b'#' | b'%', rest @ ..] | [b'/', b'/', rest @ ..]) = first else { return false };
    let is_spaced = matches!(rest, [] | [b' ' | b'\t', ..]);
    if is_gap(first) {
        false
    } else if found != width {
        !starts_with_text || is_spaced || found == 1 || found > width
    } else if starts_with_text {
        is_spaced && !cells.any(|cell| is_number(trim(cell)))
    } else {
        // A spreadsheet writes its errors in capitals, and `###` for a number that does not fit.
        is_spaced || matches!(rest, [b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.', ..])
    }
}
