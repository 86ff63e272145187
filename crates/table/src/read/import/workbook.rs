//! Excel workbooks. A sheet becomes the CSV that Excel would save, but with every digit.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, BufReader, BufWriter, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xls, Xlsx};
use isogrove_data::memory;

use super::archive::Archive;
use super::{Declared, push_cell};
use crate::read::cell::{is_number, trim};
use crate::read::region::Region;
use crate::read::source::{Source, spool};
use crate::{DecimalMark, Notice, ReadFault, ReadOptions, TextColumn};

/// Rows times columns of the part of a sheet that is in use.
const MOST_CELLS: u64 = 100_000_000;
/// A sheet's text, and the parts of a workbook that are held whole, such as its shared strings.
const MOST_BYTES: u64 = 1 << 30;

type Opened = Result<(Source, Declared), ReadFault>;

pub(in crate::read) fn open_xlsx(archive: Archive, options: &ReadOptions) -> Opened {
    let held = archive.entries.iter().filter(|entry| !entry.name.contains("worksheets/"));
    let held = held.filter(|entry| entry.name.ends_with(".xml")).map(|entry| entry.len).sum();
    // A short string takes twice the room of its XML.
    ensure_room(held, 2)?;
    // The parser stops at the last cell, before the point where a checksum would be compared.
    for entry in &archive.entries {
        io::copy(&mut entry.reader()?, &mut io::sink())?;
    }
    guarded(|| {
        let book = Xlsx::new(BufReader::new(archive.file)).map_err(unreadable)?;
        choose(book, options, |book, name, sheet| {
            let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
            while let Some(cell) = cells.next_cell().map_err(unreadable)? {
                match cell.get_value() {
                    DataRef::SharedString(text) => {
                        sheet.push(cell.get_position(), text.as_bytes())?
                    }
                    value => sheet.push_value(cell.get_position(), &value.clone().into())?,
                }
            }
            Ok(())
        })
    })
}

pub(in crate::read) fn open_xls(file: Region, options: &ReadOptions) -> Opened {
    // Every sheet is parsed at once, and a cell of 6 bytes may take 64.
    ensure_room(file.len(), 10)?;
    guarded(|| {
        let book = Xls::new(BufReader::new(file)).map_err(|cause| {
            unreadable(format!("it is encrypted, damaged or another Office document ({cause})"))
        })?;
        choose(book, options, |book, name, sheet| {
            let range = book.worksheet_range(name).map_err(unreadable)?;
            let (top, left) = range.start().unwrap_or_default();
            range.used_cells().try_for_each(|(row, column, value)| {
                sheet.push_value((top + row as u32, left + column as u32), value)
            })
        })
    })
}

/// The sheet that the options name, or else the first with a table, or else the fullest.
fn choose<B: Reader<BufReader<Region>>>(
    mut book: B,
    options: &ReadOptions,
    load: impl Fn(&mut B, &str, &mut Sheet) -> Result<(), ReadFault>,
) -> Opened {
    let sheets = book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let all = Vec::from_iter(sheets.clone().map(|sheet| sheet.name.clone()));
    let candidates = match &options.sheet {
        Some(wanted) => {
            let named =
                all.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
            let found = named.or_else(|| all.get(wanted.parse::<usize>().ok()?)).cloned();
            vec![
                found
                    .ok_or(ReadFault::UnknownSheet { name: wanted.clone(), sheets: all.clone() })?,
            ]
        }
        None => {
            let shown = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible);
            shown.map(|sheet| sheet.name.clone()).collect()
        }
    };
    let has_choice = candidates.len() > 1;
    let (mut best, mut best_name) = (Sheet::default(), String::new());
    for name in candidates {
        let mut sheet = Sheet { decimal: options.decimal, ..Sheet::default() };
        load(&mut book, &name, &mut sheet)?;
        let is_table = !has_choice || sheet.has_table();
        if is_table || sheet.places.len() > best.places.len() {
            (best, best_name) = (sheet, name);
        }
        if is_table {
            break;
        }
    }
    let notices = Vec::from_iter(has_choice.then_some(Notice::Sheet(best_name)));
    Ok((best.into_text()?, Declared { notices, ..Declared::default() }))
}

/// The cells that hold something.
#[derive(Default)]
struct Sheet {
    /// Rows and columns.
    places: Vec<(u32, u32)>,
    cells: TextColumn,
    bytes: u64,
    /// The memory that is known to be there.
    room: u64,
    decimal: Option<DecimalMark>,
    spare: Vec<u8>,
}

impl Sheet {
    fn push(&mut self, place: (u32, u32), cell: &[u8]) -> Result<(), ReadFault> {
        let cell = trim(cell);
        if !cell.is_empty() {
            self.bytes += cell.len() as u64 + 16;
            if self.bytes > self.room {
                self.room = self.bytes + (16 << 20);
                ensure_room(self.bytes, 1)?;
            }
            self.places.push(place);
            self.cells.push(cell);
        }
        Ok(())
    }

    fn push_value(&mut self, place: (u32, u32), value: &Data) -> Result<(), ReadFault> {
        let mut text = std::mem::take(&mut self.spare);
        text.clear();
        match value {
            Data::Float(number) if number.fract() == 0.0 && number.abs() < 1e17 => {
                text.extend(itoa::Buffer::new().format(*number as i64).as_bytes());
            }
            Data::Float(number) => {
                write!(text, "{number:?}")?;
                let mark = self.decimal.unwrap_or(DecimalMark::Point).byte();
                text.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = mark);
            }
            Data::DateTime(time) => write_time(&mut text, time)?,
            Data::Error(_) => text.extend(b"#N/A"),
            other => write!(text, "{other}")?,
        }
        self.push(place, &text)?;
        self.spare = text;
        Ok(())
    }

    /// Whether this is more than a cover or notes: it has a column of numbers, or many full rows.
    fn has_table(&self) -> bool {
        const LOOKED_AT: usize = 1 << 16;
        let mut columns = BTreeMap::<_, (usize, usize)>::new();
        for (&(_, column), cell) in self.places.iter().zip(self.cells.iter()).take(LOOKED_AT) {
            let (filled, numbers) = columns.entry(column).or_default();
            (*filled, *numbers) = (*filled + 1, *numbers + usize::from(is_number(cell)));
        }
        let rows = self.places.chunk_by(|a, b| a.0 == b.0);
        columns.values().any(|&(filled, numbers)| numbers >= 3 && 4 * numbers >= 3 * (filled - 1))
            || rows.filter(|row| row.len() > 1).count() >= 12
    }

    fn into_text(self) -> Result<Source, ReadFault> {
        let columns = self.places.iter().map(|&(_, column)| column);
        let (Some(left), Some(right)) = (columns.clone().min(), columns.max()) else {
            return Err(ReadFault::Empty);
        };
        let mut order = Vec::from_iter(0..self.places.len() as u32);
        order.sort_by_key(|&index| self.places[index as usize]);
        let rows = u64::from(self.places[order[order.len() - 1] as usize].0) + 1;
        if rows.saturating_mul(u64::from(right - left) + 1) > MOST_CELLS {
            return Err(unreadable(format!(
                "its sheet spans more than the limit of {MOST_CELLS} cells; look for a stray one far from the table"
            )));
        }
        let mut cells = order.into_iter().map(|index| index as usize).peekable();
        let (mut text, mut line) = (BufWriter::new(spool()), Vec::new());
        for row in 0..rows as u32 {
            line.clear();
            for column in left..=right {
                line.extend((column > left).then_some(b','));
                let here =
                    std::iter::from_fn(|| cells.next_if(|&it| self.places[it] == (row, column)));
                here.last().into_iter().for_each(|it| push_cell(&mut line, self.cells.bytes(it)));
            }
            line.extend(if line.is_empty() { &b"\"\"\n"[..] } else { b"\n" });
            text.write_all(&line)?;
        }
        Ok(Source::of_spool(text.into_inner().map_err(io::Error::from)?)?)
    }
}

/// A duration is a number of seconds, as in a frame.
fn write_time(text: &mut Vec<u8>, time: &ExcelDateTime) -> io::Result<()> {
    const LAST_DAY: f64 = 2_958_465.0;
    let days = time.as_f64();
    if time.is_duration() {
        return write!(text, "{}", (days * 86_400_000.0).round() / 1e3);
    }
    if !(0.0..=LAST_DAY).contains(&days) {
        return write!(text, "{days}");
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let has_time = days < 1.0 || (hour, minute, second, milli) != (0, 0, 0, 0);
    if days >= 1.0 {
        write!(text, "{year:04}-{month:02}-{day:02}{}", if has_time { " " } else { "" })?;
    }
    if has_time {
        write!(text, "{hour:02}:{minute:02}:{second:02}")?;
    }
    if milli > 0 { write!(text, ".{milli:03}") } else { Ok(()) }
}

fn ensure_room(bytes: u64, growth: u64) -> Result<(), ReadFault> {
    if bytes > MOST_BYTES {
        return Err(unreadable(format!(
            "it holds more than the limit of {} GiB",
            MOST_BYTES >> 30
        )));
    }
    memory::ensure(bytes * growth, "its cells").map_err(unreadable)
}

/// The parser panics on some damaged workbooks, and is dropped with the panic.
fn guarded(open: impl FnOnce() -> Opened) -> Opened {
    catch_unwind(AssertUnwindSafe(open)).unwrap_or_else(|_| Err(unreadable("it is damaged")))
}

fn unreadable(cause: impl Display) -> ReadFault {
    ReadFault::Unreadable { format: "Excel", cause: cause.to_string() }
}
