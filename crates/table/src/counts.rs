//! Seeded count data, by the process that FusionRP models.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use isogrove_scheduler::Pool;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::write::csv;
use crate::{Error, MAX_COLUMNS, Output};

/// Each event takes four bytes while the entities grow.
const MOST_EVENTS: f64 = 2.5e8;
/// Each block of this many entities draws from its own stream.
const BLOCK_ENTITIES: usize = 4096;

/// Each event founds an entity with chance `s`, or else joins one in proportion to its size. An
/// entity's events then divide among the columns by a Dirichlet-multinomial.
#[derive(Clone, Debug, PartialEq)]
pub struct CountRecipe {
    /// How many entities there are in the end.
    pub entities: usize,
    /// Between 0 and 1.
    pub s: f64,
    /// A positive number for each column.
    pub alpha: Vec<f64>,
    /// The same seed gives the same cells on every platform and pool.
    pub seed: u64,
}

impl CountRecipe {
    /// The number of entities in each cell that has any.
    pub fn generate(&self, pool: &Pool) -> Result<BTreeMap<Vec<u32>, u64>, Error> {
        self.check()?;
        let mut rng = Pcg64Mcg::seed_from_u64(self.seed);
        let sizes = self.sizes(&mut rng);
        let blocks = sizes.chunks(BLOCK_ENTITIES).map(|sizes| (sizes, rng.random()));
        let parts = pool.map("generate", blocks, |(sizes, seed)| {
            let (mut cells, mut rng) = (BTreeMap::<_, u64>::new(), Pcg64Mcg::seed_from_u64(seed));
            for &size in sizes {
                *cells.entry(self.split(size, &mut rng)).or_default() += 1;
            }
            cells
        })?;
        let mut cells = BTreeMap::new();
        for (cell, count) in parts.into_iter().flatten() {
            *cells.entry(cell).or_default() += count;
        }
        Ok(cells)
    }

    /// Writes the cells as CSV with the header `f0,f1,...,count`, and commits it.
    pub fn write_csv(&self, mut output: Output, pool: &Pool) -> Result<(), Error> {
        let mut text = String::new();
        for (cell, count) in self.generate(pool)? {
            let written = cell.iter().try_for_each(|x| write!(text, "{x},"));
            written.and(writeln!(text, "{count}")).expect("a string takes any text");
        }
        let names = (0..self.alpha.len()).map(|column| format!("f{column}"));
        output.write_bytes(&csv::header(names.chain(["count".into()])))?;
        output.write_bytes(text.as_bytes())?;
        output.commit()
    }

    fn sizes(&self, rng: &mut Pcg64Mcg) -> Vec<u32> {
        let (mut sizes, mut owners) = (vec![1], vec![0u32]);
        loop {
            // Copying an earlier event's entity picks entities in proportion to their size.
            let owner = if rng.random::<f64>() >= self.s {
                owners[rng.random_range(0..owners.len())]
            } else if sizes.len() < self.entities {
                sizes.push(0);
                sizes.len() as u32 - 1
            } else {
                return sizes;
            };
            sizes[owner as usize] += 1;
            owners.push(owner);
        }
    }

    /// Pólya's urn.
    fn split(&self, size: u32, rng: &mut Pcg64Mcg) -> Vec<u32> {
        let (mut cell, sum) = (vec![0; self.alpha.len()], self.alpha.iter().sum::<f64>());
        for drawn in 0..size {
            let mut left = rng.random::<f64>() * (sum + f64::from(drawn));
            let column = cell.iter().zip(&self.alpha).position(|(&x, alpha)| {
                left -= f64::from(x) + alpha;
                left < 0.0
            });
            cell[column.unwrap_or(self.alpha.len() - 1)] += 1;
        }
        cell
    }

    fn check(&self) -> Result<(), Error> {
        let refuse = |option, rule: &dyn Display, value: &dyn Display| {
            Err(Error::BadRecipe { option, rule: rule.to_string(), value: value.to_string() })
        };
        let most = (MOST_EVENTS * self.s) as usize;
        if !(1e-6..1.0).contains(&self.s) {
            refuse("s", &"at least 0.000001 and below 1", &self.s)
        } else if !(1..=most).contains(&self.entities) {
            refuse("rows", &format_args!("from 1 to {most} for this s"), &self.entities)
        } else if !(2..MAX_COLUMNS).contains(&self.alpha.len()) {
            refuse(
                "alpha",
                &format_args!("from 2 to {} numbers", MAX_COLUMNS - 1),
                &self.alpha.len(),
            )
        } else if let Some(wrong) =
            self.alpha.iter().find(|&&alpha| !(alpha > 0.0 && alpha <= 1e12))
        {
            refuse("alpha", &"above 0 and at most 1e12", wrong)
        } else {
            Ok(())
        }
    }
}
