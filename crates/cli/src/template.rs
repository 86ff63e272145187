//! Text with `%` directives, and how users' text is made safe inside it.

use std::fmt::Display;
use std::io::Write;

use isogrove_table::{printable, push_fixed, push_text};

/// A parsed template whose directives are `D`.
#[derive(Clone, Debug)]
pub struct Template<D> {
    /// Each directive with the text before it.
    parts: Vec<(String, D)>,
    end: String,
}

impl<D: Copy + PartialEq> Template<D> {
    /// Besides the `known` directives there are `%%`, and `\n`, `\t`, `\"` and `\\`.
    pub fn parse(source: &str, known: &[(char, D)]) -> Result<Self, String> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        let mut source = source.chars().peekable();
        while let Some(character) = source.next() {
            match character {
                '\\' => text.push(match source.next_if(|next| "nt\"\\".contains(*next)) {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    other => other.unwrap_or('\\'),
                }),
                '%' if source.next_if_eq(&'%').is_some() => text.push('%'),
                '%' => {
                    let letter = source.next();
                    let Some(&(_, directive)) =
                        known.iter().find(|(known, _)| Some(*known) == letter)
                    else {
                        let known: Vec<_> =
                            known.iter().map(|(letter, _)| format!("%{letter}")).collect();
                        let letter = String::from_iter(letter);
                        return Err(format!(
                            "unknown directive %{}; use {}, or %% for a percent sign",
                            printable(&letter),
                            known.join(" ")
                        ));
                    };
                    parts.push((std::mem::take(&mut text), directive));
                }
                plain => text.push(plain),
            }
        }
        Ok(Self { parts, end: text })
    }

    pub fn uses(&self, directive: D) -> bool {
        self.parts.iter().any(|part| part.1 == directive)
    }

    pub fn render(&self, text: &mut Vec<u8>, mut fill: impl FnMut(&mut Vec<u8>, D)) {
        for (before, directive) in &self.parts {
            text.extend(before.as_bytes());
            fill(text, *directive);
        }
        text.extend(self.end.as_bytes());
    }

    /// What kind of document this looks like.
    pub fn escape(&self) -> Escape {
        let own: String =
            self.parts.iter().map(|part| &part.0[..]).chain([&self.end[..]]).collect();
        if own.trim_start().starts_with('{') {
            Escape::Json
        } else if own.contains('<') && own.contains('>') {
            Escape::Markup
        } else {
            Escape::Cell
        }
    }
}

/// How text from a table is put into a template, so that it stays text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    /// As a CSV cell.
    Cell,
    /// As XML or HTML text, or an attribute's value.
    Markup,
    /// As the inside of a JSON string.
    Json,
}

impl Escape {
    pub fn push(self, text: &mut Vec<u8>, cell: &[u8]) {
        let lossy = || String::from_utf8_lossy(cell);
        match self {
            Self::Cell => push_text(text, cell),
            Self::Markup => {
                text.extend(html_escape::encode_quoted_attribute(&printable(&lossy())).bytes())
            }
            Self::Json => {
                let quoted = serde_json::json!(lossy()).to_string();
                text.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
            }
        }
    }

    /// Six decimals, or what this kind of document has for a missing number.
    pub fn push_number(self, text: &mut Vec<u8>, number: f64) {
        if self == Self::Json && !number.is_finite() {
            text.extend(b"null");
        } else {
            push_fixed(text, number, 6);
        }
    }
}

pub fn push_display(text: &mut Vec<u8>, value: impl Display) {
    write!(text, "{value}").expect("a vector takes any write");
}
