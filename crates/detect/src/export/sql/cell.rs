//! Reads a cell in SQL as the table reader would, whatever type its column has in the database.
//!
//! A cell that the reader might understand and these expressions do not, such as `$1,200` or
//! `25 March 2024`, gives NULL. Its row then has no score, rather than a wrong one.

use isogrove_data::{Column, Kind};
use isogrove_table::{CURRENCIES, GapSpellings};

use super::literal::{double, number, string, strings};

/// SQLite has no NaN, so two numbers that no table holds stand for a gap and an invalid cell.
pub(super) const GAP: &str = "1.2341e307";
pub(super) const INVALID: &str = "1.2342e307";

const DIGITS: &str = "0123456789";
const PADDING: &str = "\r\t\n\u{a0} ";
/// Beside digits, padding and a currency, all that a formatted number may hold.
const NUMBER_MARKS: &str = "+-.,eE'’()%−–\u{202f}\u{2009}０１２３４５６７８９．，－＋％";
/// From the first of March to the first of each month.
const DAYS_BEFORE_MONTH: [u16; 12] = [306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275];

fn is_plain_number(column: &Column) -> bool {
    column.kind == Kind::Number && !column.notation.is_time_of_day
}

/// The cell of `source` as text, without its padding.
pub(super) fn trimmed(source: &str) -> String {
    format!("COALESCE(TRIM(CAST({source} AS TEXT), '{PADDING}'), '')")
}

/// The cell as [`value`] takes it. A number does not go through text, which SQLite would round.
pub(super) fn fetch(column: &Column, source: &str) -> String {
    if is_plain_number(column) { source.into() } else { trimmed(source) }
}

/// For a category its level, which is empty for a gap. Otherwise a number, [`GAP`] or [`INVALID`].
pub(super) fn value(column: &Column, cell: &str, takes_infinity: bool) -> String {
    let mut gaps = GapSpellings::of(column);
    let text = match is_plain_number(column) {
        true => format!("TRIM(CAST({cell} AS TEXT))"),
        false => cell.into(),
    };
    // SQLite lowers only ASCII, and the other databases lower every letter.
    let lowered = gaps.any_case.iter().map(|word| word.to_lowercase());
    gaps.any_case.extend(Vec::from_iter(lowered.filter(|word| !word.is_ascii())));
    let any_case = strings(&gaps.any_case);
    if column.kind == Kind::Category {
        let (exact, is_gap) = (strings(&gaps.exact), format!("LOWER({text}) IN ({any_case})"));
        return format!("CASE WHEN {text} IN ({exact}) OR {is_gap} THEN '' ELSE {text} END");
    }
    let cases = match column.kind {
        Kind::Boolean => boolean(&text),
        Kind::Date => date(&text),
        _ if column.notation.is_time_of_day => time_of_day(&text),
        _ => plain_number(cell, &text, takes_infinity),
    };
    let is_gap = format!("COALESCE(LOWER({text}), '') IN ('', '?', {any_case})");
    double(&format!("CASE WHEN {is_gap} THEN {GAP}\n    {} END", cases.join("\n    ")))
}

fn plain_number(cell: &str, text: &str, takes_infinity: bool) -> Vec<String> {
    let (value, lower) = (double(cell), format!("LOWER({text})"));
    let [above, below] = [f64::MAX, f64::MIN].map(|end| match takes_infinity {
        true => number(end),
        false => INVALID.into(),
    });
    let after_digits = format!("RTRIM(LTRIM(LTRIM({lower}, '+-'), '{DIGITS}'), '{DIGITS}')");
    let after_point = format!("RTRIM(LTRIM(LTRIM({lower}, '+-'), '.{DIGITS}'), '{DIGITS}')");
    let has_both_parts =
        format!("LTRIM({lower}, '+-.') NOT LIKE 'e%' AND RTRIM({lower}, '+-') NOT LIKE '%e'");
    let marks = format!("{DIGITS}{PADDING}{NUMBER_MARKS}");
    // What may be left of a cell that the reader understands. It takes a boolean for 0 or 1, but the
    // same word in a text for an invalid cell, and SQL cannot tell the two apart.
    let rests = CURRENCIES.iter().chain(&["", "true", "false"]);
    let rests = strings(&Vec::from_iter(rests.map(|own| own.trim_matches(|c| marks.contains(c)))));
    vec![
        format!("WHEN TRIM({text}, '+-.') = '' THEN {INVALID}"),
        format!("WHEN {after_digits} IN ('', '.') THEN {value}"),
        format!("WHEN {after_point} IN ('e', 'e+', 'e-') AND {has_both_parts} THEN {value}"),
        format!("WHEN LTRIM({lower}, '+') IN ('inf', 'infinity') THEN {above}"),
        format!("WHEN {lower} IN ('-inf', '-infinity') THEN {below}"),
        format!("WHEN TRIM({text}, {}) NOT IN ({rests}) THEN {INVALID}", string(&marks)),
    ]
}

fn boolean(text: &str) -> Vec<String> {
    vec![
        format!("WHEN LOWER({text}) IN ('true', 'yes', 't', 'y', '1', '1.0') THEN 1"),
        format!("WHEN LOWER({text}) IN ('false', 'no', 'f', 'n', '0', '0.0') THEN 0"),
        format!("WHEN TRIM({text}, '+-.,01') <> '' THEN {INVALID}"),
    ]
}

fn time_of_day(text: &str) -> Vec<String> {
    let hours = |time: &str| format!("({}) / 3600e0", seconds(time));
    vec![
        format!("WHEN {text} LIKE '__:%' THEN {}", hours(text)),
        format!("WHEN {text} LIKE '_:%' THEN {}", hours(&format!("'0' || {text}"))),
        format!("WHEN {text} NOT LIKE '%:%' THEN {INVALID}"),
    ]
}

fn date(text: &str) -> Vec<String> {
    let digits = format!("REPLACE(REPLACE(SUBSTR({text}, 1, 10), '-', ''), '/', '')");
    let is_iso = format!(
        "({text} LIKE '____-__-__%' OR {text} LIKE '____/__/__%' OR {text} LIKE '________' AND {text} NOT LIKE '%-%' AND {text} NOT LIKE '%/%')"
    );
    let time = format!(
        "CASE WHEN LENGTH({text}) <= 10 THEN 0 WHEN SUBSTR({text}, 11, 1) IN (' ', 'T') THEN {} END",
        seconds(&format!("SUBSTR({text}, 12)"))
    );
    let serial = double(text);
    let between = |low, high| format!("WHEN {serial} >= {low} AND {serial} < {high} THEN");
    let serial = format!(
        "CASE {} ROUND(({serial} - 25569) * 86400) {} {serial} {} {serial} / 1e3 ELSE {INVALID} END",
        between("2e4", "7e4"),
        between("6e8", "4e9"),
        between("6e11", "4e12"),
    );
    let lacks_digits =
        Vec::from_iter(DIGITS.chars().map(|digit| format!("{text} NOT LIKE '%{digit}%'")));
    let (exists, midnight) = day(&digits);
    vec![
        format!("WHEN {} THEN {INVALID}", lacks_digits.join(" AND ")),
        format!("WHEN {is_iso} AND LENGTH({digits}) = 8 AND {}", are_digits(&digits)),
        format!("  THEN CASE WHEN {exists} THEN {midnight} + {time} ELSE {INVALID} END"),
        format!(
            "WHEN {} OR {text} LIKE '%.0' AND TRIM({text}, '{DIGITS}') = '.' THEN {serial}",
            are_digits(text)
        ),
    ]
}

fn are_digits(text: &str) -> String {
    format!("TRIM({text}, '{DIGITS}') = ''")
}

/// Whether eight `digits` name a day, and the seconds from 1970 at which it starts.
fn day(digits: &str) -> (String, String) {
    let part = |start, length| format!("CAST(SUBSTR({digits}, {start}, {length}) AS INTEGER)");
    let (year, month, day) = (part(1, 4), part(5, 2), part(7, 2));
    let is_leap = format!("{year} % 4 = 0 AND ({year} % 100 <> 0 OR {year} % 400 = 0)");
    let length = format!(
        "CASE WHEN {month} IN (4, 6, 9, 11) THEN 30 WHEN {month} <> 2 THEN 31 WHEN {is_leap} THEN 29 ELSE 28 END"
    );
    let exists = format!("{month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {length}");
    // A year that starts in March has its leap day last.
    let year = double(&format!("{year} - CASE WHEN {month} <= 2 THEN 1 ELSE 0 END"));
    let months =
        (1..).zip(DAYS_BEFORE_MONTH).map(|(month, days)| format!(" WHEN {month} THEN {days}"));
    let days = format!(
        "FLOOR({year} * 365.25e0) - FLOOR({year} / 100) + FLOOR({year} / 400) + CASE {month}{} END + {day}",
        String::from_iter(months)
    );
    (exists, format!("({days} - 719469) * 86400"))
}

/// From midnight, of `13:30` or `13:30:05.5`. Any offset after it is dropped.
fn seconds(time: &str) -> String {
    let part = |start| format!("SUBSTR({time}, {start}, 2)");
    let (hour, minute, rest) = (part(1), part(4), format!("SUBSTR({time}, 7)"));
    let is_clock = format!(
        "{time} LIKE '__:__%' AND {} AND {hour} < '24' AND {minute} < '60' AND TRIM({time}, ':.+-Z UTC{DIGITS}') = ''",
        are_digits(&format!("{hour} || {minute}"))
    );
    let second = format!("SUBSTR({rest}, 1, LENGTH({rest}) - LENGTH(LTRIM({rest}, '.{DIGITS}')))");
    let second = format!(
        "CASE WHEN {time} NOT LIKE '__:__:%' THEN 0 WHEN {rest} LIKE '__%' AND {} AND {} < '60' THEN {} END",
        are_digits(&part(7)),
        part(7),
        double(&second)
    );
    format!(
        "CASE WHEN {is_clock} THEN {} * 3600 + {} * 60 + {second} END",
        double(&hour),
        double(&minute)
    )
}

/// The numbers or dates that the user has declared to be gaps, and [`GAP`].
pub(super) fn gap_values(column: &Column) -> String {
    let added = GapSpellings::of(column).values.into_iter().map(number);
    Vec::from_iter([GAP.into()].into_iter().chain(added)).join(", ")
}
