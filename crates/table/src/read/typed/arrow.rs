//! Arrow frames, as pandas and polars hand them over. Their buffers are read in place.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::*;
use arrow_array::{Array, Int32Array, Int64Array, RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use chrono::{DateTime, Offset, TimeZone};
use isogrove_scheduler::Pool;

use super::Decoder;
use super::period::Period;
use super::value::{Cells, Native, Value};
use crate::ReadFault;
use crate::read::Halt;

pub(crate) struct Frame {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    /// The first row of each batch, and the end of the last.
    starts: Vec<u64>,
}

impl Frame {
    pub fn collect(batches: impl RecordBatchReader) -> Result<Self, ReadFault> {
        let unreadable = |cause: String| ReadFault::Unreadable { format: "Arrow", cause };
        let schema = batches.schema();
        let batches: Vec<_> =
            batches.collect::<Result<_, _>>().map_err(|cause| unreadable(cause.to_string()))?;
        let mut starts = vec![0];
        for batch in &batches {
            let types = batch.columns().iter().map(|column| column.data_type());
            if !types.eq(schema.fields().iter().map(|field| field.data_type())) {
                return Err(unreadable("a batch has other columns than the frame".into()));
            }
            starts.push(starts[starts.len() - 1] + batch.num_rows() as u64);
        }
        Ok(Self { schema, batches, starts })
    }

    fn period(&self, position: usize) -> Option<Period> {
        let metadata = self.schema.field(position).metadata();
        metadata.get("ARROW:extension:name").filter(|name| *name == "pandas.period")?;
        let details = metadata.get("ARROW:extension:metadata")?;
        Period::named(serde_json::from_str::<serde_json::Value>(details).ok()?["freq"].as_str()?)
    }
}

impl Decoder for Frame {
    fn names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().trim().to_owned()).collect()
    }

    fn rows(&self) -> u64 {
        self.starts[self.batches.len()]
    }

    fn native(&self, position: usize) -> Native {
        match self.period(position) {
            Some(_) => Native::Text,
            None => native(self.schema.field(position).data_type()),
        }
    }

    fn may_have_gaps(&self, _: usize) -> bool {
        true
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
        let batches = self
            .batches
            .iter()
            .zip(&self.starts)
            .skip(first)
            .take_while(|&(_, &start)| start < rows.end);
        let per_task = columns.len().div_ceil(256).max(1);
        pool.map("decode columns", columns.chunks_mut(per_task), |columns| {
            for cells in columns {
                for (batch, &start) in batches.clone() {
                    let from = rows.start.saturating_sub(start) as usize;
                    let to = batch.num_rows().min((rows.end - start) as usize);
                    let array = batch.column(cells.position).slice(from, to - from);
                    match self.period(cells.position).zip(array.as_primitive_opt::<Int64Type>()) {
                        Some((period, counts)) => cells.extend((0..counts.len()).map(|row| {
                            if counts.is_valid(row) {
                                Value::Period(counts.value(row), period)
                            } else {
                                Value::Missing
                            }
                        })),
                        None => append(&array, cells),
                    }
                }
            }
        })?;
        Ok(())
    }
}

fn native(data_type: &DataType) -> Native {
    use DataType::*;
    match data_type {
        Dictionary(_, values) if !matches!(**values, Dictionary(..)) => native(values),
        Boolean => Native::Boolean,
        Float16 | Float32 => Native::Single,
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            u8::try_from(*scale).map_or(Native::Number, Native::Decimal)
        }
        Date32 | Date64 => Native::Date,
        Timestamp(_, zone) => {
            Native::Timestamp { is_utc: zone.is_some() && local_zone(zone.as_deref()).is_none() }
        }
        Time32(_) | Time64(_) => Native::Time,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            Native::Text
        }
        Null | Duration(_) => Native::Number,
        other if other.is_numeric() => Native::Number,
        _ => Native::Lists,
    }
}

fn local_zone(name: Option<&str>) -> Option<Tz> {
    name.filter(|name| !matches!(*name, "UTC" | "+00:00"))?.parse().ok()
}

fn append(array: &dyn Array, cells: &mut Cells) {
    match array.as_any_dictionary_opt() {
        Some(coded) if coded.values().is_empty() => {
            cells.extend((0..array.len()).map(|_| Value::Missing))
        }
        Some(coded) => {
            let (keys, nulls) = (coded.normalized_keys(), array.logical_nulls());
            let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            append_rows(
                coded.values(),
                keys.iter().enumerate().map(|(row, &key)| is_valid(row).then_some(key)),
                cells,
            );
        }
        None => {
            let nulls = array.nulls();
            append_rows(
                array,
                (0..array.len())
                    .map(|row| nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(row)),
                cells,
            );
        }
    }
}

/// Appends the values at `rows`, where `None` is a null.
fn append_rows(
    array: &dyn Array,
    rows: impl Iterator<Item = Option<usize>> + Clone,
    cells: &mut Cells,
) {
    macro_rules! each {
        ($array:expr, $value:expr) => {{
            let array = &$array;
            cells.extend(
                rows.map(|row| row.map(|row| array.value(row)).map_or(Value::Missing, $value)),
            )
        }};
    }
    macro_rules! of {
        ($type:ty, $value:expr) => {
            each!(array.as_primitive::<$type>(), $value)
        };
    }
    let nanos = |ticks: i64, unit: &TimeUnit| {
        i128::from(ticks)
            * match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1000,
                TimeUnit::Nanosecond => 1,
            }
    };
    let decimal = |digits: i128, scale: i8| match u8::try_from(scale) {
        Ok(scale) => Value::Decimal { digits, scale },
        Err(_) => Value::Double(digits as f64 * libm::exp10(-f64::from(scale))),
    };
    // Every unit of time is stored as a plain integer.
    let ticks = || array.to_data().buffers()[0].clone();
    match array.data_type() {
        DataType::Null => cells.extend(rows.map(|_| Value::Missing)),
        DataType::Boolean => each!(array.as_boolean(), Value::Boolean),
        DataType::Int8 => of!(Int8Type, |it| Value::Signed(it.into())),
        DataType::Int16 => of!(Int16Type, |it| Value::Signed(it.into())),
        DataType::Int32 => of!(Int32Type, |it| Value::Signed(it.into())),
        DataType::Int64 => of!(Int64Type, Value::Signed),
        DataType::UInt8 => of!(UInt8Type, |it| Value::Signed(it.into())),
        DataType::UInt16 => of!(UInt16Type, |it| Value::Signed(it.into())),
        DataType::UInt32 => of!(UInt32Type, |it| Value::Signed(it.into())),
        DataType::UInt64 => of!(UInt64Type, Value::Unsigned),
        DataType::Float16 => of!(Float16Type, |it| Value::Single(it.to_f32())),
        DataType::Float32 => of!(Float32Type, Value::Single),
        DataType::Float64 => of!(Float64Type, Value::Double),
        &DataType::Decimal32(_, scale) => of!(Decimal32Type, |it| decimal(it.into(), scale)),
        &DataType::Decimal64(_, scale) => of!(Decimal64Type, |it| decimal(it.into(), scale)),
        &DataType::Decimal128(_, scale) => of!(Decimal128Type, |it| decimal(it, scale)),
        &DataType::Decimal256(_, scale) => of!(Decimal256Type, |it| match it.to_i128() {
            Some(digits) => decimal(digits, scale),
            None =>
                Value::Double(format!("{it}e{}", -i16::from(scale)).parse().unwrap_or(f64::NAN)),
        }),
        DataType::Date32 => of!(Date32Type, |it| Value::Date(it.into())),
        DataType::Date64 => of!(Date64Type, |it| Value::Date(it.div_euclid(86_400_000))),
        DataType::Time32(unit) => {
            each!(Int32Array::new(ticks().into(), None), |it| Value::Time(nanos(it.into(), unit)))
        }
        DataType::Time64(unit) => {
            each!(Int64Array::new(ticks().into(), None), |it| Value::Time(nanos(it, unit)))
        }
        DataType::Duration(unit) => {
            each!(Int64Array::new(ticks().into(), None), |it| Value::Double(
                nanos(it, unit) as f64 / 1e9
            ))
        }
        DataType::Timestamp(unit, name) => {
            let zone = local_zone(name.as_deref());
            let (per_second, is_utc) =
                (1_000_000_000 / nanos(1, unit) as i64, name.is_some() && zone.is_none());
            let offset = |ticks: i64| {
                let instant = DateTime::from_timestamp(ticks.div_euclid(per_second), 0);
                Some(zone?.offset_from_utc_datetime(&instant?.naive_utc()).fix().local_minus_utc())
            };
            each!(Int64Array::new(ticks().into(), None), |it| {
                let ahead = zone.and_then(|_| offset(it)).unwrap_or(0);
                Value::Timestamp {
                    nanos: nanos(it, unit) + nanos(ahead.into(), &TimeUnit::Second),
                    is_utc,
                }
            });
        }
        DataType::Utf8 => each!(array.as_string::<i32>(), |it| Value::Text(it.as_bytes())),
        DataType::LargeUtf8 => each!(array.as_string::<i64>(), |it| Value::Text(it.as_bytes())),
        DataType::Utf8View => each!(array.as_string_view(), |it| Value::Text(it.as_bytes())),
        DataType::Binary => each!(array.as_binary::<i32>(), Value::Text),
        DataType::LargeBinary => each!(array.as_binary::<i64>(), Value::Text),
        DataType::BinaryView => each!(array.as_binary_view(), Value::Text),
        DataType::FixedSizeBinary(_) => each!(array.as_fixed_size_binary(), Value::Binary),
        _ => cells.extend(rows.map(|_| Value::Text(b"[...]"))),
    }
}
