//! Weka's ARFF, with dense or sparse rows.

use super::Declared;
use super::lines::{Lines, Rewritten};
use crate::read::source::Source;
use crate::text::lossy;
use crate::{MAX_COLUMNS, ReadFault};

const FORMAT: &str = "ARFF";

pub(in crate::read) fn open(source: Source) -> Result<(Source, Declared), ReadFault> {
    let is_pipe = source.is_pipe();
    let mut lines = Lines::new(source.into_reader());
    let mut names = Vec::new();
    // What a sparse row means by leaving an attribute out: zero, or the first of its levels.
    let mut defaults = Vec::new();
    loop {
        let Some(mut line) = lines.next()? else {
            return Err(ReadFault::Unreadable { format: FORMAT, cause: "it has no @data".into() });
        };
        match &word(&mut line, b" \t").to_ascii_lowercase()[..] {
            b"" | b"@relation" | b"@inputs" | b"@input" | b"@outputs" | b"@output" => {}
            b"@data" => break,
            b"@attribute" if names.len() == MAX_COLUMNS => return Err(ReadFault::TooManyColumns),
            b"@attribute" => {
                names.push(lossy(&word(&mut line, b" \t{")));
                if line.eq_ignore_ascii_case(b"relational") {
                    return Err(lines.fault(FORMAT, "relational attributes are not read"));
                }
                let first_level = line.strip_prefix(b"{").map(|mut rest| word(&mut rest, b",}"));
                defaults.push(first_level.unwrap_or_else(|| b"0".into()));
            }
            _ => return Err(lines.fault(FORMAT, "expected @attribute or @data")),
        }
    }
    if names.is_empty() {
        return Err(lines.fault(FORMAT, "no @attribute comes before @data"));
    }
    let split = move |line: &[u8], cells: &mut [Vec<u8>]| match line.strip_prefix(b"{") {
        Some(pairs) => split_sparse(pairs, &defaults, cells),
        None => split_dense(line, cells),
    };
    let text = Source::of_text(Rewritten::new(FORMAT, lines, names.len(), split), is_pipe)?;
    Ok((text, Declared { names: Some(names), ..Declared::default() }))
}

fn split_dense(line: &[u8], cells: &mut [Vec<u8>]) -> Result<(), String> {
    let mut found = 0;
    // Tabs or spaces may stand for the commas, which otherwise allow unquoted spaces.
    for ends in [&b",%"[..], b", \t%"] {
        let mut rest = line;
        found = 0;
        // A row may end in its weight, in braces, and in a comment.
        while !matches!(rest, [] | [b'%' | b'{', ..]) {
            let cell = cells.get_mut(found);
            take_word(&mut rest, ends, cell.unwrap_or(&mut Vec::new()));
            found += 1;
            rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
        }
        if found + 1 == cells.len() && line.ends_with(b",") {
            cells[found].clear();
            found += 1;
        }
        if found == cells.len() {
            return Ok(());
        }
    }
    Err(format!("expected {} values, found {found}", cells.len()))
}

fn split_sparse(
    mut rest: &[u8],
    defaults: &[Vec<u8>],
    cells: &mut [Vec<u8>],
) -> Result<(), String> {
    cells.clone_from_slice(defaults);
    while !rest.trim_ascii_start().starts_with(b"}") {
        let index = lossy(&word(&mut rest, b" \t,}")).parse::<usize>().ok();
        let cell = index.and_then(|index| cells.get_mut(index));
        take_word(&mut rest, b",}", cell.ok_or("expected the index of an attribute")?);
        rest = rest.strip_prefix(b",").unwrap_or(rest);
    }
    Ok(())
}

fn word(rest: &mut &[u8], ends: &[u8]) -> Vec<u8> {
    let mut word = Vec::new();
    take_word(rest, ends, &mut word);
    word
}

/// Takes a quoted word, or a bare one up to any of `ends`, and the spaces around it.
fn take_word(rest: &mut &[u8], ends: &[u8], word: &mut Vec<u8>) {
    word.clear();
    *rest = rest.trim_ascii_start();
    if let [quote @ (b'\'' | b'"'), after @ ..] = *rest {
        *rest = after;
        while let Some(byte) = rest.split_off_first().filter(|byte| *byte != quote) {
            word.push(match (byte, (*byte == b'\\').then(|| rest.split_off_first()).flatten()) {
                (_, Some(b'n')) => b'\n',
                (_, Some(b'r')) => b'\r',
                (_, Some(b't')) => b'\t',
                (_, Some(&byte)) | (&byte, None) => byte,
            });
        }
    } else {
        let (bare, after) = rest.split_at(rest.iter().take_while(|it| !ends.contains(it)).count());
        word.extend_from_slice(bare.trim_ascii_end());
        *rest = after;
    }
    *rest = rest.trim_ascii_start();
}
