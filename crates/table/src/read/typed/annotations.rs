//! What Parquet's own types cannot say of a column, and Arrow and pandas note beside them.

use base64::Engine;
use chrono::{DateTime, FixedOffset, Offset, TimeZone};
use foldhash::HashMap;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use super::period::Period;

#[derive(Default)]
pub(super) struct Annotations {
    by_column: HashMap<String, Annotation>,
    /// The named levels of a pandas index.
    index: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Annotation {
    Zone(Zone),
    /// With the nanoseconds in a unit.
    Duration(i128),
    Period(Period),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    Named(chrono_tz::Tz),
    Fixed(FixedOffset),
}

impl Zone {
    /// UTC is none, since it needs no change.
    fn named(name: &str) -> Option<Self> {
        let name = Some(name).filter(|name| !matches!(*name, "UTC" | "+00:00"))?;
        name.parse().map(Self::Named).ok().or_else(|| name.parse().map(Self::Fixed).ok())
    }

    pub fn on_its_clock(self, nanos: i128) -> i128 {
        let offset = match self {
            Self::Fixed(offset) => Some(offset),
            Self::Named(zone) => {
                DateTime::from_timestamp(nanos.div_euclid(1_000_000_000) as i64, 0)
                    .map(|instant| zone.offset_from_utc_datetime(&instant.naive_utc()).fix())
            }
        };
        nanos + i128::from(offset.map_or(0, |offset| offset.local_minus_utc())) * 1_000_000_000
    }
}

impl Annotations {
    /// Notes that cannot be understood are passed over, as other readers do.
    pub fn of(file: &FileMetaData) -> Self {
        let note =
            |key: &str| file.key_value_metadata()?.iter().find(|it| it.key == key)?.value.as_ref();
        let mut found = Self::default();
        note("ARROW:schema").and_then(|schema| found.add_arrow(schema));
        note("pandas").and_then(|json| found.add_pandas(&serde_json::from_str(json).ok()?));
        found
    }

    pub fn of_column(&self, name: &str) -> Option<Annotation> {
        self.by_column.get(name).copied()
    }

    /// Puts a named index first, where pandas shows it and writes it to a text file.
    pub fn index_level(&self, name: &str) -> usize {
        self.index.iter().position(|level| level == name).unwrap_or(usize::MAX)
    }

    fn add_pandas(&mut self, notes: &Value) -> Option<()> {
        let levels = notes["index_columns"].as_array()?.iter().filter_map(Value::as_str);
        self.index
            .extend(levels.filter(|name| !name.starts_with("__index_level_")).map(String::from));
        let period = |column: &Value| {
            let frequency =
                column["numpy_type"].as_str()?.strip_prefix("period[")?.strip_suffix(']')?;
            Some((
                column["field_name"].as_str()?.into(),
                Annotation::Period(Period::named(frequency)?),
            ))
        };
        self.by_column.extend(notes["columns"].as_array()?.iter().filter_map(period));
        Some(())
    }

    /// The numbers are those of the fields and types in Arrow's `Message.fbs` and `Schema.fbs`.
    fn add_arrow(&mut self, encoded: &str) -> Option<()> {
        const TIMESTAMP: u8 = 10;
        const DURATION: u8 = 18;
        let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
        let message = Flat { bytes: bytes.strip_prefix(&[0xff; 4])?.get(4..)?, at: 0 }.follow()?;
        let fields = message.field(2)?.follow()?.field(1)?.follow()?;
        for index in 0..u32::from_le_bytes(fields.read()?) as usize {
            let field = fields.skip(4 + 4 * index).follow()?;
            let annotation = || {
                let details = field.field(3)?.follow()?;
                let annotation = match field.field(2)?.read()? {
                    [TIMESTAMP] => Annotation::Zone(Zone::named(details.field(1)?.text()?)?),
                    [DURATION] => {
                        let [unit] = details.field(0).and_then(Flat::read).unwrap_or([1]);
                        Annotation::Duration(1000_i128.pow(3_u32.checked_sub(unit.into())?))
                    }
                    _ => return None,
                };
                Some((field.field(0)?.text()?.to_owned(), annotation))
            };
            self.by_column.extend(annotation());
        }
        Some(())
    }
}

/// A place in a FlatBuffer. Arrow's own parser would bring all of Arrow into the build.
#[derive(Clone, Copy)]
struct Flat<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Flat<'a> {
    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    fn skip(self, len: usize) -> Self {
        Self { at: self.at.saturating_add(len), ..self }
    }

    fn follow(self) -> Option<Self> {
        Some(self.skip(u32::from_le_bytes(self.read()?) as usize))
    }

    /// A field of the table here, unless it is absent.
    fn field(self, number: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.read()?) as isize;
        let offsets = Self { at: self.at.checked_add_signed(back.checked_neg()?)?, ..self };
        let (slot, len) = (4 + 2 * number, u16::from_le_bytes(offsets.read()?));
        let offset = u16::from_le_bytes(offsets.skip(slot).read()?);
        (slot < len.into() && offset > 0).then(|| self.skip(offset.into()))
    }

    fn text(self) -> Option<&'a str> {
        let start = self.follow()?;
        let len = u32::from_le_bytes(start.read()?) as usize;
        str::from_utf8(self.bytes.get(start.at + 4..)?.get(..len)?).ok()
    }
}
