//! A data frame as a dataset, read by the rules of a table file.

use std::borrow::Cow;
use std::io::Cursor;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use isogrove_detect::data::{Block, BoxError, Schema, Visit};
use isogrove_detect::table::{Delimiter, Layout, ReadOptions, Reader, Table};
use isogrove_detect::{Dataset, Error, Pool};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// A frame of no more values than this is converted once and held. A larger one is converted a batch
/// at a time in each pass, straight from its own buffers.
const HELD_VALUES: u64 = 12 << 20;
const NAME: &str = "X";

#[derive(Clone)]
pub enum Frame {
    /// An empty batch with the columns, and then the rows.
    Arrow(Vec<RecordBatch>),
    /// For a frame that Arrow cannot hold, such as one with numbers and text in one column.
    Csv(Arc<[u8]>),
}

impl Frame {
    /// Takes over the stream in a capsule from `__arrow_c_stream__`.
    #[allow(unsafe_code)]
    pub fn from_capsule(capsule: &Bound<PyCapsule>) -> PyResult<Self> {
        let stream =
            capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<FFI_ArrowArrayStream>();
        // SAFETY: by the PyCapsule interface, a capsule of this name holds such a stream. Taking it
        // leaves a released one behind, which the capsule's destructor passes over.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) };
        let batches = reader.and_then(|reader| {
            [Ok(RecordBatch::new_empty(reader.schema()))].into_iter().chain(reader).collect()
        });
        batches.map(Self::Arrow).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    pub fn open(&self, options: ReadOptions, pool: &Pool) -> Result<FrameDataset, Error> {
        let reader = self.reader(&options)?;
        let layout = reader.layout().clone();
        let is_small = reader
            .estimated_rows()
            .is_none_or(|rows| rows * layout.features.len() as u64 <= HELD_VALUES);
        let held = is_small.then(|| reader.read_to_end(pool)).transpose()?;
        Ok(FrameDataset { frame: self.clone(), options, layout, held })
    }

    pub fn reader(&self, options: &ReadOptions) -> Result<Reader, Error> {
        Ok(match self {
            Self::Arrow(batches) => {
                let rows = RecordBatchIterator::new(
                    Vec::from(&batches[1..]).into_iter().map(Ok),
                    batches[0].schema(),
                );
                Reader::from_arrow(rows, NAME, options)?
            }
            Self::Csv(text) => {
                let options = ReadOptions {
                    header: Some(true),
                    delimiter: Some(Delimiter::COMMA),
                    ..options.clone()
                };
                Reader::from_stream(Cursor::new(text.clone()), NAME, &options)?
            }
        })
    }
}

pub struct FrameDataset {
    frame: Frame,
    options: ReadOptions,
    pub layout: Layout,
    held: Option<Table>,
}

impl Dataset for FrameDataset {
    fn schema(&self) -> Cow<'_, Schema> {
        Cow::Owned(self.layout.schema())
    }

    fn whole(&self) -> Option<Block<'_>> {
        self.held.as_ref().map(Table::block)
    }

    fn for_each_block(&self, pool: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
        if let Some(block) = self.whole() {
            return visit(&block);
        }
        let mut reader = self.frame.reader(&self.options)?;
        while let Some(batch) = reader.next_batch(pool).map_err(Error::from)? {
            visit(&batch.block())?;
        }
        Ok(())
    }
}
