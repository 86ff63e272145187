//! One `SELECT`, in the SQL that DuckDB, SQLite and PostgreSQL share.
//!
//! Its subqueries, from the inside out, fetch the cells (`c0`, `c1`, ...), read their values (`v0`),
//! and encode those (`x0`) for the trees. Each also hands on the kept columns (`k0`) and the number
//! of the row's group (`g`). Names from the table appear only in the innermost and the outermost.

mod cell;
mod literal;
mod trees;

use std::collections::BTreeSet;

use isogrove_data::{Column, Kind, Schema, excerpt};

use self::literal::{double, name, number, string};
use super::{Scoring, name_of, text};
use crate::calendar::Part;
use crate::encoder::{Encoding, Form};
use crate::{Error, Missing};

const SCORE: &str = "AnomalyScore";
/// PostgreSQL's limit for a table, which is the lowest.
const MOST_COLUMNS: usize = 1600;
/// What leaves room, in the parser of SQLite before 3.46, for a query around this one.
const MOST_NESTED_CASES: u8 = 9;

/// Without a limit, a database would merge the subqueries, and read a cell again at every split.
/// One that is no constant also lowers PostgreSQL's estimate of the work, and so mostly keeps it
/// from compiling the trees to machine code, which takes far longer than it saves.
const FENCE: &str = "LIMIT (SELECT 1000000000000000) OFFSET 0";

pub(super) fn write(
    schema: &Schema,
    missing: Missing,
    groups: &[Scoring],
    table: &str,
    keep: &[String],
) -> Result<String, Error> {
    let own = Vec::from_iter(schema.features.iter().chain(&schema.category).map(name_of));
    let width = groups.iter().map(|group| group.columns.len()).max().unwrap_or(0);
    let keep = match keep {
        [] if width + own.len() >= MOST_COLUMNS => Vec::new(),
        [] => Vec::from_iter(own.iter().filter(|own| !own.eq_ignore_ascii_case(SCORE))),
        given => Vec::from_iter(given),
    };
    check_limits(groups, width + keep.len())?;
    check_names(&own)?;
    keep.iter().try_for_each(|kept| text(kept.as_bytes()).map(drop))?;

    // Unqualified, a name that SQLite does not know would be taken for a string.
    let source = |column: &str| format!("source.{}", name(column));
    let mut carried = Vec::from_iter((0..keep.len()).map(|place| format!("k{place}")));
    let mut cells = aliased('k', keep.iter().map(|kept| source(kept)));
    if let Some(column) = &schema.category {
        let names: Result<Vec<_>, _> = groups.iter().map(|group| text(group.category)).collect();
        let cases = (0..).zip(names?).map(|(g, own)| format!(" WHEN {} THEN {g}", string(own)));
        let cell = cell::trimmed(&source(&name_of(column)));
        cells.push(format!("CASE {cell}{} END AS g", String::from_iter(cases)));
        carried.push("g".into());
    }
    let features = || schema.features.iter().zip(&own);
    cells.extend(aliased('c', features().map(|(column, own)| cell::fetch(column, &source(own)))));

    let value =
        |(place, column)| cell::value(column, &format!("c{place}"), missing != Missing::Skip);
    let values = aliased('v', schema.features.iter().enumerate().map(value));

    let by_group = |of_group: &dyn Fn(&Scoring) -> Result<String, Error>| {
        if schema.category.is_none() {
            return of_group(&groups[0]);
        }
        let case = |(g, group)| Ok(format!("\n  WHEN {g} THEN {}", of_group(group)?));
        let cases: Result<String, Error> = groups.iter().enumerate().map(case).collect();
        Ok(format!("CASE g{} END", cases?))
    };
    let encoded = (0..width).map(|place| {
        by_group(&|group| match group.columns.get(place) {
            Some(own) => encode(group, own, &schema.features[own.feature], missing),
            None => Ok("0".into()),
        })
    });
    let encoded = aliased('x', encoded.collect::<Result<Vec<_>, _>>()?);

    let unscored = String::from_iter((0..width).map(|x| format!(" WHEN x{x} IS NULL THEN NULL")));
    let exponent = by_group(&|group| {
        Ok(format!("{} * {}", number(group.exponent_per_unit()), trees::sum(group.forest)))
    })?;
    let score = format!("CASE{unscored}\n  ELSE POWER(2e0, {exponent}) END AS {}", name(SCORE));
    let results = keep.iter().enumerate().map(|(k, kept)| format!("k{k} AS {}", name(kept)));

    let select = |columns: &[String], from: &str| {
        format!("SELECT\n  {}\nFROM {from}", columns.join(",\n  "))
    };
    let mut from = format!("{} AS source", table_name(table)?);
    let stages = [
        ("fetched", cells),
        ("parsed", [&carried[..], &values].concat()),
        ("encoded", [&carried[..], &encoded].concat()),
    ];
    for (alias, columns) in stages {
        from = format!("({}\n{FENCE}) AS {alias}", select(&columns, &from));
    }
    Ok(select(&Vec::from_iter(results.chain([score])), &from) + "\n")
}

fn aliased(letter: char, expressions: impl IntoIterator<Item = String>) -> Vec<String> {
    (0..).zip(expressions).map(|(place, own)| format!("{own} AS {letter}{place}")).collect()
}

/// What [`Encoding::fill`] does, or NULL for a row that gets no score.
fn encode(
    group: &Scoring,
    own: &Encoding,
    column: &Column,
    missing: Missing,
) -> Result<String, Error> {
    let value = format!("v{}", own.feature);
    let (gap, odd) = own.stand_ins(missing);
    let [gap, odd] =
        [gap, odd].map(|own| if missing == Missing::Skip { "NULL".into() } else { number(own) });
    let floor = |seconds: u32| format!("FLOOR({value} / {seconds})");
    let of_value = match &own.form {
        Form::Levels(_, codes) => {
            let case = |(level, &code)| format!(" WHEN {} THEN {}", string(level), number(code));
            let cases = String::from_iter(group.levels(own)?.into_iter().zip(codes).map(case));
            let other = number(codes[codes.len() - 1]);
            return Ok(double(&format!("CASE {value} WHEN '' THEN {gap}{cases} ELSE {other} END")));
        }
        _ if column.kind == Kind::Category => {
            return Err(Error::Damaged("a category has no levels".into()));
        }
        Form::Number | Form::Part(Part::Whole) => value.clone(),
        Form::Until(latest) => {
            let (latest, typical) = (number(*latest), number(own.typical));
            format!("CASE WHEN {value} > {latest} THEN {typical} ELSE {value} END")
        }
        Form::Part(Part::Weekday) => format!("{0} + 3 - 7 * FLOOR(({0} + 3) / 7)", floor(86_400)),
        Form::Part(Part::Hour) => format!("{} - 24 * {}", floor(3600), floor(86_400)),
        Form::Part(Part::HourAndWeekend) => {
            return Err(Error::Damaged("a date has an unknown part".into()));
        }
    };
    let (gaps, invalid) = (cell::gap_values(column), cell::INVALID);
    Ok(format!(
        "CASE WHEN {value} IN ({gaps}) THEN {gap} WHEN {value} = {invalid} THEN {odd} ELSE {of_value} END"
    ))
}

fn table_name(table: &str) -> Result<String, Error> {
    let whole = table.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let parts = whole.map_or_else(|| Vec::from_iter(table.split('.')), |whole| vec![whole]);
    let is_named = parts.iter().all(|part| !part.is_empty() && !part.contains('\0'));
    Error::check_setting(is_named, "table", "a name", excerpt(table))?;
    Ok(Vec::from_iter(parts.into_iter().map(name)).join("."))
}

fn check_limits(groups: &[Scoring], columns: usize) -> Result<(), Error> {
    let why = if columns >= MOST_COLUMNS {
        format!(
            "it needs {columns} columns, and SQL allows fewer than {MOST_COLUMNS}; fit it on fewer"
        )
    } else if groups.iter().any(|group| trees::deepest(group.forest) > MOST_NESTED_CASES) {
        "its trees are too deep for SQL; fit it with a smaller sample".into()
    } else {
        return Ok(());
    };
    Err(Error::CannotExport(why + ", or export it as ONNX"))
}

fn check_names(names: &[String]) -> Result<(), Error> {
    let mut seen = BTreeSet::new();
    for name in names {
        if text(name.as_bytes())?.is_empty() || !seen.insert(name.to_ascii_lowercase()) {
            let why =
                "needs a name of its own, whatever the case; rename it, and fit the model again";
            return Err(Error::CannotExport(format!("in SQL, column {} {why}", excerpt(name))));
        }
    }
    Ok(())
}
