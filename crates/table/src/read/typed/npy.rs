//! NumPy arrays: one `.npy`, or `X` and `y` in an `.npz`.

use std::fmt::Display;
use std::io::{self, BufWriter, Read, Seek};
use std::ops::Range;

use isogrove_scheduler::Pool;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use zip::{CompressionMethod, ZipArchive};

use super::value::{Native, Value};
use super::{Cells, Decoder, Region};
use crate::read::Halt;
use crate::{MAX_COLUMNS, ReadFault};

/// Far above the header of any array of numbers.
const HEADER_BYTES: u64 = 1024;

pub(super) struct Arrays {
    features: Array,
    label: Option<Array>,
}

struct Array {
    /// The array with its header, unless it has yet to be inflated.
    bytes: Result<Region, (ZipArchive<Region>, usize)>,
    header_bytes: u64,
    rows: u64,
    width: usize,
    is_by_rows: bool,
    is_float: bool,
    item_bytes: usize,
    convert: Convert,
    buffer: Vec<u8>,
}

/// Appends the items that start at each multiple of a stride.
type Convert = fn(&[u8], usize, &mut Cells);

impl Arrays {
    pub fn single(file: Region) -> Result<Self, ReadFault> {
        let features = Array::new(file.clone(), file.len(), Ok(file))?;
        Ok(Self { features, label: None })
    }

    pub fn archived(file: Region) -> Result<Self, ReadFault> {
        let archive = ZipArchive::new(file.clone()).map_err(|_| ReadFault::NotText)?;
        let arrays: Vec<_> = (archive.file_names_raw().enumerate())
            .filter_map(|(index, name)| Some((index, name.strip_suffix(b".npy")?)))
            .collect();
        let named =
            |wanted: &[u8]| arrays.iter().find(|(_, name)| name.eq_ignore_ascii_case(wanted));
        let open = |&(index, _): &(usize, _)| {
            let mut reading = archive.clone();
            let member = reading.by_index(index).map_err(unreadable)?;
            let bytes = match (member.compression(), member.data_start()) {
                (CompressionMethod::Stored, Some(start)) => {
                    Ok(file.part(start, member.size()).map_err(unreadable)?)
                }
                _ => Err((archive.clone(), index)),
            };
            let len = member.size();
            Array::new(member, len, bytes)
        };
        let (features, label) = match (&arrays[..], named(b"X")) {
            ([], _) => return Err(ReadFault::NotText),
            ([only], _) => (open(only)?, None),
            (_, Some(features)) => (open(features)?, named(b"y").map(open).transpose()?),
            (_, None) => return Err(unreadable("it holds several arrays, and none is named X")),
        };
        if label.as_ref().is_some_and(|label| (label.rows, label.width) != (features.rows, 1)) {
            return Err(unreadable("y must have one value for each row of X"));
        }
        Ok(Self { features, label })
    }
}

impl Decoder for Arrays {
    fn names(&self) -> Vec<String> {
        let features = (0..self.features.width).map(|index| format!("f{index}"));
        features.chain(self.label.iter().map(|_| "label".into())).collect()
    }

    fn rows(&self) -> u64 {
        self.features.rows
    }

    fn native(&self, position: usize) -> Native {
        let is_single = self.features.is_float && self.features.item_bytes < 8;
        if is_single && position < self.features.width { Native::Single } else { Native::Number }
    }

    fn may_have_gaps(&self, position: usize) -> bool {
        self.features.is_float && position < self.features.width
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        let label_at = columns.partition_point(|cells| cells.position < self.features.width);
        let (features, label) = columns.split_at_mut(label_at);
        self.features.decode(rows.clone(), features, pool)?;
        self.label.as_mut().map_or(Ok(()), |array| array.decode(rows, label, pool))
    }
}

impl Array {
    fn new(
        start: impl Read,
        len: u64,
        bytes: Result<Region, (ZipArchive<Region>, usize)>,
    ) -> Result<Self, ReadFault> {
        let mut start = start.take(HEADER_BYTES);
        let header = NpyHeader::from_reader(&mut start).map_err(unreadable)?;
        let header_bytes = HEADER_BYTES - start.limit();
        let (rows, width) = match *header.shape() {
            [rows] => (rows, 1),
            [rows, width] if width <= MAX_COLUMNS as u64 => (rows, width),
            [_, _] => return Err(ReadFault::TooManyColumns),
            ref shape => {
                return Err(unreadable(format!(
                    "a table has one or two dimensions, not {}",
                    shape.len()
                )));
            }
        };
        let not_numbers = || {
            unreadable(format!(
                "an array holds {}, not plain numbers; convert it with astype(float)",
                header.dtype().descr()
            ))
        };
        let DType::Plain(item) = header.dtype() else {
            return Err(not_numbers());
        };
        let convert = converter(&item).ok_or_else(not_numbers)?;
        if rows.saturating_mul(width * item.size_field()) > len.saturating_sub(header_bytes) {
            return Err(unreadable("it is cut short"));
        }
        Ok(Self {
            bytes,
            header_bytes,
            rows,
            width: width as usize,
            is_by_rows: header.order() == Order::C,
            is_float: item.type_char() == TypeChar::Float,
            item_bytes: item.size_field() as usize,
            convert,
            buffer: Vec::new(),
        })
    }

    /// A compressed array is inflated into a nameless file, where any row can be reached.
    fn inflated(&mut self) -> io::Result<Region> {
        let region = match &mut self.bytes {
            Ok(region) => return Ok(region.clone()),
            Err((archive, index)) => {
                let mut copy = BufWriter::with_capacity(256 << 10, tempfile::tempfile()?);
                io::copy(&mut archive.by_index(*index)?, &mut copy)?;
                Region::whole(copy.into_inner()?)?
            }
        };
        self.bytes = Ok(region.clone());
        Ok(region)
    }

    fn decode(&mut self, rows: Range<u64>, columns: &mut [Cells], pool: &Pool) -> Result<(), Halt> {
        if columns.is_empty() {
            return Ok(());
        }
        let region = self.inflated().map_err(unreadable)?;
        let Self { header_bytes, width, item_bytes, convert, .. } = *self;
        let read = |first_item: u64, items: usize, buffer: &mut Vec<u8>| {
            let mut region = region.clone();
            buffer.resize(items * item_bytes, 0);
            region.seek(io::SeekFrom::Start(header_bytes + first_item * item_bytes as u64))?;
            region.read_exact(buffer)
        };
        let count = (rows.end - rows.start) as usize;
        if self.is_by_rows {
            read(rows.start * width as u64, count * width, &mut self.buffer).map_err(unreadable)?;
        }
        // The label is column 0 of an array of its own.
        let place = |cells: &Cells| cells.position % width;
        let tasks = columns.chunks_mut(width.div_ceil(64));
        pool.try_map_with("decode columns", tasks, Vec::new, |buffer, columns| {
            for cells in columns {
                if self.is_by_rows {
                    convert(&self.buffer[place(cells) * item_bytes..], width * item_bytes, cells);
                } else {
                    read(place(cells) as u64 * self.rows + rows.start, count, buffer)
                        .map_err(unreadable)?;
                    convert(buffer, item_bytes, cells);
                }
            }
            Ok::<(), Halt>(())
        })?;
        Ok(())
    }
}

fn converter(item: &npyz::TypeStr) -> Option<Convert> {
    macro_rules! of {
        ($number:ty, $value:path) => {
            if item.endianness() == Endianness::Big {
                of!($number, $value, from_be_bytes)
            } else {
                of!($number, $value, from_le_bytes)
            }
        };
        ($number:ty, $value:path, $from:ident) => {
            |bytes, stride, cells| {
                cells.extend(bytes.chunks(stride).map(|item| {
                    let item = item.first_chunk().expect("the bytes end with a whole item");
                    $value(<$number>::$from(*item).into())
                }))
            }
        };
    }
    Some(match (item.type_char(), item.size_field()) {
        (TypeChar::Float, 8) => of!(f64, Value::Double),
        (TypeChar::Float, 4) => of!(f32, Value::Single),
        (TypeChar::Float, 2) => of!(half::f16, Value::Single),
        (TypeChar::Int, 8) => of!(i64, Value::Signed),
        (TypeChar::Int, 4) => of!(i32, Value::Signed),
        (TypeChar::Int, 2) => of!(i16, Value::Signed),
        (TypeChar::Int, 1) => of!(i8, Value::Signed),
        (TypeChar::Uint, 8) => of!(u64, Value::Unsigned),
        (TypeChar::Uint, 4) => of!(u32, Value::Signed),
        (TypeChar::Uint, 2) => of!(u16, Value::Signed),
        (TypeChar::Uint | TypeChar::Bool, 1) => of!(u8, Value::Signed),
        _ => return None,
    })
}

fn unreadable(cause: impl Display) -> ReadFault {
    ReadFault::Unreadable { format: "NumPy", cause: cause.to_string() }
}
