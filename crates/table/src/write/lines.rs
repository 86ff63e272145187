//! Formats that have a line for each row.

use isogrove_scheduler::{Pipeline, Pool};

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
    const PIECE_BYTES: usize = 128 << 10;
    let mut first = Vec::new();
    (0..count.min(1)).for_each(|place| line(&mut first, place));
    let piece_lines = PIECE_BYTES.div_ceil(first.len() + 64);
    let make = |(): &mut (), piece: usize, text: &mut Vec<u8>| {
        text.clear();
        for place in (piece * piece_lines..count).take(piece_lines) {
            line(text, place);
            text.push(b'\n');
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

pub(super) fn write_json(
    output: &mut Output,
    names: &[&str],
    fields: &[Field],
    order: RowOrder,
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
    write_lines(output, order.count(), pool, |text, place| {
        let row = order.row(place);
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
    })
}
