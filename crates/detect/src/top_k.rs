//! The highest-scoring rows of a stream of any length.

use std::cmp::Reverse;

use isogrove_scheduler::Pool;
use isogrove_table::{Cell, Format, Output, TableWriter};

use crate::{Error, ScoreTable};

/// Ranks by the score as it is written, and then by input order. So the lists of several files can
/// be merged from their text alone, with the result that one run over all the files would give.
#[derive(Clone, Debug)]
pub struct TopK {
    most: usize,
    format: Format,
    header: Vec<String>,
    /// In order, each with its cells.
    rows: Vec<(Key, Vec<Cell>)>,
}

type Key = Reverse<i128>;

fn key(score: f64) -> Key {
    Reverse((score * 1e6).round_ties_even() as i128)
}

impl TopK {
    /// Of the `most` highest, and at least one. In any format but a workbook, every cell is text.
    pub fn new(most: usize, format: Format) -> Self {
        Self { most: most.max(1), format, header: Vec::new(), rows: Vec::new() }
    }

    /// Narrows `results` to the rows that are among the highest so far.
    pub fn shortlist(&self, results: &mut ScoreTable) {
        let bar =
            self.rows.get(self.most - 1).map_or(f64::NEG_INFINITY, |(key, _)| key.0 as f64 / 1e6);
        let rows = results.shown().filter(|&row| results.scored().scores[row] > bar);
        let mut rows =
            Vec::from_iter(rows.map(|row| (key(results.scored().scores[row]), row as u32)));
        if rows.len() > self.most {
            rows.select_nth_unstable(self.most);
            rows.truncate(self.most);
        }
        rows.sort_unstable();
        results.show_only(rows.into_iter().map(|(_, row)| row).collect());
    }

    /// Takes in the rows that `results` shows.
    pub fn add(&mut self, results: &ScoreTable) {
        let cells;
        (self.header, cells) = results.cells(self.format == Format::Xlsx);
        let scores = &results.scored().scores;
        self.rows.extend(results.shown().map(|row| (key(scores[row]), cells(row))));
        self.rows.sort_by_key(|&(key, _)| key);
        self.rows.truncate(self.most);
    }

    /// Writes the rows, from the highest down.
    pub fn write(self, output: Output, pool: &Pool) -> Result<(), Error> {
        let mut writer = TableWriter::new(output, self.format);
        writer.write_rows(&self.header, self.rows.into_iter().map(|(_, cells)| cells), pool)?;
        Ok(writer.commit()?)
    }
}
