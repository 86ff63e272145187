//! The rows of a file, or one batch of them.

use std::borrow::Cow;
use std::ops::Range;

use isogrove_data::{Block, CellText, Kind};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use super::cell::{Content, trim};
use super::levels::LevelIndex;
use super::storage::Storage;
use super::transcript::Transcript;
use super::typed::Spelling;
use super::{Layout, Notice, Problems};
use crate::text::lossy;
use crate::{Error, TextColumn};

/// Consecutive data rows of a file, complete or not.
#[derive(Debug)]
pub struct Table {
    pub(super) layout: Layout,
    pub(super) storage: Storage,
    pub(super) first_row: u64,
    pub(super) rows: usize,
    pub(super) incomplete: Vec<usize>,
    /// For each feature.
    pub(super) levels: Vec<TextColumn>,
    pub(super) level_indices: Vec<LevelIndex>,
    /// How the cells were written: in a text, or for each column of a typed input.
    pub(super) transcript: Transcript,
    pub(super) spellings: Vec<Spelling>,
    /// In the order of [`Layout::text_columns`].
    pub(super) texts: Vec<TextColumn>,
    pub(super) problems: Problems,
}

impl Table {
    pub(super) fn new(layout: Layout) -> Self {
        let mut problems = Problems::default();
        problems.reset(layout.features.len());
        Self {
            texts: layout.text_columns().map(|_| TextColumn::default()).collect(),
            levels: vec![TextColumn::default(); layout.features.len()],
            level_indices: layout.features.iter().map(|_| LevelIndex::default()).collect(),
            transcript: Transcript::default(),
            spellings: Vec::new(),
            layout,
            storage: Storage::default(),
            first_row: 0,
            rows: 0,
            incomplete: Vec::new(),
            problems,
        }
    }

    pub(super) fn start_next_batch(&mut self) {
        self.first_row += std::mem::take(&mut self.rows) as u64;
        self.incomplete.clear();
        self.level_indices.iter_mut().for_each(LevelIndex::clear);
        self.transcript.clear();
        self.spellings.iter_mut().for_each(Spelling::clear);
        self.texts.iter_mut().chain(&mut self.levels).for_each(TextColumn::clear);
    }

    /// The features, row by row. A gap is NaN, and [`Kind`] tells what the other values stand for.
    pub fn matrix(&self) -> ArrayView2<'_, f64> {
        let features = self.layout.features.len();
        let values = &self.storage.values()[..self.rows * features];
        ArrayView2::from_shape((self.rows, features), values).expect("the length fits the shape")
    }

    /// The rows, as a detector takes them.
    pub fn block(&self) -> Block<'_> {
        Block::new(self.matrix())
            .with_incomplete(&self.incomplete)
            .with_levels(&self.levels)
            .with_categories(self.category())
            .with_text(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The `PointID` of row 0: the number of rows in earlier batches.
    pub fn first_row(&self) -> u64 {
        self.first_row
    }

    /// The rows of the matrix that hold a value that is not finite, in ascending order.
    pub fn incomplete(&self) -> &[usize] {
        &self.incomplete
    }

    /// Every cell of a row as it was typed, in the order of [`Layout::columns`]. An input that is
    /// not text needs [`recall_rows`](crate::ReadOptions::recall_rows) for all but its features.
    pub fn cells(&self, row: usize) -> Vec<String> {
        let mut cells = self.cells_at(row, 0..self.layout.width).unwrap_or_default();
        cells.resize(self.layout.width, String::new());
        cells
    }

    fn cells_at(&self, row: usize, positions: Range<usize>) -> Option<Vec<String>> {
        let values = self.matrix().index_axis_move(ndarray::Axis(0), row).to_slice()?;
        match self.spellings.get(positions.clone()) {
            Some(spellings) => Some(
                spellings.iter().map(|spelling| spelling.text(row, values, &self.levels)).collect(),
            ),
            None => self.transcript.cells(row, positions, self.layout.delimiter),
        }
    }

    /// The columns and their roles.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The cells of [`Layout::label`].
    pub fn label(&self) -> Option<&TextColumn> {
        self.layout.label.as_ref().map(|_| &self.texts[0])
    }

    /// The cells of [`Layout::category`].
    pub fn category(&self) -> Option<&TextColumn> {
        self.layout.category.as_ref().map(|_| &self.texts[usize::from(self.layout.label.is_some())])
    }

    /// The cells of [`Layout::kept`].
    pub fn kept(&self) -> &[TextColumn] {
        &self.texts[self.texts.len() - self.layout.kept.len()..]
    }

    /// What was wrong in this batch and all before it.
    pub fn problems(&self) -> &Problems {
        &self.problems
    }

    /// The [layout's notices](Layout::notices), then those about the rows read so far.
    pub fn notices(&self) -> Vec<Notice> {
        [self.layout.notices.clone(), self.row_notices()].concat()
    }

    pub(super) fn row_notices(&self) -> Vec<Notice> {
        self.problems.notices(&self.layout.features, self.first_row + self.rows as u64)
    }

    /// Whether each row is labelled as an anomaly, if there is a label column.
    ///
    /// `0` and `1` in any notation, `true` and `false`, `normal` and `anomaly` are understood in
    /// any case. Any other label needs
    /// [`anomaly_label`](crate::ReadOptions::anomaly_label).
    pub fn anomalies(&self, pool: &Pool) -> Result<Option<Vec<bool>>, Error> {
        const ROWS_PER_TASK: usize = 1 << 16;
        let Some(labels) = self.label() else {
            return Ok(None);
        };
        let meaning = |label: &[u8]| match &self.layout.anomaly_label {
            Some(anomaly) => Some(is_same_label(label, trim(anomaly.as_bytes()))),
            None => usual_meaning(label),
        };
        let of_digit: [_; 10] = std::array::from_fn(|digit| meaning(&[b'0' + digit as u8]));

        let mut anomalies = vec![false; self.rows];
        let parts = anomalies.chunks_mut(ROWS_PER_TASK).enumerate();
        let unknown = pool.map("read labels", parts, |(part, anomalies)| {
            for (row, is_anomaly) in (part * ROWS_PER_TASK..).zip(anomalies) {
                let known = match labels.bytes(row) {
                    &[digit @ b'0'..=b'9'] => of_digit[usize::from(digit - b'0')],
                    label => meaning(label),
                };
                match known {
                    Some(known) => *is_anomaly = known,
                    // A row without any value, such as a broken one, need have no label either.
                    None if self.matrix().row(row).iter().all(|value| value.is_nan()) => {}
                    None => return Some(row),
                }
            }
            None
        })?;
        match unknown.into_iter().flatten().next() {
            Some(row) if labels.bytes(row).is_empty() => {
                Err(Error::MissingLabel { row: self.first_row + row as u64 })
            }
            Some(row) => Err(Error::UnknownLabel {
                label: lossy(labels.bytes(row)),
                row: self.first_row + row as u64,
            }),
            None => Ok(Some(anomalies)),
        }
    }
}

impl isogrove_data::InMemory for Table {
    fn block(&self) -> Block<'_> {
        self.block()
    }

    fn columns(&self) -> Cow<'_, isogrove_data::Schema> {
        Cow::Owned(self.layout.schema())
    }
}

impl CellText for Table {
    fn cell_text(&self, row: usize, feature: usize) -> Option<Cow<'_, str>> {
        let (column, value) =
            (self.layout.features.get(feature)?, *self.matrix().get((row, feature))?);
        if column.kind == Kind::Category && !value.is_nan() {
            return None;
        }
        let text = self.cells_at(row, column.position..column.position + 1)?.pop()?;
        let is_told_by_value =
            text.is_empty() || column.kind == Kind::Number && text == value.to_string();
        (!is_told_by_value).then_some(text.into())
    }
}

fn usual_meaning(label: &[u8]) -> Option<bool> {
    const WORDS: [(&str, bool); 4] =
        [("normal", false), ("anomaly", true), ("false", false), ("true", true)];
    if let Some(&(_, meaning)) =
        WORDS.iter().find(|(word, _)| label.eq_ignore_ascii_case(word.as_bytes()))
    {
        return Some(meaning);
    }
    match Content::of(label, None) {
        Content::Number(0.0) => Some(false),
        Content::Number(1.0) => Some(true),
        _ => None,
    }
}

fn is_same_label(label: &[u8], wanted: &[u8]) -> bool {
    if let Content::Number(wanted) = Content::of(wanted, None) {
        return Content::of(label, None) == Content::Number(wanted);
    }
    match (str::from_utf8(label), str::from_utf8(wanted)) {
        (Ok(label), Ok(wanted)) if !label.is_ascii() => label
            .chars()
            .flat_map(char::to_lowercase)
            .eq(wanted.chars().flat_map(char::to_lowercase)),
        _ => label.eq_ignore_ascii_case(wanted),
    }
}
