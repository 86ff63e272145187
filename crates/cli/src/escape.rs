//! Puts users' text into a template so that it parses back as the same text.

use std::io::Write;

use isogrove_table::{printable, push_fixed, runs_as_formula};

/// The kind of document that a template makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Cells with this between them.
    Delimited(u8),
    /// Running text, in which each directive is a cell by itself.
    Prose,
    /// XML or HTML.
    Markup,
    Json,
}

impl Syntax {
    /// Judges a template by its own text, in which each directive is a NUL.
    pub fn of(outline: &str) -> Self {
        let bare = outline.trim().trim_matches(',').trim();
        // `[%c] scored %s` and `[%c] [%s]` are lines of a log.
        let is_array = bare.starts_with('[') && bare.ends_with(']') && !bare.contains("] [");
        if bare.starts_with('{') || is_array {
            return Self::Json;
        }
        if outline.contains('<') && outline.contains('>') {
            return Self::Markup;
        }
        let unquoted = String::from_iter(outline.split('"').step_by(2));
        let usual =
            b"\t;|,".iter().rev().max_by_key(|&&mark| unquoted.matches(char::from(mark)).count());
        let mut marks = unquoted.bytes().filter(|byte| !b"\0\r\n".contains(byte));
        let only = marks
            .next()
            .filter(|&first| !first.is_ascii_alphanumeric() && marks.all(|mark| mark == first));
        let usual = usual.copied().filter(|mark| unquoted.as_bytes().contains(mark));
        usual.or(only).map_or(Self::Prose, Self::Delimited)
    }
}

/// One rendering of a template. It follows the template's own quotes, which decide the escaping.
pub struct Line<'a> {
    /// Numbers and other text that needs no escaping may be added here.
    pub text: &'a mut Vec<u8>,
    syntax: Syntax,
    /// What ends the quotes, tag or section that the template has opened.
    closer: &'static str,
    is_escaped: bool,
    cell_start: usize,
    cell_needs_quotes: bool,
}

impl<'a> Line<'a> {
    pub fn write(text: &'a mut Vec<u8>, syntax: Syntax, fill: impl FnOnce(&mut Self)) {
        let cell_start = text.len();
        let mut line = Self {
            text,
            syntax,
            closer: "",
            is_escaped: false,
            cell_start,
            cell_needs_quotes: false,
        };
        fill(&mut line);
        line.end_cell();
    }

    /// The template's own text.
    pub fn push_literal(&mut self, literal: &str) {
        for byte in literal.bytes() {
            let ends_cell = self.closer.is_empty()
                && matches!(self.syntax, Syntax::Delimited(mark) if [mark, b'\n', b'\r'].contains(&byte));
            if ends_cell {
                self.end_cell();
                self.cell_start = self.text.len() + 1;
            }
            self.text.push(byte);
            let ends_in = |text: &str| self.text.ends_with(text.as_bytes());
            self.closer = match (self.syntax, self.closer, byte) {
                (Syntax::Markup, "", b'<') => ">",
                (Syntax::Markup, ">", _) if ends_in("<![CDATA[") => "]]>",
                (Syntax::Markup, ">", _) if ends_in("<!--") => "-->",
                (Syntax::Markup, closer, _) if ends_in(closer) => "",
                (Syntax::Markup, closer, _) => closer,
                (_, "", b'"') => "\"",
                (_, _, b'"') if !self.is_escaped => "",
                (_, closer, _) => closer,
            };
            self.is_escaped = self.syntax == Syntax::Json && byte == b'\\' && !self.is_escaped;
        }
    }

    /// Text from a table.
    pub fn push_text(&mut self, cell: &[u8]) {
        match self.syntax {
            Syntax::Json => self.push_json(&String::from_utf8_lossy(cell)),
            Syntax::Markup => self.push_markup(&String::from_utf8_lossy(cell)),
            Syntax::Prose if self.closer.is_empty() => isogrove_table::push_text(self.text, cell),
            syntax => {
                self.text.extend(runs_as_formula(cell).then_some(b'\''));
                if self.closer.is_empty() {
                    let splits = |&byte: &u8| {
                        b",;\t\"\r\n".contains(&byte) || syntax == Syntax::Delimited(byte)
                    };
                    self.cell_needs_quotes |= cell.iter().any(splits);
                    self.text.extend_from_slice(cell);
                } else {
                    push_doubling_quotes(self.text, cell);
                }
            }
        }
    }

    /// Six decimals, or what this kind of document has for a missing number.
    pub fn push_number(&mut self, number: f64) {
        if self.syntax == Syntax::Json && !number.is_finite() {
            self.text.extend(b"null");
        } else {
            push_fixed(self.text, number, 6);
        }
    }

    pub fn push_display(&mut self, value: impl std::fmt::Display) {
        write!(self.text, "{value}").expect("a vector takes any write");
    }

    fn end_cell(&mut self) {
        if std::mem::take(&mut self.cell_needs_quotes) {
            let cell = self.text.split_off(self.cell_start);
            self.text.push(b'"');
            push_doubling_quotes(self.text, &cell);
            self.text.push(b'"');
        }
    }

    /// Outside a string, anything but a number becomes one.
    fn push_json(&mut self, cell: &str) {
        let quoted = serde_json::json!(cell).to_string();
        let is_bare = !self.closer.is_empty() || cell.parse::<serde_json::Number>().is_ok();
        self.text.extend(if is_bare { &quoted[1..quoted.len() - 1] } else { &quoted }.bytes());
    }

    fn push_markup(&mut self, cell: &str) {
        let is_unquoted_value = self.closer == ">" && self.text.ends_with(b"=");
        for character in cell.chars() {
            let mut bytes = [0; 4];
            let plain = &*character.encode_utf8(&mut bytes);
            match (self.closer, character) {
                // XML has no way at all to write these.
                (
                    _,
                    '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}',
                ) => {
                    self.push_display(character.escape_unicode());
                }
                ("]]>", ']' | '>' | '\r') => {
                    self.push_display(format_args!("]]>&#{};<![CDATA[", u32::from(character)))
                }
                ("]]>", _) => self.text.extend(plain.bytes()),
                (_, '&') => self.text.extend(b"&amp;"),
                (_, '<') => self.text.extend(b"&lt;"),
                (_, '>') => self.text.extend(b"&gt;"),
                (_, '"') => self.text.extend(b"&quot;"),
                (closer, _)
                    if character == '\''
                        || printable(plain) != plain
                        || closer == "-->" && character == '-'
                        || is_unquoted_value && !character.is_alphanumeric() =>
                {
                    self.push_display(format_args!("&#x{:X};", u32::from(character)));
                }
                _ => self.text.extend(plain.bytes()),
            }
        }
    }
}

fn push_doubling_quotes(text: &mut Vec<u8>, cell: &[u8]) {
    for &byte in cell {
        text.extend((byte == b'"').then_some(byte));
        text.push(byte);
    }
}
