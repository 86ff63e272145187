//! Parquet. Each column has a cursor that holds one page, so no row group is ever in memory whole.

use std::fmt::Display;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use isogrove_scheduler::Pool;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::annotations::{Annotation, Annotations, Zone};
use super::period::Period;
use super::value::{Native, Value};
use super::{Cells, Decoder};
use crate::ReadFault;
use crate::read::Halt;
use crate::read::region::Region;

pub(crate) struct Parquet {
    file: Shared,
    /// For each position, the index and the meaning of its column.
    columns: Vec<(usize, Meaning)>,
    cursors: Vec<Box<dyn Cursor>>,
}

struct Shared {
    region: Arc<Region>,
    metadata: ParquetMetaData,
    /// The first row of each row group, and the end of the last.
    group_starts: Vec<u64>,
}

/// What the stored values of a column stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Number,
    Unsigned,
    Half,
    Decimal(u8),
    Text,
    Binary,
    Date,
    /// With the nanoseconds in a unit.
    Time(i128),
    Timestamp(i128, bool),
    Zoned(i128, Zone),
    Duration(i128),
    Period(Period),
    /// Part of a list or a map, which has no one value in a row.
    Repeated,
}

impl Parquet {
    pub fn open(region: Region) -> Result<Self, ReadFault> {
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&region))
            .map_err(unreadable)?;
        let mut group_starts = vec![0_u64];
        for group in metadata.row_groups() {
            let rows = u64::try_from(group.num_rows()).ok();
            let end = rows.and_then(|rows| rows.checked_add(*group_starts.last()?));
            group_starts.push(end.ok_or_else(|| unreadable("a row count is damaged"))?);
        }
        let annotations = Annotations::of(metadata.file_metadata());
        let stored = metadata.file_metadata().schema_descr().columns();
        let meaning = |column: &ColumnDescPtr| match (
            Meaning::of(column),
            annotations.of_column(&column.path().string()),
        ) {
            (Meaning::Timestamp(unit, _), Some(Annotation::Zone(zone))) => {
                Meaning::Zoned(unit, zone)
            }
            (Meaning::Number, Some(Annotation::Duration(unit))) => Meaning::Duration(unit),
            (Meaning::Number, Some(Annotation::Period(period))) => Meaning::Period(period),
            (meaning, _) => meaning,
        };
        let mut columns = Vec::from_iter(stored.iter().map(meaning).enumerate());
        columns.sort_by_cached_key(|&(index, _)| annotations.index_level(stored[index].name()));
        let cursors = columns
            .iter()
            .map(|&(index, meaning)| cursor(index, &stored[index], meaning))
            .collect();
        let file = Shared { region: Arc::new(region), metadata, group_starts };
        Ok(Self { file, columns, cursors })
    }

    fn column(&self, position: usize) -> &ColumnDescPtr {
        &self.file.metadata.file_metadata().schema_descr().columns()[self.columns[position].0]
    }

    /// Whether a column was given no type, because it has no values.
    pub(super) fn is_untyped(&self, position: usize) -> bool {
        self.column(position).logical_type_ref() == Some(&LogicalType::Unknown)
    }
}

impl Decoder for Parquet {
    fn names(&self) -> Vec<String> {
        let name = |column: &ColumnDescPtr| match column.max_rep_level() {
            0 => column.path().string().trim().to_owned(),
            _ => column.path().parts()[0].clone(),
        };
        (0..self.columns.len()).map(|position| name(self.column(position))).collect()
    }

    fn rows(&self) -> u64 {
        self.file.group_starts.last().copied().unwrap_or(0)
    }

    fn native(&self, position: usize) -> Native {
        match (self.columns[position].1, self.column(position).physical_type()) {
            (Meaning::Repeated, _) => Native::Lists,
            (Meaning::Half, _) | (_, Type::FLOAT) => Native::Single,
            (Meaning::Number | Meaning::Unsigned | Meaning::Duration(_), _) => Native::Number,
            (Meaning::Zoned(..), _) => Native::Timestamp { is_utc: false },
            (Meaning::Decimal(scale), _) => Native::Decimal(scale),
            (Meaning::Date, _) => Native::Date,
            (Meaning::Time(_), _) => Native::Time,
            (Meaning::Timestamp(_, is_utc), _) => Native::Timestamp { is_utc },
            (_, Type::INT96) => Native::Timestamp { is_utc: false },
            (_, Type::BOOLEAN) => Native::Boolean,
            (Meaning::Text | Meaning::Binary | Meaning::Period(_), _) => Native::Text,
        }
    }

    fn may_have_gaps(&self, position: usize) -> bool {
        let nulls = self.file.metadata.row_groups().iter().map(|group| {
            let counted = group
                .column(self.columns[position].0)
                .statistics()
                .and_then(|counts| counts.null_count_opt());
            counted.map_or(group.num_rows() as f64, |nulls| nulls as f64)
        });
        self.native(position).is_number() && nulls.sum::<f64>() > self.rows() as f64 / 4.0
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        let mut cursors = self.cursors.iter_mut().enumerate();
        let mut wanted: Vec<_> = (columns.iter_mut())
            .filter_map(|cells| Some((cursors.find(|(at, _)| *at == cells.position)?.1, cells)))
            .collect();
        let per_task = wanted.len().div_ceil(256).max(1);
        let decoded = pool.map("decode columns", wanted.chunks_mut(per_task), |columns| {
            guarded(|| {
                (columns.iter_mut())
                    .try_for_each(|(cursor, cells)| cursor.read(&self.file, rows.clone(), cells))
            })
        })?;
        Ok(decoded.into_iter().collect::<Result<(), _>>().map_err(unreadable)?)
    }
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if column.max_rep_level() > 0 => Self::Repeated,
            (Some(LogicalType::Timestamp(time)), ..) => {
                Self::Timestamp(nanos(&time.unit), time.is_adjusted_to_u_t_c)
            }
            (Some(LogicalType::Time(time)), ..) => Self::Time(nanos(&time.unit)),
            (Some(LogicalType::Float16), ..) => Self::Half,
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Timestamp(1_000_000, true),
            (_, Old::TIMESTAMP_MICROS, _) => Self::Timestamp(1000, true),
            (_, Old::TIME_MILLIS, _) => Self::Time(1_000_000),
            (_, Old::TIME_MICROS, _) => Self::Time(1000),
            (_, Old::DATE, _) => Self::Date,
            (_, Old::DECIMAL, _) => {
                column.type_scale().try_into().map_or(Self::Binary, Self::Decimal)
            }
            (_, Old::UINT_32 | Old::UINT_64, _) => Self::Unsigned,
            (.., Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE) => Self::Number,
            (.., Type::FIXED_LEN_BYTE_ARRAY) => Self::Binary,
            (.., Type::BOOLEAN | Type::INT96 | Type::BYTE_ARRAY) => Self::Text,
        }
    }

    #[inline(always)]
    fn of_integer(self, number: i64, unsigned: u64) -> Value<'static> {
        match self {
            Self::Unsigned => Value::Unsigned(unsigned),
            Self::Decimal(scale) => Value::Decimal { digits: number.into(), scale },
            Self::Date => Value::Date(number),
            Self::Time(unit) => Value::Time(i128::from(number) * unit),
            Self::Timestamp(unit, is_utc) => {
                Value::Timestamp { nanos: i128::from(number) * unit, is_utc }
            }
            Self::Zoned(unit, zone) => Value::Timestamp {
                nanos: zone.on_its_clock(i128::from(number) * unit),
                is_utc: false,
            },
            Self::Duration(unit) => Value::Double((i128::from(number) * unit) as f64 / 1e9),
            Self::Period(period) => Value::Period(number, period),
            _ => Value::Signed(number),
        }
    }

    fn of_bytes(self, bytes: &[u8]) -> Value<'_> {
        match (self, bytes) {
            (Self::Text, _) => Value::Text(bytes),
            (Self::Half, &[low, high]) => {
                Value::Single(half::f16::from_le_bytes([low, high]).into())
            }
            (Self::Decimal(scale), [first, ..]) => {
                let sign = i128::from(first.cast_signed() >> 7);
                let digits = bytes.iter().try_fold(sign, |digits, &byte| {
                    Some(digits.checked_mul(256)? | i128::from(byte))
                });
                digits.map_or_else(
                    || Value::Double(wide_decimal(bytes, scale)),
                    |digits| Value::Decimal { digits, scale },
                )
            }
            _ => Value::Binary(bytes),
        }
    }
}

/// The nearest float to a big-endian integer in two's complement, over ten to the power of `scale`.
#[cold]
fn wide_decimal(bytes: &[u8], scale: u8) -> f64 {
    const WIDEST: usize = 64;
    let is_negative = bytes[0] >= 0x80;
    let mut digits = vec![0_u8];
    let mut multiply_add = |factor: u32, mut carry: u32| {
        for digit in &mut digits {
            carry += u32::from(*digit) * factor;
            (*digit, carry) = ((carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            digits.push((carry % 10) as u8);
            carry /= 10;
        }
    };
    if bytes.len() > WIDEST {
        return f64::NAN;
    }
    bytes
        .iter()
        .for_each(|&byte| multiply_add(256, (if is_negative { !byte } else { byte }).into()));
    multiply_add(1, is_negative.into());
    let digits = String::from_iter(digits.iter().rev().map(|digit| char::from(b'0' + digit)));
    let sign = if is_negative { "-" } else { "" };
    format!("{sign}{digits}e-{scale}").parse().unwrap_or(f64::NAN)
}

trait Cursor: Send {
    fn read(&mut self, file: &Shared, rows: Range<u64>, cells: &mut Cells) -> ParquetResult<()>;
}

fn cursor(index: usize, column: &ColumnDescPtr, meaning: Meaning) -> Box<dyn Cursor> {
    fn of<T: DataType>(
        index: usize,
        value: impl for<'a> Fn(&'a T::T) -> Value<'a> + Send + 'static,
    ) -> Box<dyn Cursor> {
        Box::new(Pages::<T, _> {
            index,
            value,
            open: None,
            next_row: 0,
            values: Vec::new(),
            levels: Vec::new(),
            held_from: 0,
        })
    }
    match column.physical_type() {
        _ if meaning == Meaning::Repeated => Box::new(Lists),
        Type::BOOLEAN => of::<BoolType>(index, |&truth| Value::Boolean(truth)),
        Type::INT32 => of::<Int32Type>(index, move |&number| {
            meaning.of_integer(number.into(), number.cast_unsigned().into())
        }),
        Type::INT64 if meaning == Meaning::Number => {
            of::<Int64Type>(index, |&number| Value::Signed(number))
        }
        Type::INT64 => of::<Int64Type>(index, move |&number| {
            meaning.of_integer(number, number.cast_unsigned())
        }),
        Type::INT96 => of::<Int96Type>(index, |time| Value::Timestamp {
            nanos: i128::from(time.to_micros()) * 1000,
            is_utc: false,
        }),
        Type::FLOAT => of::<FloatType>(index, |&number| Value::Single(number)),
        Type::DOUBLE => of::<DoubleType>(index, |&number| Value::Double(number)),
        Type::BYTE_ARRAY => of::<ByteArrayType>(index, move |bytes| meaning.of_bytes(bytes.data())),
        Type::FIXED_LEN_BYTE_ARRAY => {
            of::<FixedLenByteArrayType>(index, move |bytes| meaning.of_bytes(bytes.data()))
        }
    }
}

/// A column of lists, which are not decoded.
struct Lists;

impl Cursor for Lists {
    fn read(&mut self, _: &Shared, rows: Range<u64>, cells: &mut Cells) -> ParquetResult<()> {
        cells.extend(rows.map(|_| Value::Text(b"[...]")));
        Ok(())
    }
}

struct Pages<T: DataType, F> {
    index: usize,
    value: F,
    /// The reader of a row group, with its index. It stands before `next_row`.
    open: Option<(usize, Box<ColumnReaderImpl<T>>)>,
    next_row: u64,
    /// The values that are not null, and for each row a level that tells whether it has one.
    values: Vec<T::T>,
    levels: Vec<i16>,
    /// The first of those rows.
    held_from: u64,
}

impl<T: DataType, F: for<'a> Fn(&'a T::T) -> Value<'a> + Send> Cursor for Pages<T, F> {
    fn read(
        &mut self,
        file: &Shared,
        mut rows: Range<u64>,
        cells: &mut Cells,
    ) -> ParquetResult<()> {
        /// Values and levels pass through a core's first cache.
        const STEP_ROWS: u64 = 2048;
        while !rows.is_empty() && cells.room != Some(0) {
            let group = file.group_starts.partition_point(|&start| start <= rows.start) - 1;
            let (start, end) = (file.group_starts[group], file.group_starts[group + 1]);
            let chunk = file.metadata.row_group(group).column(self.index);
            // The rows that were sampled are asked for again, which need not cost their page again.
            let is_held = self.held_from == rows.start && self.next_row <= rows.end;
            let mut reader = match self.open.take() {
                Some((open, reader))
                    if open == group && (is_held || self.next_row <= rows.start) =>
                {
                    reader
                }
                _ => {
                    if chunk
                        .dictionary_page_offset()
                        .unwrap_or(chunk.data_page_offset())
                        .min(chunk.compressed_size())
                        < 0
                    {
                        return Err(ParquetError::General("a column's place is damaged".into()));
                    }
                    let pages = SerializedPageReader::new(
                        Arc::clone(&file.region),
                        chunk,
                        (end - start) as usize,
                        None,
                    )?;
                    self.next_row = start;
                    Box::new(ColumnReaderImpl::new(chunk.column_descr_ptr(), Box::new(pages)))
                }
            };
            let mut count = (self.next_row.saturating_sub(rows.start)) as usize;
            if count == 0 {
                reader.skip_records((rows.start - self.next_row) as usize)?;
                count = (rows.end.min(end) - rows.start).min(STEP_ROWS) as usize;
                self.values.clear();
                self.levels.clear();
                let (found, ..) =
                    reader.read_records(count, Some(&mut self.levels), None, &mut self.values)?;
                if found != count {
                    return Err(ParquetError::EOF("a column has too few rows".into()));
                }
                self.held_from = rows.start;
            }

            let mut values = self.values.iter().map(|stored| (self.value)(stored));
            if values.len() == count {
                cells.extend(values);
            } else {
                let present = chunk.column_descr().max_def_level();
                cells.extend(self.levels.iter().map(move |&level| {
                    (level == present).then(|| values.next()).flatten().unwrap_or(Value::Missing)
                }));
            }
            rows.start += count as u64;
            (self.open, self.next_row) = (Some((group, reader)), rows.start);
        }
        Ok(())
    }
}

impl Length for Region {
    fn len(&self) -> u64 {
        self.len()
    }
}

impl ChunkReader for Region {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(1024, self.part(start, self.len().saturating_sub(start))?))
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<Bytes> {
        let mut part = self.part(start, len as u64)?;
        let mut bytes = vec![0; len];
        part.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// The parquet crate panics on some damaged pages. A cursor gives up its reader while it reads, so
/// no half-changed one is left.
fn guarded<T>(read: impl FnOnce() -> ParquetResult<T>) -> ParquetResult<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("it is damaged".into())))
}

pub(super) fn unreadable(cause: impl Display) -> ReadFault {
    ReadFault::Unreadable {
        format: "Parquet",
        cause: cause.to_string().replace("Parquet error: ", ""),
    }
}
