//! The model file: a header, a body in MessagePack, and a checksum. `docs/models.md` describes it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use isogrove_data::{Schema, memory};
use isogrove_scheduler::Pool;
use isogrove_table::Output;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::built_in::StoredScorer;
use crate::encoder::Encoder;
use crate::{Error, FittedGroup, Group, Missing, Model, ScoreQuantiles, Settings, Threshold};

/// The first bytes of every model file, of any version.
const MAGIC: [u8; 8] = *b"ISOGROVE";

/// The version of the format that is written. Every earlier one can be read.
const FORMAT_VERSION: u32 = 1;

/// The magic, the version and the length of the body.
const HEADER_BYTES: usize = 8 + 4 + 8;
const CHECKSUM_BYTES: usize = 4;

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    settings: StoredSettings,
    schema: Cow<'a, Schema>,
    groups: Vec<StoredGroup<'a>>,
    /// Row after row of little-endian `f64`.
    reservoirs: Vec<serde_bytes::ByteBuf>,
}

#[derive(Serialize, Deserialize)]
struct StoredSettings {
    /// Its name, mapped to its options.
    detector: Map<String, Value>,
    threshold: Option<Threshold>,
    cluster_size: f64,
    fill_missing: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredGroup<'a> {
    #[serde(with = "serde_bytes")]
    name: Vec<u8>,
    rows_seen: u64,
    #[serde(rename = "expert")]
    fit: Option<StoredFit<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredFit<'a> {
    fitted: StoredScorer<'a>,
    scale: Cow<'a, ScoreQuantiles>,
    medians: Option<Vec<f64>>,
}

/// Counts what is written to it.
struct Length(u64);

impl io::Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn damaged(how: impl ToString) -> Error {
    Error::Damaged(how.to_string())
}

impl Model {
    /// Writes the model file, whole or not at all. It replaces nothing but an earlier model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Self::check_destination(path.as_ref())?;
        self.save_to(Output::create(path)?, &Pool::sequential())
    }

    /// The same, to an output that is already open.
    pub fn save_to(&self, mut output: Output, pool: &Pool) -> Result<(), Error> {
        output.write_bytes(&self.to_bytes(pool)?)?;
        Ok(output.commit_durably()?)
    }

    /// Opens a model file that this or any earlier release wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_reader(File::open(path)?)
    }

    /// An error if saving to `path` would lose something other than a model.
    pub fn check_destination(path: &Path) -> Result<(), Error> {
        let mut start = Vec::new();
        if path.is_file() {
            File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        }
        MAGIC.starts_with(&start).then_some(()).ok_or_else(|| Error::WouldReplace(path.to_owned()))
    }

    /// The content of a model file. The same model always gives the same bytes.
    pub fn to_bytes(&self, pool: &Pool) -> Result<Vec<u8>, Error> {
        let body = self.body(pool)?;
        let mut length = Length(0);
        rmp_serde::encode::write_named(&mut length, &body).expect("a model is plain data");
        let size = length.0 + (HEADER_BYTES + CHECKSUM_BYTES) as u64;
        memory::ensure(size, "the model's bytes")?;
        let mut file = Vec::with_capacity(size as usize);
        file.extend([&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &length.0.to_le_bytes()].concat());
        rmp_serde::encode::write_named(&mut file, &body).expect("a model is plain data");
        file.extend(crc32fast::hash(&file).to_le_bytes());
        Ok(file)
    }

    fn body(&self, pool: &Pool) -> Result<Body<'_>, Error> {
        let (detector, fill_missing) = (self.detector().name(), self.missing() == Missing::Median);
        let mut groups = Vec::from_iter(self.small_groups.iter().map(|group| (group, None)));
        for (group, quantiles) in self.groups.iter().zip(self.quantiles(pool)?) {
            let why = "model files hold only the built-in detectors";
            let fitted = StoredScorer::of(group.scorer());
            let fitted = fitted.ok_or(Error::Unsupported { job: "save", detector, why })?;
            let encoder = fill_missing.then(|| group.encoder(pool)).transpose()?;
            let medians = encoder.map(|encoder| encoder.medians.clone());
            groups.push((
                group,
                Some(StoredFit { fitted, scale: Cow::Borrowed(quantiles), medians }),
            ));
        }
        groups.sort_by_key(|(group, _)| &group.name);
        let mut reservoirs = Vec::new();
        for (group, _) in &groups {
            let sample = group.sample().ok_or(Error::NoSample)?;
            memory::ensure(8 * sample.len() as u64, "the model's rows")?;
            reservoirs.push(Vec::from_iter(sample.iter().flat_map(|v| v.to_le_bytes())).into());
        }
        let stored = |(group, fit): (&Group, _)| StoredGroup {
            name: group.name.clone(),
            rows_seen: group.rows_seen,
            fit,
        };
        let Settings { threshold, cluster_size, .. } = self.settings;
        let detector = Map::from_iter([(detector.to_owned(), self.detector().options())]);
        Ok(Body {
            settings: StoredSettings { detector, threshold, cluster_size, fill_missing },
            schema: Cow::Borrowed(&self.schema),
            groups: groups.into_iter().map(stored).collect(),
            reservoirs,
        })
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
        memory::ensure(2 * length, "the model's parts")?;
        // The decoder's messages can quote the file, which must not reach a terminal as it is.
        let body = rmp_serde::from_slice(&summed[HEADER_BYTES..]).map_err(|error| {
            let cause = error.to_string();
            damaged(format_args!("or from a newer isogrove: {}", cause.escape_debug()))
        });
        Self::from_body(body?)
    }

    /// A checksum only shows that a file is as it was written, by whatever program.
    fn from_body(body: Body) -> Result<Self, Error> {
        let (stored, schema) = (body.settings, body.schema.into_owned());
        let Some((detector, Value::Object(options))) = stored.detector.into_iter().next() else {
            return Err(damaged("it has no detector"));
        };
        let settings = Settings {
            threshold: stored.threshold,
            cluster_size: stored.cluster_size,
            missing: if stored.fill_missing { Missing::Median } else { Missing::Skip },
            ..Settings::named(&detector, options).map_err(damaged)?
        };
        let features = schema.features.len();
        let policy = settings.policy(features).map_err(damaged)?;
        let mut model = Self { settings, policy, schema, groups: vec![], small_groups: vec![] };

        let mut is_sound = body.reservoirs.len() == body.groups.len()
            && body.groups.is_sorted_by(|a, b| a.name < b.name)
            && body.groups.iter().all(|group| group.name.is_empty() != model.has_categories());
        for (StoredGroup { name, rows_seen, fit }, bytes) in
            body.groups.into_iter().zip(body.reservoirs)
        {
            let sample = sample_of(&bytes, features, rows_seen);
            let sample = Some(sample.ok_or_else(|| damaged("its training rows are malformed"))?);
            let group = Group { name, rows_seen, sample };
            let Some(StoredFit { fitted, scale, medians }) = fit else {
                model.small_groups.push(group);
                continue;
            };
            let (name, width, scorer) = fitted.restore();
            is_sound &= (name, width) == (&detector, features)
                && scale.is_sound()
                && medians
                    .iter()
                    .all(|all| all.len() == features && all.iter().all(|m| m.is_finite()));
            model.groups.push(FittedGroup {
                encoder: medians.map(|medians| Encoder { medians }.into()).unwrap_or_default(),
                quantiles: scale.into_owned().into(),
                ..FittedGroup::new(group, scorer, rows_seen as usize)
            });
        }
        is_sound &= !model.groups.is_empty();
        is_sound.then_some(model).ok_or_else(|| damaged("its parts do not fit together"))
    }
}

fn sample_of(bytes: &[u8], features: usize, rows_seen: u64) -> Option<Array2<f64>> {
    let (values, rest) = bytes.as_chunks();
    let values: Vec<_> = values.iter().map(|&value| f64::from_le_bytes(value)).collect();
    let rows = values.len().checked_div(features)?;
    let is_sound = rest.is_empty()
        && (1..=rows_seen).contains(&(rows as u64))
        && values.iter().all(|value| value.is_finite());
    Array2::from_shape_vec((rows, features), values).ok().filter(|_| is_sound)
}
