//! NumPy arrays: one `.npy`, or `X` and `y` in an `.npz`.

use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use isogrove_scheduler::Pool;
use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar, TypeStr};

use super::period::Period;
use super::value::{Native, Value};
use super::{Cells, Decoder};
use crate::read::Halt;
use crate::read::import::archive::{Archive, Entry};
use crate::read::region::Region;
use crate::{MAX_COLUMNS, ReadFault};

/// Room for a few thousand named fields.
const HEADER_BYTES: u64 = 64 << 10;
/// The header's parser takes time and stack for each level of brackets.
const DEEPEST_BRACKETS: i32 = 8;
/// The most that is read at once, unless one row is longer.
const STEP_BYTES: usize = 8 << 20;

pub(crate) struct Arrays {
    features: Array,
    label: Option<Array>,
}

struct Array {
    /// The array with its header.
    bytes: Region,
    header_bytes: u64,
    rows: u64,
    row_bytes: usize,
    is_by_rows: bool,
    fields: Vec<Field>,
    buffer: Vec<u8>,
}

struct Field {
    name: String,
    /// Its bytes within a row.
    span: Range<usize>,
    item: TypeStr,
    native: Native,
    convert: Convert,
}

/// Appends the field's items, which start at each multiple of a stride.
type Convert = fn(&Field, &[u8], usize, &mut Cells);

impl Arrays {
    pub fn single(file: Region) -> Result<Self, ReadFault> {
        Ok(Self { features: Array::new(file.clone(), file.len(), || Ok(file))?, label: None })
    }

    pub(in crate::read) fn archived(archive: &Archive) -> Result<Self, ReadFault> {
        let arrays = Vec::from_iter(archive.entries.iter().filter(|it| it.name.ends_with(".npy")));
        let named = |wanted: &str| arrays.iter().find(|it| it.name.eq_ignore_ascii_case(wanted));
        let open = |entry: &&Entry| Array::new(entry.reader()?, entry.len, || verified(entry));
        let (features, label) = match (&arrays[..], named("X.npy")) {
            ([only], _) => (open(only)?, None),
            (_, Some(features)) => (open(features)?, named("y.npy").map(open).transpose()?),
            (_, None) => return Err(unreadable("it holds several arrays, and none is named X")),
        };
        if label.as_ref().is_some_and(|it| (it.rows, it.fields.len()) != (features.rows, 1)) {
            return Err(unreadable("y must have one value for each row of X"));
        }
        Ok(Self { features, label })
    }

    fn field(&self, position: usize) -> &Field {
        match (self.features.fields.get(position), &self.label) {
            (None, Some(label)) => &label.fields[0],
            _ => &self.features.fields[position],
        }
    }
}

/// A compressed array is inflated into a nameless file, where any row can be reached.
fn verified(entry: &Entry) -> Result<Region, ReadFault> {
    let mut bytes = BufReader::with_capacity(256 << 10, entry.reader()?);
    if let Some(region) = entry.in_place() {
        io::copy(&mut bytes, &mut io::sink())?;
        return Ok(region);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut copy)?;
    Ok(Region::whole(copy)?)
}

impl Decoder for Arrays {
    fn names(&self) -> Vec<String> {
        let features = self.features.fields.iter().map(|field| field.name.clone());
        features.chain(self.label.iter().map(|_| "label".into())).collect()
    }

    fn rows(&self) -> u64 {
        self.features.rows
    }

    fn native(&self, position: usize) -> Native {
        self.field(position).native
    }

    fn may_have_gaps(&self, position: usize) -> bool {
        position < self.features.fields.len()
            && self.field(position).item.type_char() == TypeChar::Float
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        let label_at = columns.partition_point(|cells| cells.position < self.features.fields.len());
        let (features, label) = columns.split_at_mut(label_at);
        self.features.decode(rows.clone(), features, pool)?;
        self.label.as_mut().map_or(Ok(()), |array| array.decode(rows, label, pool))
    }
}

impl Array {
    /// `bytes` is called only if the header at `start` is that of a table of `len` bytes.
    fn new(
        start: impl Read,
        len: u64,
        bytes: impl FnOnce() -> Result<Region, ReadFault>,
    ) -> Result<Self, ReadFault> {
        let mut text = Vec::new();
        start.take(HEADER_BYTES).read_to_end(&mut text)?;
        let line = text.iter().skip(10).take_while(|&&byte| byte != b'\n');
        let mut depths = line.scan(0, |depth, byte| {
            *depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
            Some(*depth)
        });
        if depths.any(|depth| depth > DEEPEST_BRACKETS) {
            return Err(unreadable("its fields are nested too deeply"));
        }
        let mut rest = &text[..];
        let header = NpyHeader::from_reader(&mut rest).map_err(unreadable)?;
        let header_bytes = (text.len() - rest.len()) as u64;
        let (mut fields, mut row_bytes) = (Vec::new(), 0);
        let rows = match (header.shape(), header.dtype()) {
            (&[rows] | &[rows, 1], dtype @ DType::Record(_)) => {
                add_fields(&dtype, "", &mut fields, &mut row_bytes)?;
                rows
            }
            (&[rows, ref width @ ..], dtype @ DType::Plain(_)) if width.len() < 2 => {
                for index in 0..width.first().copied().unwrap_or(1) {
                    add_fields(&dtype, &format!("f{index}"), &mut fields, &mut row_bytes)?;
                }
                rows
            }
            (shape, _) => {
                let count = shape.len();
                return Err(unreadable(format!("a table has one or two dimensions, not {count}")));
            }
        };
        if rows.saturating_mul(row_bytes as u64) > len.saturating_sub(header_bytes) {
            return Err(unreadable("it is cut short"));
        }
        let is_by_rows = header.order() == Order::C || matches!(header.dtype(), DType::Record(_));
        Ok(Self {
            bytes: bytes()?,
            header_bytes,
            rows,
            row_bytes,
            is_by_rows,
            fields,
            buffer: Vec::new(),
        })
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        if columns.is_empty() {
            return Ok(());
        }
        let read = |offset: u64, len: usize, buffer: &mut Vec<u8>| {
            buffer.resize(len, 0);
            let part = self.bytes.part(self.header_bytes + offset, len as u64);
            part.and_then(|mut part| part.read_exact(buffer)).map_err(unreadable)
        };
        let step = (STEP_BYTES / self.row_bytes).max(1);
        for first in rows.clone().step_by(step) {
            let count = step.min((rows.end - first) as usize);
            if self.is_by_rows {
                read(first * self.row_bytes as u64, count * self.row_bytes, &mut self.buffer)?;
            }
            let tasks = columns.chunks_mut(self.fields.len().div_ceil(64));
            pool.try_map_with("decode columns", tasks, Vec::new, |buffer, columns| {
                for cells in columns {
                    // The label is column 0 of an array of its own.
                    let field = &self.fields[cells.position % self.fields.len()];
                    let (start, len) = (field.span.start, field.span.len());
                    if self.is_by_rows {
                        (field.convert)(field, &self.buffer[start..], self.row_bytes, cells);
                    } else {
                        read(start as u64 * self.rows + first * len as u64, count * len, buffer)?;
                        (field.convert)(field, buffer, len, cells);
                    }
                }
                Ok::<(), Halt>(())
            })?;
        }
        Ok(())
    }
}

/// Adds a column for each value of a `dtype` that starts at `offset`, and moves that past it.
fn add_fields(
    dtype: &DType,
    name: &str,
    fields: &mut Vec<Field>,
    offset: &mut usize,
) -> Result<(), ReadFault> {
    let inner = |part: &dyn Display| {
        if name.is_empty() { part.to_string() } else { format!("{name}.{part}") }
    };
    match dtype {
        DType::Record(parts) => parts
            .iter()
            .try_for_each(|part| add_fields(&part.dtype, &inner(&part.name), fields, offset)),
        DType::Array(len, _) if *len > MAX_COLUMNS as u64 => Err(ReadFault::TooManyColumns),
        DType::Array(len, part) => {
            (0..*len).try_for_each(|index| add_fields(part, &inner(&index), fields, offset))
        }
        DType::Plain(_) if fields.len() > MAX_COLUMNS => Err(ReadFault::TooManyColumns),
        DType::Plain(item) => {
            let unread = || {
                let advice = if item.uses_pickled_array() {
                    "Python objects; save them as numbers or with astype(str)"
                } else {
                    "values that are no numbers, dates or text"
                };
                unreadable(format!("an array of {} holds {advice}", dtype.descr()))
            };
            let len =
                item.num_bytes().filter(|len| (1..=STEP_BYTES).contains(len)).ok_or_else(unread)?;
            let span = *offset..*offset + len;
            *offset = span.end;
            // NumPy pads aligned fields with nameless bytes.
            if item.type_char() != TypeChar::RawData || !(name.is_empty() || name.ends_with('.')) {
                let (native, convert) = converter(item).ok_or_else(unread)?;
                fields.push(Field {
                    name: name.trim().into(),
                    span,
                    item: item.clone(),
                    native,
                    convert,
                });
            }
            Ok(())
        }
    }
}

fn converter(item: &TypeStr) -> Option<(Native, Convert)> {
    macro_rules! of {
        ($number:ty, $value:expr) => {
            if item.endianness() == Endianness::Big {
                of!($number, $value, from_be_bytes)
            } else {
                of!($number, $value, from_le_bytes)
            }
        };
        ($number:ty, $value:expr, $from:ident) => {
            |field, bytes, stride, cells| {
                cells.extend(bytes.chunks(stride).map(|item| {
                    let item = item.first_chunk().expect("the bytes end with a whole item");
                    $value(field, <$number>::$from(*item).into())
                }))
            }
        };
    }
    let text: Convert = |field, bytes, stride, cells| {
        let is_big = field.item.endianness() == Endianness::Big;
        cells.extend(bytes.chunks(stride).map(|item| match &item[..field.span.len()] {
            item if field.item.type_char() == TypeChar::UnicodeStr => Value::WideText(item, is_big),
            item => Value::Text(item),
        }));
    };
    let time = item.time_units().and_then(period);
    let (number, single) = (Native::Number, Native::Single);
    Some(match (item.type_char(), item.size_field()) {
        (TypeChar::Float, 8) => (number, of!(f64, |_, it| Value::Double(it))),
        (TypeChar::Float, 4) => (single, of!(f32, |_, it| Value::Single(it))),
        (TypeChar::Float, 2) => (single, of!(half::f16, |_, it| Value::Single(it))),
        (TypeChar::Int, 8) => (number, of!(i64, |_, it| Value::Signed(it))),
        (TypeChar::Int, 4) => (number, of!(i32, |_, it| Value::Signed(it))),
        (TypeChar::Int, 2) => (number, of!(i16, |_, it| Value::Signed(it))),
        (TypeChar::Int, 1) => (number, of!(i8, |_, it| Value::Signed(it))),
        (TypeChar::Uint, 8) => (number, of!(u64, |_, it| Value::Unsigned(it))),
        (TypeChar::Uint, 4) => (number, of!(u32, |_, it| Value::Signed(it))),
        (TypeChar::Uint, 2) => (number, of!(u16, |_, it| Value::Signed(it))),
        (TypeChar::Uint | TypeChar::Bool, 1) => (number, of!(u8, |_, it| Value::Signed(it))),
        (TypeChar::DateTime, 8) if time.is_some() => (Native::Text, of!(i64, instant)),
        (TypeChar::TimeDelta, 8) if matches!(time, Some(Period::Nanos(_) | Period::Day)) => {
            (number, of!(i64, duration))
        }
        (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => (Native::Text, text),
        _ => return None,
    })
}

fn period(units: TimeUnits) -> Option<Period> {
    match units {
        TimeUnits::Week => Some(Period::Week(0)),
        TimeUnits::Minute => Period::named("min"),
        other => Period::named(other.to_str()),
    }
}

fn instant(field: &Field, count: i64) -> Value<'static> {
    field
        .item
        .time_units()
        .and_then(period)
        .map_or(Value::Missing, |unit| Value::Period(count, unit))
}

fn duration(field: &Field, count: i64) -> Value<'static> {
    match field.item.time_units().and_then(period) {
        _ if count == i64::MIN => Value::Missing,
        Some(Period::Nanos(len)) => {
            Value::Double((i128::from(count) * i128::from(len)) as f64 / 1e9)
        }
        _ => Value::Double(count as f64 * 86_400.0),
    }
}

fn unreadable(cause: impl Display) -> ReadFault {
    ReadFault::Unreadable { format: "NumPy", cause: cause.to_string() }
}
