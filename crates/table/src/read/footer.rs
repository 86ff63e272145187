//! Takes a last row that is no data, such as a row of totals, out of a table.

use isogrove_data::{Kind, is_invalid};
use ndarray::Axis;

use super::{Place, Table};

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
    }
}
