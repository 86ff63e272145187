//! Users' text in messages.

use std::fmt::Display;

pub(crate) use isogrove_data::{TextColumn, excerpt, printable};

/// The first few `items`, for a message.
pub(crate) fn listed(items: &[impl Display]) -> String {
    isogrove_data::listed(items, 12)
}

pub(crate) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
