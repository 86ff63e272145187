//! Some or all of a table's rows, for work that is too dear to do on the others.

use anyhow::Result;
use isogrove_detect::Categories;
use isogrove_scheduler::Pool;
use isogrove_table::Table;
use ndarray::{Axis, CowArray, Ix2};

#[derive(Clone, Copy)]
pub struct Selection<'a, 'rows> {
    pub table: &'a Table,
    /// `None` is every row, in order.
    pub rows: Option<&'rows [u32]>,
}

impl<'a> Selection<'a, '_> {
    pub fn all(table: &'a Table) -> Self {
        Self { table, rows: None }
    }

    pub fn len(&self) -> usize {
        self.rows.map_or(self.table.rows(), <[u32]>::len)
    }

    /// The table's row for the selection's `place`.
    pub fn row(&self, place: usize) -> usize {
        self.rows.map_or(place, |rows| rows[place] as usize)
    }

    pub fn matrix(&self) -> CowArray<'a, f64, Ix2> {
        match self.rows {
            None => self.table.matrix().into(),
            Some(rows) => {
                let rows: Vec<_> = rows.iter().map(|&row| row as usize).collect();
                self.table.matrix().select(Axis(0), &rows).into()
            }
        }
    }

    pub fn categories(&self, pool: &Pool) -> Result<Option<Categories>> {
        let Some(names) = self.table.category() else {
            return Ok(None);
        };
        Ok(Some(Categories::new(self.len(), |place| names.bytes(self.row(place)), pool)?))
    }

    /// Turns a value for each selected row into one for each row of the table, NaN elsewhere.
    pub fn spread(&self, values: Vec<f64>) -> Vec<f64> {
        let Some(rows) = self.rows else {
            return values;
        };
        let mut all = vec![f64::NAN; self.table.rows()];
        rows.iter().zip(values).for_each(|(&row, value)| all[row as usize] = value);
        all
    }
}
