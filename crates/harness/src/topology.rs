//! Where each CPU sits in the machine, as Linux describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// One hardware thread.
#[derive(Clone, Copy, Debug)]
struct Cpu {
    number: usize,
    node: Option<u32>,
    socket: i32,
    core: i32,
}

/// Empty where the system does not say.
#[derive(Debug)]
pub(crate) struct Topology(Vec<Cpu>);

/// The entries of `folder` that are called `prefix` and a number, by that number.
fn numbered<T: std::str::FromStr>(folder: &Path, prefix: &str) -> impl Iterator<Item = T> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(move |entry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok())
}

impl Topology {
    pub(crate) fn this() -> Self {
        Self::read(Path::new("/sys/devices/system/cpu"))
    }

    fn read(root: &Path) -> Self {
        let cpu = |number| {
            let folder = root.join(format!("cpu{number}"));
            let id = |name| {
                fs::read_to_string(folder.join("topology").join(name)).ok()?.trim().parse().ok()
            };
            let node = numbered(&folder, "node").next();
            Some(Cpu { number, node, socket: id("physical_package_id")?, core: id("core_id")? })
        };
        Self(numbered(root, "cpu").filter_map(cpu).collect())
    }

    fn count<T: Ord>(&self, key: impl Fn(&Cpu) -> Option<T>) -> Option<usize> {
        Some(BTreeSet::from_iter(self.0.iter().filter_map(key)).len()).filter(|&count| count > 0)
    }

    pub(crate) fn sockets(&self) -> Option<usize> {
        self.count(|cpu| Some(cpu.socket))
    }

    pub(crate) fn numa_nodes(&self) -> Option<usize> {
        self.count(|cpu| cpu.node)
    }

    pub(crate) fn threads_per_core(&self) -> Option<usize> {
        Some(self.0.len().div_ceil(self.count(|cpu| Some((cpu.socket, cpu.core)))?))
    }

    /// The `allowed` CPUs: one of every core, node by node, before any core's second thread.
    pub(crate) fn cores_first(&self, allowed: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut taken = BTreeMap::new();
        let mut places = Vec::from_iter(allowed.into_iter().map(|number| {
            let cpu = self.0.iter().find(|cpu| cpu.number == number);
            let thread = cpu.map(|cpu| {
                *taken.entry((cpu.socket, cpu.core)).and_modify(|n| *n += 1).or_insert(0)
            });
            (thread, cpu.map(|cpu| (cpu.socket, cpu.node)), number)
        }));
        places.sort_unstable();
        places.into_iter().map(|place| place.2).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sockets_with_adjacent_hyperthreads() {
        let root = tempfile::tempdir().unwrap();
        for cpu in 0..8 {
            let (folder, socket) = (root.path().join(format!("cpu{cpu}")), cpu / 2 % 2);
            fs::create_dir_all(folder.join(format!("node{socket}"))).unwrap();
            fs::create_dir(folder.join("topology")).unwrap();
            fs::write(folder.join("topology/physical_package_id"), format!("{socket}\n")).unwrap();
            fs::write(folder.join("topology/core_id"), format!("{}\n", cpu / 4)).unwrap();
        }
        fs::create_dir(root.path().join("cpufreq")).unwrap();
        let machine = Topology::read(root.path());
        assert_eq!(
            [machine.sockets(), machine.numa_nodes(), machine.threads_per_core()],
            [Some(2); 3]
        );
        assert_eq!(machine.cores_first(0..8), [0, 4, 2, 6, 1, 5, 3, 7]);
        assert_eq!(machine.cores_first([1, 2, 3, 5]), [1, 5, 2, 3]);
        assert_eq!(Topology::read(&root.path().join("none")).sockets(), None);
    }
}
