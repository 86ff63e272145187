//! Zip archives, and the formats that are zip archives inside.

use std::fmt::Display;
use std::io::{self, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use crate::ReadFault;
use crate::read::region::Region;
use crate::text::{excerpt, listed, lossy};

/// Tables shrink to a twentieth or so, and a repeated byte to a thousandth.
const MOST_INFLATION: u64 = 200;
/// An archive that inflates to less is harmless, however small it is.
const HARMLESS_BYTES: u64 = 32 << 20;
const TABLE_ENDINGS: &str =
    "csv tsv tab psv dat data log jsonl ndjson arff xlsx xlsm xls parquet npy npz gz";

pub(in crate::read) struct Archive {
    pub entries: Vec<Entry>,
    pub file: Region,
}

#[derive(Clone)]
pub(in crate::read) struct Entry {
    pub name: String,
    pub len: u64,
    checksum: u32,
    /// As they are stored.
    bytes: Region,
    packing: Packing,
}

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Stored,
    Deflated,
    Unread(&'static str),
}

/// What an archive turns out to be.
pub(in crate::read) enum Contents {
    Workbook,
    Arrays,
    Table(Entry),
}

impl Archive {
    pub fn open(file: Region) -> Result<Self, ReadFault> {
        let mut zip =
            ZipArchive::new(file.clone()).map_err(|_| unreadable("it is cut short or damaged"))?;
        let mut entries = Vec::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(unreadable)?;
            let name = lossy(entry.name_raw());
            let is_hidden = |part: &str| part.starts_with("._") || part == "__MACOSX";
            if name.ends_with('/') || name.split('/').any(is_hidden) {
                continue;
            }
            let start = entry.data_start().unwrap_or(u64::MAX);
            entries.push(Entry {
                name,
                len: entry.size(),
                checksum: entry.crc32(),
                bytes: file.part(start, entry.compressed_size()).map_err(unreadable)?,
                packing: match entry.compression() {
                    _ if entry.encrypted() => Packing::Unread("is encrypted"),
                    CompressionMethod::Stored => Packing::Stored,
                    CompressionMethod::Deflated => Packing::Deflated,
                    _ => Packing::Unread("is compressed by another method than Deflate"),
                },
            });
        }
        Ok(Self { entries, file })
    }

    pub fn contents(&self) -> Result<Contents, ReadFault> {
        let has = |name: &str| self.entries.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        for (part, format) in [
            ("xl/workbook.bin", "a binary Excel workbook (.xlsb)"),
            ("META-INF/manifest.xml", "an OpenDocument file"),
            ("word/document.xml", "a Word document"),
            ("ppt/presentation.xml", "a PowerPoint presentation"),
            ("Index/Document.iwa", "an Apple Numbers or Pages document"),
        ] {
            if has(part) {
                return Err(ReadFault::Foreign(format));
            }
        }
        if has("[Content_Types].xml") {
            return self.check_inflation().map(|()| Contents::Workbook);
        }
        let mut tables = Vec::from_iter(self.entries.iter().filter(|entry| !entry.is_aside()));
        if !tables.is_empty() && tables.iter().all(|entry| entry.name.ends_with(".npy")) {
            return Ok(Contents::Arrays);
        }
        if tables.iter().any(|entry| entry.has_ending(TABLE_ENDINGS)) {
            tables.retain(|entry| entry.has_ending(TABLE_ENDINGS));
        }
        match tables[..] {
            [table] => self.check_inflation().map(|()| Contents::Table(table.clone())),
            [] => Err(unreadable("it holds no table")),
            _ => {
                let names = Vec::from_iter(tables.iter().map(|entry| excerpt(&entry.name)));
                Err(unreadable(format!("it holds several tables ({}); unzip it", listed(&names))))
            }
        }
    }

    fn check_inflation(&self) -> Result<(), ReadFault> {
        let len = self.entries.iter().fold(0_u64, |sum, entry| sum.saturating_add(entry.len));
        if len > HARMLESS_BYTES.max(self.file.len().saturating_mul(MOST_INFLATION)) {
            return Err(unreadable(format!(
                "it inflates to {} MiB, past the limit of {MOST_INFLATION} times its size",
                len >> 20
            )));
        }
        Ok(())
    }
}

impl Entry {
    /// Its bytes, unless they must be inflated.
    #[cfg(feature = "numpy")]
    pub fn in_place(&self) -> Option<Region> {
        (self.packing == Packing::Stored).then(|| self.bytes.clone())
    }

    /// Reading fails at the end if the length or the checksum is not the declared one.
    pub fn reader(&self) -> Result<impl Read + Send + use<>, ReadFault> {
        let bytes: Box<dyn Read + Send> = match self.packing {
            Packing::Stored => Box::new(self.bytes.clone()),
            Packing::Deflated => Box::new(DeflateDecoder::new(self.bytes.clone())),
            Packing::Unread(why) => return Err(self.fault(why)),
        };
        Ok(Checked { bytes: CrcReader::new(bytes), len: 0, entry: self.clone() })
    }

    fn fault(&self, cause: &str) -> ReadFault {
        unreadable(format!("{} {cause}", excerpt(&self.name)))
    }

    /// Whether it only accompanies a table.
    fn is_aside(&self) -> bool {
        let name = self.name.rsplit('/').next().unwrap_or_default().to_lowercase();
        ["readme", "license", "licence", ".", "_success"].iter().any(|it| name.starts_with(it))
    }

    fn has_ending(&self, endings: &str) -> bool {
        let own = self.name.rsplit('.').next().unwrap_or_default();
        endings.split(' ').any(|ending| ending.eq_ignore_ascii_case(own))
    }
}

struct Checked {
    bytes: CrcReader<Box<dyn Read + Send>>,
    len: u64,
    entry: Entry,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let fault = |cause| io::Error::other(self.entry.fault(cause));
        let len = self.bytes.read(buffer).map_err(|_| fault("is damaged"))?;
        self.len += len as u64;
        let has_ended = len == 0 && !buffer.is_empty();
        if self.len > self.entry.len {
            Err(fault("is damaged: it inflates past its declared size"))
        } else if has_ended && self.bytes.crc().sum() != self.entry.checksum {
            Err(fault("is damaged: its checksum does not match"))
        } else {
            Ok(len)
        }
    }
}

fn unreadable(cause: impl Display) -> ReadFault {
    ReadFault::Unreadable { format: "zip", cause: cause.to_string() }
}
