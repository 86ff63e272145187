//! Writes Parquet: tasks encode the columns of row groups, which are then joined in order.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use isogrove_scheduler::{Pipeline, Pool};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::field::{Field, RowOrder};
use super::output::Output;
use crate::Error;

/// Bounds the memory of a row group, here and in whatever reads the file.
const GROUP_CELLS: usize = 1 << 20;
const FEWEST_GROUP_ROWS: usize = 64;

#[derive(Debug)]
pub(super) struct ParquetWriter {
    path: PathBuf,
    file: SerializedFileWriter<Output>,
}

impl ParquetWriter {
    /// Starts a table whose columns have these names, and the types of these fields.
    pub fn new(output: Output, names: &[&str], fields: &[Field]) -> Result<Self, Error> {
        let path = output.path().to_owned();
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_dictionary_enabled(false);
        let mut columns = Vec::new();
        for (name, field) in names.iter().zip(fields) {
            let of = |physical| Type::primitive_type_builder(name, physical);
            let column = match field {
                Field::RowId { .. } | Field::Flag(_) => of(Physical::INT64),
                Field::Number { .. } => of(Physical::DOUBLE),
                Field::Text(_) | Field::Word(_) | Field::Sparse(..) => {
                    properties = properties.set_column_dictionary_enabled((*name).into(), true);
                    of(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String))
                }
            };
            columns.push(column.with_repetition(Repetition::OPTIONAL).build().map(Arc::new));
        }
        let start = || {
            let columns = columns.into_iter().collect::<Result<_, _>>()?;
            let schema = Type::group_type_builder("schema").with_fields(columns).build()?;
            SerializedFileWriter::new(output, schema.into(), properties.build().into())
        };
        match start() {
            Ok(file) => Ok(Self { path, file }),
            Err(cause) => Err(failure(path, cause)),
        }
    }

    pub fn write(&mut self, fields: &[Field], order: RowOrder, pool: &Pool) -> Result<(), Error> {
        let group_rows = (GROUP_CELLS / fields.len()).max(FEWEST_GROUP_ROWS);
        let columns = self.file.schema_descr().columns().to_vec();
        let properties = Arc::clone(self.file.properties());
        let make = |(): &mut (), index: usize, chunk: &mut Option<Chunk>| {
            let (first, at) = (index / fields.len() * group_rows, index % fields.len());
            let rows = (first..order.count()).take(group_rows).map(|place| order.row(place));
            *chunk = Some(encode(fields[at], rows, &columns[at], &properties));
        };
        let mut chunks = Vec::new();
        let mut join = |chunk: Option<Chunk>| {
            chunks.extend(chunk.transpose()?);
            if chunks.len() < fields.len() {
                return Ok(());
            }
            let mut group = self.file.next_row_group()?;
            chunks.drain(..).try_for_each(|(bytes, closed)| group.append_column(&bytes, closed))?;
            group.close().map(drop)
        };
        let count = order.count().div_ceil(group_rows) * fields.len();
        Pipeline::default().run(
            pool,
            "encode columns",
            count,
            make,
            |_, _, chunk| join(chunk.take()).map_err(|cause| failure(self.path.clone(), cause)),
            |_, ()| (),
        )
    }

    pub fn commit(self) -> Result<(), Error> {
        self.file.into_inner().map_err(|cause| failure(self.path, cause))?.commit()
    }
}

type Chunk = ParquetResult<(Bytes, ColumnCloseResult)>;

fn encode(
    field: Field,
    rows: impl Iterator<Item = usize>,
    column: &ColumnDescPtr,
    properties: &WriterPropertiesPtr,
) -> Chunk {
    // Runs of one label are common, and share one copy of it.
    let mut last = ByteArray::from("");
    let mut text = |cell: &[u8]| {
        if !cell.is_empty() && last.data() != cell {
            last = ByteArray::from(&*String::from_utf8_lossy(cell));
        }
        (!cell.is_empty()).then(|| last.clone())
    };
    match field {
        Field::RowId { offset } => encode_as::<Int64Type>(
            rows.map(|row| Some((offset + row as u64).cast_signed())),
            column,
            properties,
        ),
        Field::Number { values, .. } => encode_as::<DoubleType>(
            rows.map(|row| Some(values[row]).filter(|value| !value.is_nan())),
            column,
            properties,
        ),
        Field::Text(cells) => {
            encode_as::<ByteArrayType>(rows.map(|row| text(cells.bytes(row))), column, properties)
        }
        Field::Flag(set) => encode_as::<Int64Type>(
            rows.map(|row| Some(set.place(row).is_some().into())),
            column,
            properties,
        ),
        Field::Sparse(set, cells) => encode_as::<ByteArrayType>(
            rows.map(|row| text(super::field::sparse_cell(set, cells, row))),
            column,
            properties,
        ),
        Field::Word(words) => encode_as::<ByteArrayType>(
            rows.map(|row| text(words.get(row).as_bytes())),
            column,
            properties,
        ),
    }
}

fn encode_as<T: DataType>(
    mut cells: impl Iterator<Item = Option<T::T>>,
    column: &ColumnDescPtr,
    properties: &WriterPropertiesPtr,
) -> Chunk {
    const STEP_ROWS: usize = 1024;
    let mut bytes = TrackedWrite::new(Vec::new());
    let pages = Box::new(SerializedPageWriter::new(&mut bytes));
    let mut writer = get_typed_column_writer::<T>(get_column_writer(
        Arc::clone(column),
        Arc::clone(properties),
        pages,
    ));
    let (mut values, mut levels) = (Vec::new(), Vec::new());
    loop {
        values.clear();
        levels.clear();
        for cell in cells.by_ref().take(STEP_ROWS) {
            levels.push(i16::from(cell.is_some()));
            values.extend(cell);
        }
        if levels.is_empty() {
            let closed = writer.close()?;
            return Ok((bytes.into_inner()?.into(), closed));
        }
        writer.write_batch(&values, Some(&levels), None)?;
    }
}

/// Keeps the kind of an I/O error, by which a closed pipe is known.
fn failure(path: PathBuf, cause: ParquetError) -> Error {
    let cause = match cause {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        other => io::Error::other(other),
    };
    Error::Write { path, cause }
}
