//! Refuses work that cannot fit in memory, before the system would kill the process for it.

#[cfg(target_os = "linux")]
mod huge_pages;

use std::fmt::Display;
use std::fs::read_to_string;
use std::path::Path;

#[cfg(target_os = "linux")]
pub use huge_pages::HugePages;

/// Smaller requests are granted unseen, and so this much is kept back from the larger ones.
const SMALL: u64 = 8 << 20;

/// Some work needs more memory than the process may take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} need about {}, and memory has room for {}", size(*.needed), size(*.available))]
pub struct OutOfMemory {
    what: String,
    needed: u64,
    available: u64,
}

/// An error unless `bytes` more fit in memory. `what` is a plural, such as "500 trees".
pub fn ensure(bytes: u64, what: impl Display) -> Result<(), OutOfMemory> {
    match (bytes >= SMALL).then(available) {
        Some(available) if available < bytes => {
            Err(OutOfMemory { what: what.to_string(), needed: bytes, available })
        }
        _ => Ok(()),
    }
}

/// How many more bytes this process may take, under the tightest of these limits: the machine's
/// memory and swap, its cgroup and those above it, `ulimit -v` and `ulimit -d`.
pub fn available() -> u64 {
    let status = read_to_string("/proc/self/status").unwrap_or_default();
    let used = |field: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
        line.and_then(|kilobytes| kilobytes.trim().parse::<u64>().ok()).unwrap_or(0) << 10
    };
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // Zero means that the system does not tell.
    let machine = (system.total_memory() > 0).then(|| system.total_memory() + system.free_swap());
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    // Mapped files do not count, because their pages can be dropped.
    let resident = used("RssAnon:") + used("RssShmem:");
    let limits = [
        (machine, resident),
        (cgroup_limit(&groups, Path::new("/sys/fs/cgroup")), resident),
        #[cfg(unix)]
        (rlimit::Resource::AS.get_soft().ok(), used("VmSize:")),
        #[cfg(unix)]
        (rlimit::Resource::DATA.get_soft().ok(), used("VmData:")),
    ];
    let room = |(limit, used): (Option<u64>, u64)| Some(limit?.saturating_sub(used + SMALL));
    limits.into_iter().filter_map(room).min().unwrap_or(u64::MAX)
}

/// The least limit on the `groups` that `/proc/self/cgroup` lists, and on their ancestors.
fn cgroup_limit(groups: &str, mount: &Path) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read = |group| read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}

fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).clamp(2, 5);
    let unit = ["MiB", "GiB", "TiB", "PiB"][power as usize - 2];
    format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_ancestor_limits_a_cgroup() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/step/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "7000\n"),
            ("memory/job/memory.limit_in_bytes", "3000\n"),
        ] {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, limit).unwrap();
        }
        let limit = |groups| cgroup_limit(groups, mount.path());
        assert_eq!(limit("0::/slurm/job/step\n"), Some(4000));
        assert_eq!(limit("5:cpu:/slurm\n4:blkio,memory:/job/step\n0::/\n"), Some(3000));
        // A container sees its own group at the root, under the host's name for it.
        assert_eq!(limit("4:memory:/docker/1f\n"), Some(7000));
        assert_eq!(limit("5:cpu:/job\n0::/user\n"), None);
    }

    #[test]
    fn a_refusal_says_what_is_needed() {
        let message = ensure(3 << 50, "9 trees").unwrap_err().to_string();
        assert!(message.starts_with("9 trees need about 3.0 PiB, and memory has room for "));
        assert_eq!(ensure(2 * SMALL, "9 trees"), Ok(()));
    }
}
