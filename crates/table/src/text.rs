//! Users' text in messages.

use std::fmt::Display;

pub(crate) use isogrove_data::{TextColumn, excerpt, printable};

/// The first few `items`, for a message.
pub(crate) fn listed(items: &[impl Display]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub(crate) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
