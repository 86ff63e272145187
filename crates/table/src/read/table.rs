//! The rows of a file, or one batch of them.

use isogrove_data::Block;
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use super::cell::{Content, trim};
use super::storage::Storage;
use super::{Layout, Notice, Problems};
use crate::text::lossy;
use crate::{Error, TextColumn};

/// Consecutive data rows of a file, usable or not.
#[derive(Debug)]
pub struct Table {
    pub(super) layout: Layout,
    pub(super) storage: Storage,
    pub(super) first_row: u64,
    pub(super) rows: usize,
    pub(super) unusable: Vec<usize>,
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
            layout,
            storage: Storage::default(),
            first_row: 0,
            rows: 0,
            unusable: Vec::new(),
            problems,
        }
    }

    pub(super) fn start_next_batch(&mut self) {
        self.first_row += std::mem::take(&mut self.rows) as u64;
        self.unusable.clear();
        self.texts.iter_mut().for_each(TextColumn::clear);
    }

    /// The features, row by row. Usable rows are finite; every other row holds a NaN.
    pub fn matrix(&self) -> ArrayView2<'_, f64> {
        let features = self.layout.features.len();
        let values = &self.storage.values()[..self.rows * features];
        ArrayView2::from_shape((self.rows, features), values).expect("the length fits the shape")
    }

    /// The rows, as a detector takes them.
    pub fn block(&self) -> Block<'_> {
        Block::new(self.matrix()).with_incomplete(&self.unusable).with_categories(self.category())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The `PointID` of row 0: the number of rows in earlier batches.
    pub fn first_row(&self) -> u64 {
        self.first_row
    }

    /// The rows of the matrix that hold a NaN, in ascending order.
    pub fn unusable(&self) -> &[usize] {
        &self.unusable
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
    /// any case. Any other label of a usable row needs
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
                    None if self.unusable.binary_search(&row).is_ok() => {}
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
    fn block(&self) -> isogrove_data::Block<'_> {
        self.block()
    }

    fn columns(&self) -> std::borrow::Cow<'_, isogrove_data::Schema> {
        std::borrow::Cow::Owned(self.layout.schema())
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
