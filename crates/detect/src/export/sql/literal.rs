//! Names and constants, spelled so that all three databases read them alike.

pub(super) fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn strings(texts: &[impl AsRef<str>]) -> String {
    Vec::from_iter(texts.iter().map(|text| string(text.as_ref()))).join(", ")
}

/// Without an exponent, DuckDB would read a decimal. With only the digits that tell a double from
/// its neighbours, SQLite would now and then read a neighbour.
pub(super) fn number(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e9 {
        format!("{value}e0")
    } else {
        format!("{value:.17e}")
    }
}

pub(super) fn double(expression: &str) -> String {
    format!("CAST({expression} AS DOUBLE PRECISION)")
}
