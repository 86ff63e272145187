//! Refuses work that cannot fit in memory, before the system would kill it.

use anyhow::{Result, ensure};
use indicatif::BinaryBytes;
use isogrove_detect::Detector;
use isogrove_table::{Layout, ReadFault};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The program, its threads and its buffers.
const FIXED_BYTES: u64 = 24 << 20;
/// A row's score and path length, its rank, and the room in which ranks are sorted.
const RESULT_BYTES: u64 = 36;
/// A short cell of text and its end.
const TEXT_BYTES: u64 = 16;
/// What a tree takes for each row of its sample, compiled or not.
const TREE_BYTES: u64 = 20;

/// The memory left for data by the least of the machine, its cgroup and `ulimit -v`.
fn room() -> u64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()),
    );
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    // Zero means that the system does not tell.
    let limit = if memory == 0 { u64::MAX } else { memory.saturating_add(system.free_swap()) };
    #[cfg(unix)]
    // Addresses run out before memory does, since room is reserved that is never touched.
    let limit = limit.min(rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX) / 3 * 2);
    limit.saturating_sub(FIXED_BYTES)
}

/// About what `detect` takes for each row. An explanation adds a score for each feature.
pub fn row_bytes(layout: &Layout, explains: bool) -> u64 {
    let numbers = layout.features.len() as u64 * if explains { 2 } else { 1 };
    let texts = layout.kept.len() + usize::from(layout.category.is_some()) + usize::from(explains);
    8 * numbers + RESULT_BYTES + TEXT_BYTES * texts as u64 + 2 * u64::from(layout.label.is_some())
}

/// How many rows of `row_bytes` can be held and ranked.
pub fn most_rows(row_bytes: u64) -> u64 {
    (room() / row_bytes).min(u32::MAX.into())
}

pub fn check_rows(rows: u64, row_bytes: u64) -> Result<(), ReadFault> {
    match most_rows(row_bytes) {
        most_rows if rows > most_rows => Err(ReadFault::TooManyRows { rows, most_rows }),
        _ => Ok(()),
    }
}

/// `--trees` and `--sample` can each be within their limits, and be too much together.
pub fn check_forest(detector: &Detector, rows: u64) -> Result<()> {
    let (trees, sample) = match detector {
        Detector::IsolationForest(forest) => (forest.trees, forest.sample),
        Detector::ExtendedIsolationForest(forest) => (forest.trees, forest.sample),
        _ => return Ok(()),
    };
    let sample = rows.min(sample as u64);
    let needed = trees as u64 * sample * TREE_BYTES;
    ensure!(
        needed < FIXED_BYTES || needed <= room(),
        "{trees} trees on {sample} rows each need about {}, and memory has room for {}; lower --trees or --sample",
        BinaryBytes(needed),
        BinaryBytes(room())
    );
    Ok(())
}
