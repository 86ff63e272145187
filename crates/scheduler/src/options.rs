//! The modes and placements, and their names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An enum whose one list of variants also gives `ALL`, their names, and how they are parsed.
macro_rules! choices {
    (
        $(#[$doc:meta])*
        $choice:ident, called $kind:literal {
            $($(#[$meta:meta])* $variant:ident = $name:literal $(| $alias:literal)?,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub enum $choice {
            $($(#[$meta])* #[serde(rename = $name $(, alias = $alias)?)] $variant,)*
        }

        impl $choice {
            /// Every one, in order.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// The name that is printed and parsed.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $choice {
            type Err = UnknownName;

            fn from_str(text: &str) -> Result<Self, UnknownName> {
                match &*text.to_ascii_lowercase() {
                    $($name $(| $alias)? => Ok(Self::$variant),)*
                    _ => Err(UnknownName {
                        kind: $kind,
                        text: text.to_owned(),
                        choices: [$($name),*].join(", "),
                    }),
                }
            }
        }
    };
}

choices! {
    /// How a pool decides which thread runs which task. The baseline comes first.
    Mode, called "mode" {
        /// A loop on the caller's thread.
        Sequential = "sequential",
        /// Workers take tasks from one channel and send results down another.
        Parallel = "parallel" | "channel",
        /// Supersteps of one task a worker, with a barrier between them.
        Bsp = "bsp",
        /// A parallel iterator on a rayon pool.
        Rayon = "rayon",
        /// A Chase-Lev deque for each worker; one that runs dry steals from the others.
        #[default]
        WorkStealing = "workstealing",
    }
}

choices! {
    /// Where work stealing puts the tasks at the start of a run. The two agree at one and two workers.
    Placement, called "placement" {
        /// The first worker gets half of the tasks, and the others share the rest.
        #[default]
        Half = "half",
        /// Every worker gets the same share.
        Even = "even",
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
