//! Shows a typed input's cells as text, so that its columns get their roles as a text file's do.

use isogrove_scheduler::Pool;

use super::Decoder;
use super::value::{Cells, Native};
use crate::read::cell::Content;
use crate::read::sample::Sample;
use crate::read::survey::{Extent, Glance, Survey};
use crate::read::{Features, Halt, ReadOptions};
use crate::{Kind, TextColumn};

pub(super) struct TypedSurvey<'a> {
    pub decoder: &'a mut dyn Decoder,
    pub sample: &'a Sample<'a>,
}

impl Survey for TypedSurvey<'_> {
    fn glance(&self, position: usize) -> Glance {
        match self.decoder.native(position) {
            Native::Boolean => Glance::Is(Kind::Boolean),
            Native::Date | Native::Timestamp { .. } => Glance::Is(Kind::Date),
            Native::Time => Glance::TimesOfDay,
            Native::Lists => Glance::Lists,
            Native::Text => Glance::Unsure,
            _ if self.sample.is_measured(position) => Glance::Is(Kind::Number),
            _ => Glance::SomeNumbers,
        }
    }

    fn visit(
        &mut self,
        positions: &[usize],
        extent: Extent,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<f64, Halt> {
        const WIDE_CELLS: u64 = 1 << 20;
        let all = self.decoder.rows();
        let wide = (WIDE_CELLS / positions.len() as u64).clamp(8, 1 << 17);
        // Each place costs a page of each column.
        let (rows, places) = match extent {
            Extent::Rows(rows) => (rows as u64, 8),
            Extent::Wide => (wide, 32),
            Extent::Whole => (all, all.div_ceil(wide)),
        };
        let rows = if all < rows + rows / 2 { all } else { rows };
        let mut columns =
            Vec::from_iter(positions.iter().map(|&position| natural(self.decoder, position)));
        for stretch in stretches(all, rows, places) {
            columns.iter_mut().for_each(Cells::clear);
            self.decoder.decode(stretch.clone(), &mut columns, &Pool::sequential())?;
            for (place, cells) in columns.iter().enumerate() {
                for row in 0..(stretch.end - stretch.start) as usize {
                    visit(place, sampled(cells, row, &mut itoa::Buffer::new()));
                }
            }
        }
        Ok(rows as f64 / all as f64)
    }
}

/// `rows` out of `all`, at even distances from the first row to the last.
fn stretches(all: u64, rows: u64, places: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    let part = move |place: u64| (u128::from(rows) * u128::from(place) / u128::from(places)) as u64;
    let stretch = move |place| {
        let skipped = (all - rows) / (places - 1).max(1) * place;
        skipped + part(place)..skipped + part(place + 1)
    };
    (0..places).map(stretch).filter(|stretch| !stretch.is_empty())
}

/// Asks for a column as numbers if it holds them, and otherwise as text.
fn natural(decoder: &dyn Decoder, position: usize) -> Cells {
    let is_number = decoder.native(position).is_number();
    Cells {
        position,
        numbers: is_number.then(Vec::new),
        text: (!is_number).then(TextColumn::default),
        room: None,
        is_sample: true,
    }
}

/// A cell as a text file would have it. One fraction, without a decimal mark, stands for all.
fn sampled<'a>(cells: &'a Cells, row: usize, digits: &'a mut itoa::Buffer) -> &'a [u8] {
    match (cells.numbers.as_ref().map(|numbers| numbers[row]), &cells.text) {
        (Some(number), _) if number.fract() == 0.0 => digits.format(number as i128).as_bytes(),
        (Some(number), _) if number.is_finite() => b"5e-1",
        (None, Some(text)) => text.bytes(row),
        _ => b"",
    }
}

/// Rows to glance at: the first ones, or if gaps could cost a column its place, rows from all over.
pub(super) fn first_rows(
    decoder: &mut dyn Decoder,
    width: usize,
    options: &ReadOptions,
) -> Result<Vec<TextColumn>, Halt> {
    let pool = Pool::sequential();
    let rows = decoder.rows().min(((1 << 18) / width as u64).clamp(8, 256));
    let mut columns: Vec<_> = (0..width).map(|at| natural(decoder, at)).collect();
    if matches!(options.features, Features::Saved(_))
        && columns.iter().all(|cells| cells.text.is_none())
    {
        return Ok(Vec::new());
    }
    decoder.decode(0..rows, &mut columns, &pool)?;

    let mut digits = itoa::Buffer::new();
    if matches!(options.features, Features::Numeric) && decoder.rows() > rows {
        let has_gaps = |cells: &mut Cells| {
            let is_missing =
                |row| Content::of(sampled(cells, row, &mut digits), None) == Content::Missing;
            decoder.may_have_gaps(cells.position) || (0..rows as usize).any(is_missing)
        };
        let mut gappy: Vec<_> = columns.extract_if(.., has_gaps).collect();
        gappy.iter_mut().for_each(Cells::clear);
        for stretch in stretches(decoder.rows(), rows, 32) {
            decoder.decode(stretch, &mut gappy, &pool)?;
        }
        columns.append(&mut gappy);
        columns.sort_by_key(|cells| cells.position);
    }
    let row = |row| {
        let mut text = TextColumn::default();
        columns.iter().for_each(|cells| text.push(sampled(cells, row, &mut digits)));
        text
    };
    Ok((0..rows as usize).map(row).collect())
}
