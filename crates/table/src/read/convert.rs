//! Turns the cells of some rows into the values of their features, column by column.
//!
//! Most cells that are not plain numbers repeat, so each column remembers what its recent cells
//! meant. A converter numbers levels for itself; joining its rows to the table, which happens in the
//! file's order, finds the table's places for those that are new.

use isogrove_data::{INVALID, Kind, is_invalid};

use super::cell::{Content, boolean, trim, unquote};
use super::date::{self, Date};
use super::gaps::{is_gap, is_gap_among_words};
use super::layout::Layout;
use super::levels::LevelIndex;
use super::notice::{Flaw, PROBLEMS_SHOWN, Place, Problem, Problems};
use crate::text::lossy;
use crate::{Column, ReadFault, TextColumn};

/// The longest cell that is remembered.
pub(super) const KEY_BYTES: usize = 32;
/// Cells that a converter remembers, over all columns.
const REMEMBERED: usize = 1 << 15;
/// Bounds the levels that each converter holds beside the table's.
const MOST_OWN_LEVELS: usize = 1 << 16;

/// A cell's bytes and then zeros, which as padding change no meaning.
type Key = [u64; KEY_BYTES / 8];

/// The cells behind some rows of the matrix.
pub(super) trait RawCells {
    const MAY_BE_QUOTED: bool;

    /// Whether the matrix already holds this feature's values, and NaN where it needs the cell.
    fn is_parsed(&self, feature: usize) -> bool;
    /// For each row, bytes that start with the feature's cell, and the cell's length. It is fastest
    /// if [`KEY_BYTES`] of them are there.
    fn column<'a>(&'a self, feature: usize) -> impl Fn(usize) -> (&'a [u8], usize);
    fn place(&self, row: usize) -> Place;
    /// What is wrong with a row as a whole.
    fn flaw(&self, _row: usize) -> Option<Flaw> {
        None
    }
}

#[derive(Debug, Default)]
pub(super) struct Converter {
    pub incomplete: Vec<usize>,
    pub problems: Problems,
    columns: Vec<Option<Box<ColumnState>>>,
    /// The first row of the batch whose levels `columns` know.
    batch: u64,
    is_incomplete: Vec<bool>,
}

#[derive(Debug, Default)]
struct ColumnState {
    recent: Vec<(Key, f64)>,
    levels: TextColumn,
    index: LevelIndex,
    /// The table's place for each of `levels` that has been joined.
    places: Vec<f64>,
    spare: Vec<u8>,
    /// Whether a cell was ambiguous.
    is_in_doubt: bool,
}

impl Converter {
    /// Starts on other rows, which count as complete until they are converted.
    pub fn start(&mut self, layout: &Layout, batch: u64) {
        self.incomplete.clear();
        self.problems.reset(layout.features.len());
        let is_new_batch = std::mem::replace(&mut self.batch, batch) != batch;
        for state in self.columns.iter_mut().flatten().filter(|state| !state.levels.is_empty()) {
            // Levels of rows that were never joined would be joined out of their order.
            if is_new_batch
                || state.places.len() < state.levels.len()
                || state.levels.len() > MOST_OWN_LEVELS
            {
                state.recent.fill((Key::default(), f64::NAN));
                state.levels.clear();
                state.index.clear();
                state.places.clear();
            }
        }
    }

    /// Completes `matrix`, and lists its problems.
    pub fn convert<C: RawCells>(
        &mut self,
        layout: &Layout,
        cells: &C,
        matrix: &mut [f64],
    ) -> Result<(), ReadFault> {
        let features = layout.features.len();
        self.columns.resize_with(features, || None);
        self.is_incomplete.clear();
        self.is_incomplete.resize(matrix.len() / features, false);
        let mut is_in_doubt = false;
        for (feature, column) in layout.features.iter().enumerate() {
            let (cell, state) = (cells.column(feature), &mut self.columns[feature]);
            let mut read = |row| {
                let state = state.get_or_insert_with(|| ColumnState::new(features));
                state.value::<C>(cell(row), column, layout)
            };
            let rows = matrix
                .chunks_exact_mut(features)
                .map(|row| &mut row[feature])
                .zip(&mut self.is_incomplete);
            let counts = if cells.is_parsed(feature) {
                let gaps = layout.gaps.values(column.kind);
                fill(rows, |row, value| match value {
                    _ if value.is_nan() => read(row),
                    _ if !gaps.is_empty() && gaps.contains(&value) => f64::NAN,
                    _ => value,
                })
            } else if column.kind == Kind::Date && layout.gaps.texts.is_empty() {
                fill(rows, |row, _| {
                    let (bytes, len) = cell(row);
                    match &bytes[..len] {
                        [b'"', text @ .., b'"'] if C::MAY_BE_QUOTED => date::iso(text),
                        text => date::iso(text),
                    }
                    .unwrap_or_else(|| read(row))
                })
            } else {
                let state = state.get_or_insert_with(|| ColumnState::new(features));
                fill(
                    rows,
                    #[inline(always)]
                    |row, _| state.value::<C>(cell(row), column, layout),
                )
            };
            [self.problems.gaps[feature], self.problems.invalid[feature]] = counts;
            is_in_doubt |=
                state.as_mut().is_some_and(|state| std::mem::take(&mut state.is_in_doubt));
        }

        self.incomplete.resize(self.is_incomplete.len(), 0);
        let mut count = 0;
        for (row, &is_incomplete) in self.is_incomplete.iter().enumerate() {
            self.incomplete[count] = row;
            count += usize::from(is_incomplete);
        }
        self.incomplete.truncate(count);
        self.problems.rows = count as u64;
        self.describe(layout, cells, matrix, is_in_doubt)
    }

    /// Goes through the incomplete rows in order, for the first problems and any ambiguous cell.
    fn describe<C: RawCells>(
        &mut self,
        layout: &Layout,
        cells: &C,
        matrix: &[f64],
        is_in_doubt: bool,
    ) -> Result<(), ReadFault> {
        let (problems, mut spare) = (&mut self.problems, Vec::new());
        let mut seeks_invalid = problems.invalid.iter().any(|&count| count > 0);
        for &row in &self.incomplete {
            let has_room = problems.first.len() < PROBLEMS_SHOWN;
            if !(has_room || seeks_invalid || is_in_doubt) {
                break;
            }
            let of_row = cells.flaw(row).filter(|_| has_room);
            let lists_cells = has_room && of_row.is_none();
            problems.first.extend(of_row.map(|flaw| Problem { place: cells.place(row), flaw }));
            let values = &matrix[row * layout.features.len()..];
            for (feature, (column, &value)) in layout.features.iter().zip(values).enumerate() {
                let is_listed =
                    lists_cells && !value.is_finite() && problems.first.len() < PROBLEMS_SHOWN;
                if !is_listed && !is_invalid(value) {
                    continue;
                }
                let (bytes, len) = cells.column(feature)(row);
                let text = match bare::<C>(&bytes[..len], &mut spare) {
                    b"" if value.is_infinite() => b"inf",
                    text => text,
                };
                if is_in_doubt && meaning(text, column, layout, |_| 0).is_none() {
                    let (column, text) = (Box::new(column.clone()), lossy(text));
                    return Err(match column.kind {
                        Kind::Date => ReadFault::AmbiguousDate { column, text },
                        _ => ReadFault::AmbiguousNumber { column, text },
                    });
                }
                let problem = || Problem {
                    place: cells.place(row),
                    flaw: Flaw::NoValue { column: column.clone(), text: lossy(text) },
                };
                problems.first.extend(is_listed.then(problem));
                if is_invalid(value) && std::mem::take(&mut seeks_invalid) {
                    problems.first_invalid = Some(problem());
                }
            }
        }
        Ok(())
    }

    /// Adds the levels that are new to the table's.
    pub fn join_levels(&mut self, levels: &mut [TextColumn], indices: &mut [LevelIndex]) {
        for ((state, levels), index) in self.columns.iter_mut().zip(levels).zip(indices) {
            let Some(state) = state else { continue };
            let new = (state.places.len()..state.levels.len()).map(|own| state.levels.bytes(own));
            state.places.extend(new.map(|text| index.place(levels, text) as f64));
        }
    }

    /// Gives the categories in `matrix` the table's places, once they are joined.
    pub fn renumber(&self, matrix: &mut [f64]) {
        for (feature, state) in self.columns.iter().enumerate() {
            let Some(state) = state.as_ref().filter(|state| !state.places.is_empty()) else {
                continue;
            };
            for row in matrix.chunks_exact_mut(self.columns.len()) {
                let own = row[feature];
                let place = state.places[own as u32 as usize];
                row[feature] = if own.is_nan() { own } else { place };
            }
        }
    }
}

/// Replaces each value of a column, and counts the gaps and the invalid cells.
#[inline(always)]
fn fill<'a>(
    rows: impl Iterator<Item = (&'a mut f64, &'a mut bool)>,
    mut value: impl FnMut(usize, f64) -> f64,
) -> [u64; 2] {
    let (mut lacking, mut invalid) = (0, 0);
    for (row, (slot, is_incomplete)) in rows.enumerate() {
        let value = value(row, *slot);
        *slot = value;
        *is_incomplete |= !value.is_finite();
        lacking += u64::from(!value.is_finite());
        invalid += u64::from(is_invalid(value));
    }
    [lacking - invalid, invalid]
}

impl ColumnState {
    #[cold]
    fn new(features: usize) -> Box<Self> {
        let slots = (REMEMBERED / features).next_power_of_two().min(2048);
        Box::new(Self { recent: vec![(Key::default(), f64::NAN); slots], ..Self::default() })
    }

    #[inline(always)]
    fn value<C: RawCells>(
        &mut self,
        (bytes, len): (&[u8], usize),
        column: &Column,
        layout: &Layout,
    ) -> f64 {
        if len > KEY_BYTES {
            return self.read::<C>(&bytes[..len], column, layout).unwrap_or(INVALID);
        }
        let key = key(bytes, len);
        let mixed =
            key[0] ^ key[1].rotate_left(19) ^ key[2].rotate_left(37) ^ key[3].rotate_left(53);
        let hash = (mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> 52) as usize & (self.recent.len() - 1);
        let (known, value) = &self.recent[slot];
        if (0..key.len()).fold(0, |difference, word| difference | known[word] ^ key[word]) == 0 {
            return *value;
        }
        let value = self.read::<C>(&bytes[..len], column, layout);
        value.inspect(|&value| self.recent[slot] = (key, value)).unwrap_or(INVALID)
    }

    #[inline(never)]
    fn read<C: RawCells>(&mut self, raw: &[u8], column: &Column, layout: &Layout) -> Option<f64> {
        let text = bare::<C>(raw, &mut self.spare);
        let value = meaning(text, column, layout, |text| self.index.place(&mut self.levels, text));
        self.is_in_doubt |= value.is_none();
        value
    }
}

#[inline(always)]
fn key(bytes: &[u8], len: usize) -> Key {
    static MASKS: [[u8; KEY_BYTES]; 2] = [[0xff; KEY_BYTES], [0; KEY_BYTES]];
    let words = |bytes: &[u8]| bytemuck::pod_read_unaligned::<Key>(&bytes[..KEY_BYTES]);
    if bytes.len() < KEY_BYTES {
        let mut padded = [0; KEY_BYTES];
        padded[..len].copy_from_slice(&bytes[..len]);
        return words(&padded);
    }
    let (text, mask) = (words(bytes), words(&MASKS.as_flattened()[KEY_BYTES - len..]));
    std::array::from_fn(|word| text[word] & mask[word])
}

#[inline(always)]
fn bare<'a, C: RawCells>(raw: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
    if C::MAY_BE_QUOTED { unquote(raw, spare) } else { trim(raw) }
}

/// The value of a trimmed cell in `column`, unless that is ambiguous.
fn meaning(
    text: &[u8],
    column: &Column,
    layout: &Layout,
    level: impl FnOnce(&[u8]) -> usize,
) -> Option<f64> {
    let notation = &column.notation;
    if layout.gaps.spell(text, layout.decimal) {
        return Some(f64::NAN);
    }
    let number = || match Content::of(text, layout.decimal) {
        Content::Number(number) => Some(number),
        _ => None,
    };
    let value = match column.kind {
        Kind::Category => {
            let is_level = !is_gap_among_words(text) || notation.na_is_level && text == b"NA";
            return Some(if is_level { level(text) as f64 } else { f64::NAN });
        }
        Kind::Boolean => boolean(text)
            .map(f64::from)
            .or_else(|| number().filter(|&number| number == 0.0 || number == 1.0)),
        Kind::Date => match Date::parse(text) {
            Some(date) if date.is_ambiguous() && notation.date_order.is_none() => return None,
            Some(date) => date.seconds(notation.date_order),
            None => number().and_then(date::serial).map(|(_, seconds)| seconds),
        },
        _ if notation.is_time_of_day => date::time_of_day(text).map(|seconds| seconds / 3600.0),
        _ => match Content::of(text, layout.decimal) {
            Content::Number(number) | Content::Infinite(number) => Some(number),
            Content::Ambiguous => return None,
            Content::Missing => Some(f64::NAN),
            Content::Text => None,
        },
    };
    Some(match value {
        Some(value) if layout.gaps.values(column.kind).contains(&value) => f64::NAN,
        Some(value) => value,
        None if is_gap(text) => f64::NAN,
        None => INVALID,
    })
}
