//! JSON Lines. Each key is a column, and those of a nested object are named `outer.inner`.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use foldhash::HashMap;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Declared;
use super::lines::{Lines, Rewritten};
use crate::read::signature::OTHER_JSON;
use crate::read::source::{Source, Wait};
use crate::{Features, MAX_COLUMNS, MAX_LINE_BYTES, ReadFault, ReadOptions};

const FORMAT: &str = "JSON Lines";
/// An object below this many others is kept as its text.
const DEEPEST: usize = 8;

/// The keys, in the order in which they first appear.
#[derive(Default)]
struct Keys {
    names: Vec<String>,
    positions: HashMap<String, usize>,
    holds_lists: Vec<bool>,
    /// Where the next key probably is, since most lines have the same keys.
    next: usize,
}

pub(in crate::read) fn open(
    mut source: Source,
    options: &ReadOptions,
) -> Result<(Source, Declared), ReadFault> {
    let mut keys = Keys::default();
    match &options.features {
        // A model knows its columns, so its rows need not wait for the end of the pipe.
        Features::Saved(saved) if source.is_pipe() => {
            let mut lines = source.whole_lines();
            while lines.is_empty() && source.is_pipe() && source.len() <= MAX_LINE_BYTES as u64 {
                source.fill(MAX_LINE_BYTES as u64 + 1, Wait::ForSome)?;
                lines = source.whole_lines();
            }
            keys.gather(lines)?;
            for column in saved.iter().chain(&options.saved_category) {
                let is_known = |name: &&String| keys.names.iter().any(|key| same_name(key, name));
                if let Some(name) = column.name.as_ref().filter(|name| !is_known(name)) {
                    keys.add(name);
                }
            }
        }
        _ => {
            source = source.into_whole()?;
            keys.gather(source.try_clone()?.into_reader())?;
        }
    }
    if keys.names.is_empty() {
        return Err(ReadFault::NoRows);
    }
    let lists = (0..keys.names.len()).filter(|&position| keys.holds_lists[position]).collect();
    let declared = Declared { names: Some(keys.names.clone()), lists, ..Declared::default() };
    let (width, is_pipe) = (keys.names.len(), source.is_pipe());
    let split = move |line: &[u8], cells: &mut [Vec<u8>]| {
        each_value(line, &mut |key, value| {
            if let Some(position) = keys.find(key) {
                cells[position].clear();
                cells[position].extend_from_slice(text_of(value).as_bytes());
            }
        })
    };
    let text = Rewritten::new(FORMAT, Lines::new(source.into_reader()), width, split);
    Ok((Source::of_text(text, is_pipe)?, declared))
}

fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

impl Keys {
    fn gather(&mut self, input: impl Read) -> Result<(), ReadFault> {
        let (mut lines, mut rows, mut is_nested) = (Lines::new(input), 0_u64, true);
        let mut has_records = false;
        while let Some(line) = lines.next()? {
            rows += u64::from(!line.is_empty());
            let gathered = each_value(line, &mut |key, value| {
                let position = self.find(key).unwrap_or_else(|| self.add(key));
                self.holds_lists[position] |= value.starts_with(['[', '{']);
                if rows == 1 {
                    is_nested &= value.starts_with('[') || key.contains('.');
                    has_records |= (value.strip_prefix('['))
                        .is_some_and(|items| items.trim_start().starts_with(['[', '{']));
                }
            });
            gathered.map_err(|cause| lines.fault(FORMAT, &cause))?;
            if self.names.len() > MAX_COLUMNS {
                return Err(ReadFault::TooManyColumns);
            }
        }
        // A whole table in one object, as pandas and most web services write it.
        if rows == 1 && (is_nested || has_records) && !self.names.is_empty() {
            return Err(ReadFault::Foreign(OTHER_JSON));
        }
        Ok(())
    }

    fn find(&mut self, key: &str) -> Option<usize> {
        let is_next = self.names.get(self.next).is_some_and(|name| name == key);
        let position = if is_next { self.next } else { *self.positions.get(key)? };
        self.next = (position + 1) % self.names.len();
        Some(position)
    }

    fn add(&mut self, key: &str) -> usize {
        self.positions.insert(key.to_owned(), self.names.len());
        self.names.push(key.to_owned());
        self.holds_lists.push(false);
        self.names.len() - 1
    }
}

/// The cell that a JSON value stands for. A number keeps its digits.
fn text_of(value: &str) -> Cow<'_, str> {
    match value.as_bytes() {
        b"null" => "".into(),
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => value[1..value.len() - 1].into(),
        [b'"', ..] => serde_json::from_str::<String>(value).map_or(value.into(), Cow::Owned),
        _ => value.into(),
    }
}

/// Shows `visit` each key of a line with the JSON of its value, some perhaps twice.
fn each_value(line: &[u8], visit: &mut dyn FnMut(&str, &str)) -> Result<(), String> {
    if line.is_empty() {
        return Ok(());
    }
    let line = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
    let line = line.strip_suffix(',').unwrap_or(line);
    let mut parse = |json: &str| Object { outer: "", depth: 0, visit }.parse(json);
    parse(line).or_else(|_| parse(&with_quoted_words(line))).map_err(|error| {
        let message = error.to_string();
        message.split(" at line ").next().unwrap_or_default().replace("EOF", "it ends")
    })
}

/// Python writes `NaN` and `Infinity` bare, which JSON forbids.
fn with_quoted_words(mut rest: &str) -> String {
    let (mut json, mut is_in_string, mut is_escaped) = (String::new(), false, false);
    while let Some(next) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word));
        if let Some(word) = word.filter(|_| !is_in_string) {
            json.extend(["\"", word, "\""]);
            rest = &rest[word.len()..];
        } else {
            is_in_string ^= next == '"' && !is_escaped;
            is_escaped = next == '\\' && !is_escaped;
            json.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    json
}

struct Object<'a> {
    /// The keys that lead here, each followed by a point.
    outer: &'a str,
    depth: usize,
    visit: &'a mut dyn FnMut(&str, &str),
}

impl Object<'_> {
    fn parse(self, json: &str) -> serde_json::Result<()> {
        let mut json = serde_json::Deserializer::from_str(json);
        json.deserialize_map(self)?;
        json.end()
    }
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let key = text_of(key.get());
            let name = match self.outer {
                "" => Cow::Borrowed(key.trim()),
                outer => format!("{outer}{}", key.trim()).into(),
            };
            if value.get().starts_with('{') && self.depth < DEEPEST {
                let (outer, depth) = (&format!("{name}."), self.depth + 1);
                let inner = Object { outer, depth, visit: self.visit };
                inner.parse(value.get()).map_err(A::Error::custom)?;
            } else {
                (self.visit)(&name, value.get());
            }
        }
        Ok(())
    }
}
