//! The model file: a header, a body in MessagePack, and a checksum. `docs/models.md` describes it.

mod body;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use isogrove_data::memory;
use isogrove_scheduler::Pool;
use isogrove_table::Output;

use self::body::{Body, damaged};
use crate::{Error, Model};

/// The first bytes of every model file, of any version.
const MAGIC: [u8; 8] = *b"ISOGROVE";

/// The version of the format that is written. Every earlier one can be read.
const FORMAT_VERSION: u32 = 2;

/// The magic, the version and the length of the body.
const HEADER_BYTES: usize = 8 + 4 + 8;
const CHECKSUM_BYTES: usize = 4;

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

impl Model {
    /// Writes the model file, whole or not at all. It replaces nothing but an earlier model. A file
    /// that [holds training rows](Self::saves_rows) is readable by its owner alone.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Self::check_destination(path.as_ref())?;
        self.save_to(Output::create(path)?, &Pool::sequential())
    }

    /// The same, to an output that is already open.
    pub fn save_to(&self, mut output: Output, pool: &Pool) -> Result<(), Error> {
        if self.saves_rows() {
            output.keep_private();
        }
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
        let body = Body::of(self, pool)?;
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
            1..=FORMAT_VERSION => {}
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
        let body = rmp_serde::from_slice::<Body>(&summed[HEADER_BYTES..]).map_err(|error| {
            let cause = error.to_string();
            damaged(format_args!("or from a newer isogrove: {}", cause.escape_debug()))
        });
        body?.into_model()
    }
}
