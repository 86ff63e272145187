//! Counts, shares and users' text, as a page shows them.

use isogrove_data::{Column, printable};

/// Of a longer cell, only the start is shown.
const CELL_CHARACTERS: usize = 200;

pub(super) fn name(column: &Column) -> String {
    short(column.to_string().as_bytes())
}

/// On one line, with control characters spelt out.
pub(super) fn short(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    match text.char_indices().nth(CELL_CHARACTERS) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(&text).into_owned(),
    }
}

/// With its thousands set apart.
pub(super) fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// Such as `1 row` and `2,000 rows`.
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Only all is `100%`, and only none is `0%`.
pub(super) fn percent(share: f64) -> String {
    match 100.0 * share {
        0.0 => "0%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        99.5..100.0 => ">99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}
