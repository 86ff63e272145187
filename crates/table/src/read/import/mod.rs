//! Brings other formats to the text reader, so that they share its rules: an archive is unpacked,
//! and a workbook, JSON Lines or ARFF is written again as CSV.

#[cfg(feature = "zip")]
pub mod archive;
pub mod arff;
pub mod json_lines;
mod lines;
#[cfg(feature = "excel")]
pub mod workbook;

use super::Notice;

/// What a format says of a text that was made from it, which then need not be worked out.
#[derive(Default)]
pub(super) struct Declared {
    /// With these, every record is a row: the text has no header, comments or totals.
    pub names: Option<Vec<String>>,
    /// The positions of the columns that hold lists.
    pub lists: Vec<usize>,
    pub notices: Vec<Notice>,
}

/// Appends a cell of CSV, without a separator.
fn push_cell(text: &mut Vec<u8>, cell: &[u8]) {
    if cell.iter().any(|byte| b",\"\r\n".contains(byte)) {
        text.push(b'"');
        for &byte in cell {
            text.extend((byte == b'"').then_some(byte));
            text.push(byte);
        }
        text.push(b'"');
    } else {
        text.extend_from_slice(cell);
    }
}

/// Appends a row of CSV that no reader takes for a blank line, without a line end.
fn push_row(text: &mut Vec<u8>, cells: &[Vec<u8>]) {
    for (position, cell) in cells.iter().enumerate() {
        text.extend((position > 0).then_some(b','));
        push_cell(text, cell);
    }
    if matches!(cells, [only] if only.trim_ascii().is_empty()) {
        text.extend(b"\"\"");
    }
}
