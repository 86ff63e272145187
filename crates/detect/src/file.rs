//! The model file: a header, a body in MessagePack, and a checksum. `docs/models.md` describes it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{Error, Group, Judge, Model, Schema, Settings};

/// The first bytes of every model file, of any version.
const MAGIC: [u8; 8] = *b"ISOGROVE";

/// The version of the format that is written. Every earlier one can be read.
pub const FORMAT_VERSION: u32 = 1;

/// The magic, the version and the length of the body.
const HEADER_BYTES: usize = 8 + 4 + 8;
const CHECKSUM_BYTES: usize = 4;

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    settings: Cow<'a, Settings>,
    schema: Cow<'a, Schema>,
    groups: Cow<'a, [Group]>,
    /// Row after row of little-endian `f64`.
    reservoirs: Vec<serde_bytes::ByteBuf>,
}

fn damaged(how: impl ToString) -> Error {
    Error::Damaged(how.to_string())
}

impl Model {
    /// Whether saving to `path` would lose nothing but a model, of any version.
    pub fn may_replace(path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        if path.is_file() {
            File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        }
        Ok(MAGIC.starts_with(&start))
    }

    /// The content of a model file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes_of = |rows: &Array2<f64>| {
            Vec::from_iter(rows.iter().flat_map(|value| value.to_le_bytes())).into()
        };
        let body = Body {
            settings: Cow::Borrowed(&self.judge.settings),
            schema: Cow::Borrowed(&self.schema),
            groups: Cow::Borrowed(&self.judge.groups),
            reservoirs: self.reservoirs.iter().map(bytes_of).collect(),
        };
        let body = rmp_serde::to_vec_named(&body).expect("a model is plain data");
        let length = body.len() as u64;
        let mut file =
            [&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &length.to_le_bytes(), &body].concat();
        file.extend(crc32fast::hash(&file).to_le_bytes());
        file
    }

    /// Reads a model file. It reads no further than the header of a file that is not one, and never
    /// allocates on a file's word alone.
    pub fn from_reader(mut reader: impl Read) -> Result<Self, Error> {
        let mut file = Vec::new();
        (&mut reader).take(HEADER_BYTES as u64).read_to_end(&mut file)?;
        let header = file.strip_prefix(&MAGIC).ok_or(Error::NotAModel)?;
        let cut_short = || damaged("it is cut short");
        let (version, length) = header.split_first_chunk().ok_or_else(cut_short)?;
        let length = u64::from_le_bytes(length.try_into().map_err(|_| cut_short())?);
        match u32::from_le_bytes(*version) {
            0 => return Err(damaged("it has no format version")),
            FORMAT_VERSION => {}
            newer => return Err(Error::NewerFormat(newer)),
        }

        let rest = length.saturating_add(CHECKSUM_BYTES as u64);
        match (reader.take(rest.saturating_add(1)).read_to_end(&mut file)? as u64).cmp(&rest) {
            std::cmp::Ordering::Less => return Err(cut_short()),
            std::cmp::Ordering::Greater => return Err(damaged("it goes on past its end")),
            std::cmp::Ordering::Equal => {}
        }
        let (summed, checksum) = file.split_at(file.len() - CHECKSUM_BYTES);
        if crc32fast::hash(summed).to_le_bytes() != checksum {
            return Err(damaged("its checksum is wrong"));
        }
        // The decoder's messages can quote the file, which must not reach a terminal as it is.
        let body = rmp_serde::from_slice(&summed[HEADER_BYTES..]).map_err(|error| {
            let cause = error.to_string();
            damaged(format_args!("or from a newer isogrove: {}", cause.escape_debug()))
        });
        Self::from_body(body?)
    }

    /// A checksum only shows that a file is as it was written, by whatever program.
    fn from_body(body: Body) -> Result<Self, Error> {
        let (settings, schema) = (body.settings.into_owned(), body.schema.into_owned());
        settings.check().map_err(damaged)?;
        let judge = Judge::new(settings, body.groups.into_owned())
            .map_err(|_| damaged("it has no detector"))?;
        let features = schema.features.len();

        let names_are_sound = judge.groups.is_sorted_by(|a, b| a.name < b.name)
            && (judge.has_categories() || judge.groups.len() == 1);
        let experts_are_sound = judge.experts().all(|(_, expert)| {
            expert.fitted.name() == judge.settings.detector.name()
                && expert.fitted.scorer().features() == features
                && expert.scale.is_sound()
                && (expert.medians.iter()).all(|medians| {
                    medians.len() == features && medians.iter().all(|m| m.is_finite())
                })
        });
        if !names_are_sound || !experts_are_sound || body.reservoirs.len() != judge.groups.len() {
            return Err(damaged("its parts do not fit together"));
        }

        let reservoirs = body.reservoirs.iter().zip(&judge.groups).map(|(bytes, group)| {
            let (values, rest) = bytes.as_chunks();
            let values: Vec<_> = values.iter().map(|&value| f64::from_le_bytes(value)).collect();
            let rows = values.len().checked_div(features)?;
            let is_sound = rest.is_empty()
                && (1..=group.rows_seen).contains(&(rows as u64))
                && values.iter().all(|value| value.is_finite());
            Array2::from_shape_vec((rows, features), values).ok().filter(|_| is_sound)
        });
        let reservoirs = reservoirs
            .collect::<Option<_>>()
            .ok_or_else(|| damaged("its training rows are malformed"))?;
        Ok(Self { judge, schema, reservoirs })
    }
}
