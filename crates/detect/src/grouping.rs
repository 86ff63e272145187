//! Divides a block's rows by category, and shares out work on groups of any sizes.

use std::collections::BTreeMap;

use isogrove_data::TextColumn;
use isogrove_scheduler::Pool;
use rustc_hash::FxHashMap;

use crate::{Error, LIGHT_TASK_ROWS};

/// Those of `rows` that have each name, ascending. Spaces around a name do not count.
pub(crate) fn by_name<'a>(
    names: &'a TextColumn,
    rows: Option<&[u32]>,
    pool: &Pool,
) -> Result<BTreeMap<&'a [u8], Vec<usize>>, Error> {
    let count = rows.map_or(names.len(), <[u32]>::len);
    let parts = pool.map("group", (0..count).step_by(LIGHT_TASK_ROWS), |first| {
        let mut members = FxHashMap::<_, Vec<_>>::default();
        for place in first..count.min(first + LIGHT_TASK_ROWS) {
            let row = rows.map_or(place, |rows| rows[place] as usize);
            members.entry(names.bytes(row).trim_ascii()).or_default().push(row);
        }
        members
    })?;
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (name, rows) in parts.into_iter().flatten() {
        members.entry(name).or_default().extend(rows);
    }
    Ok(members)
}

/// Does `work` on each of `jobs`, and keeps the workers busy whatever their sizes: large jobs have
/// the pool in turn, and the small ones are a task each.
pub(crate) fn share_out<J: Send, T: Send>(
    name: &'static str,
    jobs: impl IntoIterator<Item = J>,
    size: impl Fn(&J) -> usize,
    pool: &Pool,
    work: impl Fn(J) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let jobs = Vec::from_iter(jobs);
    let large = jobs.iter().map(&size).sum::<usize>() / (4 * pool.workers());
    let (large, small): (Vec<_>, Vec<_>) =
        jobs.into_iter().enumerate().partition(|(_, job)| size(job) > large);
    let work = |(place, job)| (place, work(job));
    let mut results = if small.is_empty() { Vec::new() } else { pool.map(name, small, work)? };
    results.extend(large.into_iter().map(work));
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}
