//! Rows grouped by the text of a column.

use std::collections::BTreeMap;

use isogrove_scheduler::Pool;
use rustc_hash::FxHashMap;

use crate::{Error, LIGHT_TASK_ROWS};

/// Which rows of a matrix belong to which category.
#[derive(Clone, Debug)]
pub struct Categories {
    /// By name. Each list is ascending.
    pub(crate) members: BTreeMap<Vec<u8>, Vec<usize>>,
    rows: usize,
}

impl Categories {
    /// Groups the rows `0..rows` by name. Spaces around a name do not count, and a row with an empty
    /// name is in no category.
    pub fn new<'a>(
        rows: usize,
        name: impl Fn(usize) -> &'a [u8] + Sync,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let parts = pool.map("group", (0..rows).step_by(LIGHT_TASK_ROWS), |first| {
            let mut members = FxHashMap::<_, Vec<_>>::default();
            for row in first..rows.min(first + LIGHT_TASK_ROWS) {
                members.entry(name(row).trim_ascii()).or_default().push(row);
            }
            members
        })?;
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (name, rows) in parts.into_iter().flatten() {
            members.entry(name.to_vec()).or_default().extend(rows);
        }
        Ok(Self { members, rows })
    }

    /// The categories with their rows, in order of name.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&[u8], &[usize])> {
        let all = self.members.iter().map(|(name, rows)| (&name[..], &rows[..]));
        all.filter(|(name, _)| !name.is_empty())
    }

    /// Checks that these are the categories of `rows` rows, and that they are `wanted`.
    pub(crate) fn check(categories: Option<&Self>, wanted: bool, rows: usize) -> Result<(), Error> {
        if categories.map(|categories| categories.rows) == wanted.then_some(rows) {
            Ok(())
        } else {
            Err(Error::CategoryMismatch)
        }
    }
}

/// Does `work` on each of `jobs`, and keeps the workers busy whatever their sizes: large jobs have
/// the pool in turn, and the small ones are a task each.
pub(crate) fn share_out<J: Send, T: Send>(
    name: &'static str,
    jobs: Vec<J>,
    size: impl Fn(&J) -> usize,
    pool: &Pool,
    work: impl Fn(J) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let large = jobs.iter().map(&size).sum::<usize>() / (4 * pool.workers());
    let (large, small): (Vec<_>, Vec<_>) =
        jobs.into_iter().enumerate().partition(|(_, job)| size(job) > large);
    let work = |(place, job)| (place, work(job));
    let mut results = pool.map(name, small, work)?;
    results.extend(large.into_iter().map(work));
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}
