//! Where, and by what, something was measured.

use std::fmt;

use isogrove_forest::InstructionSet;
use isogrove_scheduler::available_cpus;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::topology::Topology;

/// The computer, as far as this process may use it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The SLURM node, or else the host.
    pub name: String,
    /// The processor's model.
    pub cpu: String,
    /// Hardware threads within the affinity mask and the cgroup quota.
    pub usable_cpus: usize,
    /// Physical cores of the whole computer.
    pub cores: Option<usize>,
    /// Its processor packages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sockets: Option<usize>,
    /// Its NUMA nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub numa_nodes: Option<usize>,
    /// Hardware threads for each core; two with hyperthreading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads_per_core: Option<usize>,
    /// The widest vector instructions that scoring can use.
    pub instructions: String,
    /// The operating system's kernel.
    pub kernel: String,
}

impl Machine {
    /// The one that this process runs on.
    pub fn this() -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let brand =
            system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        let topology = Topology::this();
        Self {
            name: std::env::var("SLURMD_NODENAME")
                .ok()
                .or_else(System::host_name)
                .unwrap_or_default(),
            cpu: brand.unwrap_or(std::env::consts::ARCH).to_owned(),
            usable_cpus: available_cpus(),
            cores: System::physical_core_count(),
            sockets: topology.sockets(),
            numa_nodes: topology.numa_nodes(),
            threads_per_core: topology.threads_per_core(),
            instructions: InstructionSet::best().name().to_owned(),
            kernel: System::kernel_long_version(),
        }
    }

    /// Whether the two should be equally fast, whatever their names.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.cpu, self.usable_cpus, self.cores, &self.instructions)
            == (&other.cpu, other.usable_cpus, other.cores, &other.instructions)
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, usable CPUs: {})", self.name, self.cpu, self.usable_cpus)
    }
}

/// The build of isogrove.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// Its release.
    pub version: String,
    /// Whether debug assertions were on.
    pub debug: bool,
}

impl Program {
    /// The one that is running.
    pub fn this() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), debug: cfg!(debug_assertions) }
    }
}
