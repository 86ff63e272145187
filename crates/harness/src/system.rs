//! What a measurement asks of the operating system: counters, and holding threads to CPUs.

pub(crate) use self::affinity::{Pinned, pin_worker};

/// The context switches and page faults of this process so far.
pub(crate) fn disturbances() -> Option<[u64; 2]> {
    #[cfg(unix)]
    {
        use nix::sys::resource::{UsageWho, getrusage};
        let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
        let switches = usage.voluntary_context_switches() + usage.involuntary_context_switches();
        Some([switches as u64, (usage.minor_page_faults() + usage.major_page_faults()) as u64])
    }
    #[cfg(not(unix))]
    None
}

#[cfg(target_os = "linux")]
mod affinity {
    use std::io;
    use std::sync::LazyLock;

    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    use crate::topology::Topology;

    const THIS_THREAD: Pid = Pid::from_raw(0);

    /// First read by a thread that is not pinned, since reading it comes before pinning.
    static ORDER: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let mask = sched_getaffinity(THIS_THREAD).unwrap_or_default();
        let allowed = (0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true));
        Topology::this().cores_first(allowed)
    });

    fn pin(worker: usize) -> io::Result<()> {
        let mut only = CpuSet::new();
        only.set(*ORDER.iter().cycle().nth(worker).ok_or(io::ErrorKind::Unsupported)?)?;
        Ok(sched_setaffinity(THIS_THREAD, &only)?)
    }

    /// A refusal is reported by [`Pinned::caller`], which meets it too.
    pub(crate) fn pin_worker(worker: usize) {
        let _ = pin(worker);
    }

    /// Holds the calling thread to worker 0's CPU until dropped.
    pub(crate) struct Pinned(CpuSet);

    impl Pinned {
        pub(crate) fn caller() -> io::Result<Self> {
            let before = Self(sched_getaffinity(THIS_THREAD)?);
            pin(0).map(|()| before)
        }
    }

    impl Drop for Pinned {
        fn drop(&mut self) {
            let _ = sched_setaffinity(THIS_THREAD, &self.0);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub(crate) fn pin_worker(_: usize) {}

    pub(crate) struct Pinned;

    impl Pinned {
        pub(crate) fn caller() -> std::io::Result<Self> {
            Err(std::io::Error::other("workers can be pinned only on Linux"))
        }
    }
}
