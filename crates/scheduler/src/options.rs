//! The modes and placements, and their names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How a pool decides which thread runs which task.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// A loop on the caller's thread.
    Sequential,
    /// Workers take tasks from one channel and send results down another.
    #[serde(alias = "channel")]
    Parallel,
    /// Supersteps of one task a worker, with a barrier between them.
    Bsp,
    /// A parallel iterator on a rayon pool.
    Rayon,
    /// A Chase-Lev deque for each worker; one that runs dry steals from the others.
    #[default]
    WorkStealing,
}

impl Mode {
    /// Every mode, the baseline first.
    pub const ALL: [Self; 5] =
        [Self::Sequential, Self::Parallel, Self::Bsp, Self::Rayon, Self::WorkStealing];

    /// The name that is printed and parsed.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::Parallel => "parallel",
            Self::Bsp => "bsp",
            Self::Rayon => "rayon",
            Self::WorkStealing => "workstealing",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        if text.eq_ignore_ascii_case("channel") {
            return Ok(Self::Parallel);
        }
        find_by_name("mode", text, Self::ALL, Self::name)
    }
}

/// Where work stealing puts the tasks at the start of a run. The two agree at one and two workers.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// The first worker gets half of the tasks, and the others share the rest.
    #[default]
    Half,
    /// Every worker gets the same share.
    Even,
}

impl Placement {
    /// Every placement.
    pub const ALL: [Self; 2] = [Self::Half, Self::Even];

    /// The name that is printed and parsed.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Half => "half",
            Self::Even => "even",
        }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Placement {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        find_by_name("placement", text, Self::ALL, Self::name)
    }
}

/// Text that names no [`Mode`] or [`Placement`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} {text:?}; choose one of {choices}")]
pub struct UnknownName {
    kind: &'static str,
    text: String,
    choices: String,
}

fn find_by_name<T: Copy, const N: usize>(
    kind: &'static str,
    text: &str,
    all: [T; N],
    name: fn(T) -> &'static str,
) -> Result<T, UnknownName> {
    let found = all.into_iter().find(|&choice| name(choice).eq_ignore_ascii_case(text));
    found.ok_or_else(|| UnknownName {
        kind,
        text: text.to_owned(),
        choices: all.map(name).join(", "),
    })
}
