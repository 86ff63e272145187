//! What ends a text without being data: a row of totals, rows of empty cells and comments.

use isogrove_data::{Kind, is_invalid};
use ndarray::Axis;

use super::cell::trim;
use super::source::Source;
use super::{Delimiter, Layout, Place, Table};

/// The lines after a text's last row.
pub(super) struct Tail {
    pub start: u64,
    pub empty_rows: u64,
    pub comments: u64,
}

impl Tail {
    /// Above a spreadsheet's million rows of thirty columns. More than this are rows.
    const MOST_BYTES: u64 = 32 << 20;

    pub fn at(start: u64) -> Self {
        Self { start, empty_rows: 0, comments: 0 }
    }

    /// Looks back from the end of the text at hand, as far as the record at `from`.
    pub fn find(source: &Source, from: u64, layout: &Layout) -> std::io::Result<Self> {
        let is_empty = |cell: &[u8]| match trim(cell) {
            b"" => !cell.contains(&0),
            text => text == b"\"\"" && layout.width > 1,
        };
        let mut reach = 1024;
        loop {
            let first = source.len().saturating_sub(reach).max(from);
            let mut text = vec![0; (source.len() - first) as usize];
            source.read_at(first, &mut text)?;
            let mut tail = Self::at(source.len());
            for line in text.split_inclusive(|byte| b"\r\n".contains(byte)).rev() {
                let mut cells = line.split(|&byte| byte == layout.delimiter.0);
                let is_comment = line.starts_with(b"# ") && cells.clone().count() != layout.width;
                let has_separators = cells.clone().nth(1).is_some();
                if !is_comment && !cells.all(is_empty) || line.contains(&0) {
                    return Ok(tail);
                }
                tail.start -= line.len() as u64;
                tail.comments += u64::from(is_comment);
                tail.empty_rows += u64::from(
                    has_separators && !is_comment && layout.delimiter != Delimiter::SPACES,
                );
            }
            if first == from {
                return Ok(tail);
            }
            if reach >= Self::MOST_BYTES {
                return Ok(Self::at(source.len()));
            }
            reach *= 8;
        }
    }
}

/// Whether a row of `cells` that starts with `first` is a footer, if it turns out to be the last.
pub(super) fn may_be_footer(first: &[u8], cells: usize, width: usize) -> bool {
    let word = first.strip_suffix(b":").unwrap_or(first);
    let is_total = ["total", "totals", "grand total", "sum", "subtotal"]
        .iter()
        .any(|total| word.eq_ignore_ascii_case(total.as_bytes()));
    // The end of a Markdown block, a comment, or the count that database clients print.
    let is_remark =
        first.starts_with(b"```") || first.starts_with(b"# ") || first.ends_with(b" rows)");
    is_total || is_remark && (cells == 1 || width > cells)
}

/// The sums of the features over earlier batches.
#[derive(Default)]
pub(super) struct Sums(Vec<f64>);

impl Sums {
    pub fn add(&mut self, table: &Table) {
        // A word among numbers makes its row incomplete, which settles the matter without sums.
        if table
            .layout
            .features
            .iter()
            .all(|column| column.position > 0 || column.kind == Kind::Category)
        {
            self.0.resize(table.layout.features.len(), 0.0);
            for row in table.matrix().axis_iter(Axis(0)) {
                for (sum, &value) in self.0.iter_mut().zip(row.as_slice().unwrap_or_default()) {
                    *sum += if value.is_finite() { value } else { 0.0 };
                }
            }
        }
    }

    /// Drops the last row of the input if it is named like a footer and is no ordinary row: it
    /// lacks a number, or it holds the sum of a column. A firm named Total stays.
    pub fn drop_footer(&mut self, table: &mut Table) {
        let (Some(line), Some(last)) = (table.problems.totals_line, table.rows.checked_sub(1))
        else {
            return;
        };
        let row = table.matrix().row(last).to_vec();
        if table.incomplete.pop_if(|row| *row == last).is_some() {
            let problems = &mut table.problems;
            problems.rows -= 1;
            problems.first.retain(|problem| problem.place != Place::Line(line));
            problems.first_invalid.take_if(|problem| problem.place == Place::Line(line));
            for (feature, &value) in row.iter().enumerate().filter(|(_, value)| !value.is_finite())
            {
                let counts =
                    if is_invalid(value) { &mut problems.invalid } else { &mut problems.gaps };
                counts[feature] -= 1;
            }
        } else {
            self.add(table);
            // The cells above may have been rounded after they were summed.
            let is_sum =
                |(sum, &value): (&f64, &f64)| (sum - 2.0 * value).abs() < 1e-3 * value.abs();
            let mut columns = self.0.iter().zip(&row).zip(&table.layout.features);
            if !columns.any(|(cells, column)| column.kind == Kind::Number && is_sum(cells)) {
                return;
            }
        }
        table.rows = last;
        table.texts.iter_mut().for_each(|column| column.pop());
        table.problems.footer_line = table.problems.totals_line.take();
        drop_empty_end(table, line);
    }
}

/// Drops the rows of empty cells that set a footer on `line` apart from the table.
fn drop_empty_end(table: &mut Table, mut line: u64) {
    while let Some(last) = table.rows.checked_sub(1)
        && table.matrix().row(last).iter().all(|value| value.is_nan() && !is_invalid(*value))
        && table.cells(last).iter().all(String::is_empty)
    {
        line -= 1;
        table.rows = last;
        table.incomplete.pop();
        table.texts.iter_mut().for_each(|column| column.pop());
        let problems = &mut table.problems;
        (problems.rows, problems.separator_rows) = (problems.rows - 1, problems.separator_rows + 1);
        problems.first.retain(|problem| matches!(problem.place, Place::Line(at) if at < line));
        problems.gaps.iter_mut().for_each(|gaps| *gaps -= 1);
    }
}
