//! The verdicts, and the shares of a batch that lead to them.

use std::fmt;

use serde::Serialize;

use crate::Error;

/// The shares of a batch from which it gets a worse verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limits {
    /// 0.05 by default.
    pub warn: f64,
    /// 0.1 by default.
    pub fail: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { warn: 0.05, fail: 0.1 }
    }
}

impl Limits {
    /// Says what is wrong with them, if anything.
    pub fn check(self) -> Result<Self, Error> {
        for (option, share) in [("fail", self.fail), ("warn", self.warn)] {
            let rule = "above 0 and at most 1, or a percentage such as 5%";
            Error::check_setting(share > 0.0 && share <= 1.0, option, rule, share)?;
        }
        let rule = format_args!("at most the share that fails, which is {}", self.fail);
        Error::check_setting(self.warn <= self.fail, "warn", rule, self.warn)?;
        Ok(self)
    }

    /// The verdict on a batch of which `fraction` is flagged.
    pub fn verdict(self, fraction: f64) -> Verdict {
        if fraction >= self.fail {
            Verdict::Fail
        } else if fraction >= self.warn {
            Verdict::Warn
        } else {
            Verdict::Pass
        }
    }
}

/// How a batch compares with the training rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Below both limits.
    Pass,
    /// From [`Limits::warn`].
    Warn,
    /// From [`Limits::fail`].
    Fail,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Rounded down to two decimals, so that a share below a limit never reads as that limit.
pub(super) fn percent(share: f64) -> f64 {
    (share * 1e4 + 1e-6).floor() / 100.0
}
