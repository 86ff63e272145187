//! Exact Shapley values of the path length: the path-dependent TreeSHAP of Lundberg et al. (2020).
//!
//! Let each feature of a row be known with chance *t*. At a split on a known feature the row goes
//! its own way, and at any other it goes both ways, as the training rows did. A feature's Shapley
//! value is the integral over *t* of how fast the expected path length changes with that feature's
//! chance (Owen 1972). The integrand is a polynomial, so a few points of [`quadrature`] give the
//! integral exactly, and each point costs one pass down the tree and one back up.
//!
//! [`compile`] works out what does not depend on the row. In [`kernel`] each row has a vector lane
//! to itself and nothing is fused, so its values have the same bits in every batch and on every CPU.

mod compile;
mod kernel;
mod quadrature;

use fearless_simd::dispatch;
use isogrove_data::{incomplete_rows, memory};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};

pub(crate) use self::compile::ShapleyTables;
use crate::grow::depth_limit;
use crate::{Error, Forest, InstructionSet, Node, Tree};

/// The rows that the widest vectors explain together.
const BLOCK_ROWS: usize = 64;

impl Forest {
    /// The mean path length of the rows that the trees were grown on, from which
    /// [`shapley_values`](Self::shapley_values) are measured.
    pub fn expected_path_length(&self) -> f64 {
        let mean_units = |tree: &Tree| {
            let rows = tree.node_rows();
            let leaves = tree.nodes().zip(&rows).map(|(node, &rows)| match node {
                Node::Leaf { units, .. } => f64::from(units) * rows as f64,
                Node::Split { .. } => 0.0,
            });
            leaves.sum::<f64>() / rows[0] as f64
        };
        self.trees.iter().map(mean_units).sum::<f64>() * self.unit_length()
            / self.trees.len() as f64
    }

    /// What each feature adds to each row's mean path length, as rows × features. A row's values
    /// add up to that length less [`expected_path_length`](Self::expected_path_length), so the most
    /// negative one does most to make the row anomalous. A row that is not finite gets NaN.
    pub fn shapley_values(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Array2<f64>, Error> {
        self.shapley_values_with(rows, InstructionSet::best(), pool)
    }

    /// Like [`shapley_values`](Self::shapley_values), on the caller's choice of instructions. All
    /// give the same bits.
    pub fn shapley_values_with(
        &self,
        rows: ArrayView2<f64>,
        instructions: InstructionSet,
        pool: &Pool,
    ) -> Result<Array2<f64>, Error> {
        Error::check_width(self.features, rows.ncols())?;
        let tables = match self.shapley.get() {
            Some(tables) => tables,
            None => {
                let depth = depth_limit(self.sample) as usize;
                let tables = ShapleyTables::new(&self.trees, self.unit_length(), depth)?;
                self.shapley.get_or_init(|| tables)
            }
        };
        let what = format_args!("the Shapley values of {} rows", rows.nrows());
        memory::ensure((rows.len() as u64).saturating_mul(8), what)?;
        let mut values = Array2::zeros(rows.dim());
        let task_rows = BLOCK_ROWS * (rows.nrows() / (BLOCK_ROWS * 8 * pool.workers())).clamp(1, 8);
        let tasks = rows.axis_chunks_iter(Axis(0), task_rows);
        let tasks = tasks.zip(values.axis_chunks_iter_mut(Axis(0), task_rows));
        pool.map("explain", tasks, |(rows, mut values)| {
            dispatch!(instructions.0, simd => {
                kernel::explain(simd, tables, rows, values.view_mut());
                incomplete_rows(rows).for_each(|row| values.row_mut(row).fill(f64::NAN));
            });
        })?;
        Ok(values)
    }
}
