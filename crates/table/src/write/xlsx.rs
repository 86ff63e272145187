//! Writes an Excel workbook row by row, straight into its output.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use rust_xlsxwriter::{
    DocProperties, ExcelDateTime, Format as Style, Workbook, Worksheet, XlsxError,
};

use super::format::Format;
use super::output::Output;
use super::sheet::{Cell, Value};
use crate::Error;

const MOST_COLUMNS: usize = 1 << 14;
/// Of a cell's text, in UTF-16 units.
const MOST_UNITS: usize = 32_767;
const CUT: &str = " [cut]";
/// The first rows decide the widths of the columns.
const MEASURED_ROWS: usize = 200;
const WIDTHS: [usize; 2] = [10, 70];
const DAY: f64 = 86_400.0;
/// The number that spreadsheets give to the first day of 1970.
const EPOCH_DAY: f64 = 25_569.0;
const MARK_COLOUR: u32 = 0xFF_D9_A8;

pub(super) struct XlsxWriter {
    path: PathBuf,
    output: SharedOutput,
    workbook: Workbook,
    styles: Styles,
    header: Vec<String>,
    /// The rows that wait until the widths are set, which must come before any cell.
    first_rows: Option<Vec<Vec<Cell>>>,
    /// Under the header, the waiting ones included.
    rows: u32,
}

impl XlsxWriter {
    pub fn new(output: Output, names: &[&str]) -> Result<Self, Error> {
        if names.len() > MOST_COLUMNS {
            return Err(Error::SheetIsFull(MOST_COLUMNS as u64, "columns"));
        }
        Ok(Self {
            path: output.path().to_owned(),
            output: SharedOutput(Arc::new(Mutex::new(Some(output)))),
            workbook: Workbook::new(),
            styles: Styles::default(),
            header: names.iter().map(|&name| name.to_owned()).collect(),
            first_rows: Some(Vec::new()),
            rows: 0,
        })
    }

    pub fn write(&mut self, rows: impl ExactSizeIterator<Item = Vec<Cell>>) -> Result<(), Error> {
        Format::Xlsx.check_rows(u64::from(self.rows) + rows.len() as u64)?;
        for cells in rows {
            self.push(cells).map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }

    /// Ends the workbook, and hands back its output.
    pub fn finish(mut self) -> Result<Output, Error> {
        self.close().map_err(|cause| self.failure(cause))?;
        self.output.take().ok_or(Error::EarlierFailure)
    }

    fn push(&mut self, cells: Vec<Cell>) -> Result<(), XlsxError> {
        self.rows += 1;
        match &mut self.first_rows {
            Some(first) => first.push(cells),
            None => {
                let sheet = self.workbook.worksheet_from_index(0)?;
                write_row(sheet, self.rows, &cells, &mut self.styles)?;
            }
        }
        if self.rows as usize == MEASURED_ROWS { self.start() } else { Ok(()) }
    }

    fn start(&mut self) -> Result<(), XlsxError> {
        let Some(first) = self.first_rows.take() else { return Ok(()) };
        // With today's date in it, the same table would not give the same bytes.
        let date = ExcelDateTime::from_ymd(2000, 1, 1)?;
        self.workbook.set_properties(&DocProperties::new().set_creation_datetime(&date));
        self.workbook.save_to_writer_start(self.output.clone())?;
        let sheet = self.workbook.add_worksheet_with_streaming()?;
        sheet.set_freeze_panes(1, 1)?;
        for (column, name) in self.header.iter().enumerate() {
            let cells = first.iter().filter_map(|cells| cells.get(column));
            // A heading shares its cell with the button of the filter.
            let width = cells.map(width).fold(name.chars().count() + 3, usize::max) + 1;
            sheet.set_column_width(column as u16, width.clamp(WIDTHS[0], WIDTHS[1]) as f64)?;
        }
        let bold = Style::new().set_bold();
        for (column, name) in (0..).zip(&self.header) {
            sheet.write_string_with_format(0, column, fitted(name.as_bytes()), &bold)?;
        }
        (1..).zip(&first).try_for_each(|(row, own)| write_row(sheet, row, own, &mut self.styles))
    }

    fn close(&mut self) -> Result<(), XlsxError> {
        self.start()?;
        let last_column = self.header.len().saturating_sub(1) as u16;
        self.workbook.worksheet_from_index(0)?.autofilter(0, 0, self.rows, last_column)?;
        self.workbook.save_to_writer_finish()
    }

    fn failure(&self, cause: XlsxError) -> Error {
        let cause = match cause {
            XlsxError::IoError(cause) => cause,
            other => io::Error::other(other.to_string()),
        };
        Error::Write { path: self.path.clone(), cause }
    }
}

impl std::fmt::Debug for XlsxWriter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("XlsxWriter").field("path", &self.path).finish_non_exhaustive()
    }
}

/// An archive ends itself when it is dropped, which would make a part of the table look whole.
impl Drop for XlsxWriter {
    fn drop(&mut self) {
        self.output.take();
    }
}

/// The workbook keeps the writer that it is given, and the output is needed again to commit it.
#[derive(Clone)]
struct SharedOutput(Arc<Mutex<Option<Output>>>);

impl SharedOutput {
    fn take(&self) -> Option<Output> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Write for SharedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        output.as_mut().map_or(Ok(bytes.len()), |output| output.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Plain,
    Decimals(u8),
    Date,
    DateAndTime,
}

/// Each is made once, for a look and whether it is marked.
#[derive(Default)]
struct Styles(Vec<((Look, bool), Style)>);

impl Styles {
    fn get(&mut self, look: Look, is_marked: bool) -> &Style {
        let place = self.0.iter().position(|own| own.0 == (look, is_marked)).unwrap_or_else(|| {
            let mut style = match look {
                Look::Plain => Style::new(),
                Look::Decimals(count) => {
                    Style::new().set_num_format(format!("{:.*}", count.into(), 0.0))
                }
                Look::Date => Style::new().set_num_format("yyyy-mm-dd"),
                Look::DateAndTime => Style::new().set_num_format("yyyy-mm-dd hh:mm:ss"),
            };
            if is_marked {
                style = style.set_background_color(MARK_COLOUR).set_bold();
            }
            self.0.push(((look, is_marked), style));
            self.0.len() - 1
        });
        &self.0[place].1
    }
}

fn write_row(
    sheet: &mut Worksheet,
    row: u32,
    cells: &[Cell],
    styles: &mut Styles,
) -> Result<(), XlsxError> {
    for (column, &Cell { ref value, is_marked }) in (0..).zip(cells) {
        match *value {
            Value::Number(number, None) if number.is_finite() && !is_marked => {
                sheet.write_number(row, column, number)?
            }
            Value::Number(number, decimals) if number.is_finite() => {
                let look = decimals.map_or(Look::Plain, Look::Decimals);
                sheet.write_number_with_format(row, column, number, styles.get(look, is_marked))?
            }
            Value::Number(number, _) if number.is_nan() => continue,
            Value::Number(number, _) => sheet.write_string(row, column, number.to_string())?,
            Value::Date(seconds, _) => {
                let look = if seconds % DAY == 0.0 { Look::Date } else { Look::DateAndTime };
                let days = seconds / DAY + EPOCH_DAY;
                sheet.write_number_with_format(row, column, days, styles.get(look, is_marked))?
            }
            Value::Text(ref text) if is_marked => sheet.write_string_with_format(
                row,
                column,
                fitted(text),
                styles.get(Look::Plain, true),
            )?,
            Value::Text(ref text) => sheet.write_string(row, column, fitted(text))?,
        };
    }
    Ok(())
}

fn width(cell: &Cell) -> usize {
    let mut text = Vec::new();
    cell.push(&mut text);
    match cell.value {
        Value::Date(seconds, _) if seconds % DAY != 0.0 => 19,
        Value::Date(..) => 10,
        Value::Number(..) => text.len().min(12),
        Value::Text(_) => String::from_utf8_lossy(&text).chars().count(),
    }
}

/// As much of `text` as a cell holds, with a note if that is not all.
fn fitted(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    if text.len() <= MOST_UNITS || text.encode_utf16().count() <= MOST_UNITS {
        return text.into_owned();
    }
    let mut units = CUT.len();
    let fits = |own: &char| {
        units += own.len_utf16();
        units <= MOST_UNITS
    };
    text.chars().take_while(fits).chain(CUT.chars()).collect()
}
