//! Formats that have a line for each row.

use isogrove_scheduler::{Pipeline, Pool};

use super::cell::push_tab_separated;
use super::field::{Field, RowOrder};
use super::output::Output;
use crate::Error;

/// Writes `count` lines in order, in bounded memory. Tasks call `line` to append each one, without
/// its line feed, and may call it more than once.
pub fn write_lines(
    output: &mut Output,
    count: usize,
    pool: &Pool,
    line: impl Fn(&mut Vec<u8>, usize) + Sync,
) -> Result<(), Error> {
    write_pieces(output, count, pool, |text, place| {
        line(text, place);
        text.push(b'\n');
    })
}

fn write_pieces(
    output: &mut Output,
    count: usize,
    pool: &Pool,
    line: impl Fn(&mut Vec<u8>, usize) + Sync,
) -> Result<(), Error> {
    const PIECE_BYTES: usize = 128 << 10;
    let mut first = Vec::new();
    (0..count.min(1)).for_each(|place| line(&mut first, place));
    let piece_lines = PIECE_BYTES.div_ceil(first.len() + 64);
    let make = |(): &mut (), piece: usize, text: &mut Vec<u8>| {
        text.clear();
        for place in (piece * piece_lines..count).take(piece_lines) {
            line(text, place);
        }
    };
    let pieces = count.div_ceil(piece_lines);
    Pipeline::default().run(
        pool,
        "write lines",
        pieces,
        make,
        |_, _, text| output.write_bytes(text),
        |_, ()| (),
    )
}

pub(super) fn tsv_header(names: &[&str]) -> Vec<u8> {
    let mut line = Vec::new();
    for name in names {
        push_tab_separated(&mut line, name.as_bytes());
        line.push(b'\t');
    }
    line.pop();
    line.push(b'\n');
    line
}

pub(super) fn write_tsv(
    output: &mut Output,
    fields: &[Field],
    order: RowOrder,
    pool: &Pool,
) -> Result<(), Error> {
    write_lines(output, order.count(), pool, |text, place| {
        let mut cell = Vec::new();
        for field in fields {
            cell.clear();
            field.push(&mut cell, order.row(place));
            match field {
                Field::Number { .. } => text.extend(&cell),
                _ => push_tab_separated(text, &cell),
            }
            text.push(b'\t');
        }
        text.pop();
    })
}

/// As lines, or else as the next rows of an array that has `array_rows` so far.
pub(super) fn write_json(
    output: &mut Output,
    names: &[&str],
    fields: &[Field],
    order: RowOrder,
    array_rows: Option<usize>,
    pool: &Pool,
) -> Result<(), Error> {
    let keyed = names.iter().zip(fields).enumerate().map(|(place, (name, field))| {
        (format!("{}{}:", if place == 0 { '{' } else { ',' }, serde_json::json!(name)), field)
    });
    let columns = Vec::from_iter(keyed);
    let push_string = |text: &mut Vec<u8>, cell: &str| match cell {
        "" => text.extend(b"null"),
        _ => serde_json::to_writer(text, cell).expect("a vector takes any write"),
    };
    write_pieces(output, order.count(), pool, |text, place| {
        let row = order.row(place);
        if let Some(earlier) = array_rows {
            text.extend(if earlier + place == 0 { b"[\n" } else { b",\n" });
        }
        for (key, field) in &columns {
            text.extend(key.as_bytes());
            match field {
                Field::Text(cells) => push_string(text, &cells.text(row)),
                Field::Sparse(rows, cells) => push_string(
                    text,
                    &String::from_utf8_lossy(super::field::sparse_cell(rows, cells, row)),
                ),
                Field::Word(words) => push_string(text, words.get(row)),
                Field::Number { values, .. } if !values[row].is_finite() => text.extend(b"null"),
                _ => field.push(text, row),
            }
        }
        text.push(b'}');
        text.extend(array_rows.is_none().then_some(b'\n'));
    })
}
