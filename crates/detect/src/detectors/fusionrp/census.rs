//! Reading rows as cells, and counting what a fit needs.

use std::collections::BTreeMap;
use std::hash::Hasher;

use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};
use rustc_hash::{FxHashMap, FxHasher};

use super::FusionRp;
use crate::Error;

/// Beyond this, differences of log-gamma lose too many digits.
const GREATEST_COUNT: f64 = 1e12;

pub(super) const TASK_ROWS: usize = 1 << 15;
/// Cells are compared within this many shards, each small enough for the cache.
const SHARDS: usize = 64;

/// A cell, and how many entities one row puts in it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) cell: &'a [f64],
    pub(super) count: f64,
}

impl Entry<'_> {
    /// The model has no entity without events, and nothing to say of a cell that was not observed.
    pub(super) fn is_modelled(&self) -> bool {
        self.count > 0.0 && self.cell.iter().any(|&x| x > 0.0)
    }

    pub(super) fn key(&self) -> impl Iterator<Item = u64> {
        self.cell.iter().map(|&x| x as u64)
    }
}

impl FusionRp {
    pub(super) fn dimensions(self, features: usize) -> usize {
        features.saturating_sub(usize::from(!self.entities))
    }

    fn split(self, row: &[f64]) -> Entry<'_> {
        let (cell, count) = row.split_at(self.dimensions(row.len()));
        Entry { cell, count: count.first().copied().unwrap_or(1.0) }
    }

    /// `None` for a row that is not finite.
    #[inline]
    fn entry(self, row: &[f64]) -> Result<Option<Entry<'_>>, Error> {
        let is_count = |x: f64| (0.0..=GREATEST_COUNT).contains(&x) && x as i64 as f64 == x;
        match row.iter().position(|&x| !is_count(x)) {
            None => Ok(Some(self.split(row))),
            Some(_) if row.iter().any(|x| !x.is_finite()) => Ok(None),
            Some(feature) => Err(not_a_count(feature, row[feature])),
        }
    }

    /// Hands `visit` each finite row of `rows`, with its place among them.
    #[inline]
    pub(super) fn for_each_entry(
        self,
        rows: ArrayView2<f64>,
        mut visit: impl FnMut(usize, Entry),
    ) -> Result<(), Error> {
        let standard = rows.as_standard_layout();
        let values = standard.as_slice().expect("the layout is standard");
        for (place, row) in values.chunks_exact(rows.ncols()).enumerate() {
            if let Some(entry) = self.entry(row)? {
                visit(place, entry);
            }
        }
        Ok(())
    }
}

#[cold]
fn not_a_count(feature: usize, value: f64) -> Error {
    let fault = match value {
        ..0.0 => "negative",
        ..=GREATEST_COUNT => "fractional",
        _ => "too large",
    };
    let rule = format_args!("fusionrp needs whole numbers from 0 to {GREATEST_COUNT:e}");
    Error::in_feature(feature, format_args!("{rule}, but {value:?} is {fault}"))
}

/// The values above zero that a column takes, ascending, each with its number of entities.
#[derive(Debug)]
pub(super) struct Margin(pub(super) Vec<(f64, f64)>);

impl Margin {
    pub(super) fn entities(&self) -> f64 {
        self.0.iter().map(|&(_, entities)| entities).sum()
    }

    pub(super) fn events(&self) -> f64 {
        self.0.iter().map(|&(x, entities)| x * entities).sum()
    }
}

/// All that the likelihood depends on, and the cells that one row does not tell all about.
pub(super) struct Census {
    pub(super) columns: Vec<Margin>,
    pub(super) totals: Margin,
    pub(super) without_events: f64,
    pub(super) cells: u64,
    /// The entities of each cell that is on several rows.
    pub(super) repeated: BTreeMap<Vec<u64>, f64>,
}

/// What one task counts.
struct Part {
    /// For each column and then for the totals, the entities by value.
    margins: Vec<FxHashMap<u64, f64>>,
    without_events: f64,
    /// The hash of each row's cell, with the row.
    shards: Vec<Vec<(u64, usize)>>,
}

impl Census {
    pub(super) fn take(form: FusionRp, rows: ArrayView2<f64>, pool: &Pool) -> Result<Self, Error> {
        let rows = rows.as_standard_layout();
        let dimensions = form.dimensions(rows.ncols());
        let tasks = rows.axis_chunks_iter(Axis(0), TASK_ROWS).enumerate();
        let parts = pool.try_map("count", tasks, |(task, rows)| {
            let mut part = Part {
                margins: vec![FxHashMap::default(); dimensions + 1],
                without_events: 0.0,
                shards: vec![Vec::new(); SHARDS],
            };
            form.for_each_entry(rows, |place, entry| {
                if !entry.is_modelled() {
                    part.without_events += entry.count;
                    return;
                }
                let mut hasher = FxHasher::default();
                for (x, margin) in entry.key().chain([entry.key().sum()]).zip(&mut part.margins) {
                    hasher.write_u64(x);
                    *margin.entry(x).or_default() += entry.count;
                }
                let hash = hasher.finish();
                part.shards[hash as usize % SHARDS].push((hash, task * TASK_ROWS + place));
            })?;
            Ok::<_, Error>(part)
        })?;

        let mut columns = pool.map("merge", 0..=dimensions, |column| {
            let mut merged = FxHashMap::<_, f64>::default();
            for (&x, entities) in parts.iter().flat_map(|part| &part.margins[column]) {
                *merged.entry(x).or_default() += entities;
            }
            merged.remove(&0);
            let mut values =
                Vec::from_iter(merged.into_iter().map(|(x, entities)| (x as f64, entities)));
            values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            Margin(values)
        })?;

        let values = rows.as_slice().expect("the layout is standard");
        let entry = |row: usize| form.split(&values[row * rows.ncols()..][..rows.ncols()]);
        let shards = pool.map("merge", 0..SHARDS, |shard| {
            let members = || parts.iter().flat_map(|part| &part.shards[shard]);
            // Only rows that share a hash need to be fetched and compared.
            let mut is_shared =
                FxHashMap::with_capacity_and_hasher(members().count(), Default::default());
            for &(hash, _) in members() {
                is_shared.entry(hash).and_modify(|shared| *shared = true).or_insert(false);
            }
            let (mut shared, mut key) =
                (FxHashMap::<Vec<u64>, (usize, f64)>::default(), Vec::new());
            for entry in members().filter(|(hash, _)| is_shared[hash]).map(|&(_, row)| entry(row)) {
                key.splice(.., entry.key());
                match shared.get_mut(&key) {
                    Some((rows, count)) => (*rows, *count) = (*rows + 1, *count + entry.count),
                    None => drop(shared.insert(key.clone(), (1, entry.count))),
                }
            }
            let cells = shared.len() + is_shared.values().filter(|&&shared| !shared).count();
            let repeated = shared.into_iter().filter(|(_, (rows, _))| *rows > 1);
            (cells as u64, Vec::from_iter(repeated.map(|(cell, (_, count))| (cell, count))))
        })?;
        Ok(Self {
            totals: columns.pop().expect("the totals come last"),
            columns,
            without_events: parts.iter().map(|part| part.without_events).sum(),
            cells: shards.iter().map(|shard| shard.0).sum(),
            repeated: shards.into_iter().flat_map(|shard| shard.1).collect(),
        })
    }
}
