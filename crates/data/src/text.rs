//! Columns of text, and users' text made safe to show.

use std::borrow::Cow;

/// The cells of one column, end to end in one buffer.
///
/// Cells keep the file's bytes, so text in a legacy encoding is written back unharmed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextColumn {
    bytes: Vec<u8>,
    len: usize,
    /// The length of every cell, for as long as `ends` is empty. Most label columns stay so.
    width: usize,
    ends: Vec<usize>,
}

impl TextColumn {
    /// `len` empty cells.
    pub fn blank(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The cell of `row`, which must be below [`len`](Self::len).
    #[inline(always)]
    pub fn bytes(&self, row: usize) -> &[u8] {
        let (onward, len) = self.bytes_onward(row);
        &onward[..len]
    }

    /// The bytes from the cell of `row` to the column's end, and the cell's length.
    #[inline(always)]
    pub fn bytes_onward(&self, row: usize) -> (&[u8], usize) {
        if self.ends.is_empty() {
            (&self.bytes[row * self.width..], self.width)
        } else {
            let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
            (&self.bytes[start..], self.ends[row] - start)
        }
    }

    /// The cell of `row`, with U+FFFD for what is not UTF-8.
    pub fn text(&self, row: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(row))
    }

    /// Every cell, in row order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len).map(|row| self.bytes(row))
    }

    /// Adds a cell.
    #[inline]
    pub fn push(&mut self, cell: &[u8]) {
        if !self.stays_uniform(cell.len()) {
            self.list_ends();
            self.ends.push(self.bytes.len() + cell.len());
        }
        match *cell {
            [byte] => self.bytes.push(byte),
            _ => self.bytes.extend_from_slice(cell),
        }
        self.len += 1;
    }

    /// Whether the cells, end to end, are UTF-8.
    pub fn is_utf8(&self) -> bool {
        str::from_utf8(&self.bytes).is_ok()
    }

    /// Removes the last cell, which must exist.
    pub fn pop(&mut self) {
        self.bytes.truncate(self.bytes.len() - self.bytes(self.len - 1).len());
        self.ends.pop();
        self.len -= 1;
    }

    /// Removes every cell and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        (self.len, self.width) = (0, 0);
    }

    /// The memory that [`bytes`](Self::bytes) reads first, and how much of it each row takes.
    pub fn first_lookup(&self) -> (&[u8], usize) {
        if self.ends.is_empty() {
            (&self.bytes, self.width)
        } else {
            (bytemuck::cast_slice(&self.ends), size_of::<usize>())
        }
    }

    /// Adds the cells of `other`.
    pub fn append(&mut self, other: &Self) {
        let base = self.bytes.len();
        if !other.ends.is_empty() {
            self.list_ends();
            self.ends.extend(other.ends.iter().map(|end| base + end));
        } else if !other.is_empty() && !self.stays_uniform(other.width) {
            self.list_ends();
            self.ends.extend((1..=other.len).map(|cells| base + cells * other.width));
        }
        self.bytes.extend_from_slice(&other.bytes);
        self.len += other.len;
    }

    #[inline]
    fn stays_uniform(&mut self, width: usize) -> bool {
        if self.len == 0 {
            self.width = width;
        }
        self.ends.is_empty() && self.width == width
    }

    #[inline]
    fn list_ends(&mut self) {
        if self.ends.is_empty() {
            let width = std::mem::take(&mut self.width);
            self.ends.extend((1..=self.len).map(|cells| cells * width));
        }
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for TextColumn {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let mut column = Self::default();
        cells.into_iter().for_each(|cell| column.push(cell.as_ref()));
        column
    }
}

/// `text` with its control characters escaped, so that a terminal shows them and obeys none.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_control) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        if is_control(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// The start of `text`, in quotes, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}...\"", printable(&text[..end])),
        None => format!("\"{}\"", printable(text)),
    }
}

/// The first `most` of `items`, and a count of the rest, for a message.
pub fn listed(items: &[impl std::fmt::Display], most: usize) -> String {
    let shown = Vec::from_iter(items.iter().take(most).map(ToString::to_string)).join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}
