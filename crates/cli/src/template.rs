//! Text with `%` directives.

use isogrove_table::printable;

use crate::escape::Line;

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

    pub fn render(&self, line: &mut Line, mut fill: impl FnMut(&mut Line, D)) {
        for (before, directive) in &self.parts {
            line.push_literal(before);
            fill(line, *directive);
        }
        line.push_literal(&self.end);
    }

    /// The template's own text, with what `fill` gives for each directive.
    pub fn outline<'a>(&'a self, fill: impl Fn(D) -> &'a str) -> String {
        let parts = self.parts.iter().flat_map(|(before, directive)| [before, fill(*directive)]);
        parts.chain([&self.end[..]]).collect()
    }
}
