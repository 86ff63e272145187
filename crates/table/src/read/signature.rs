//! Tells an input's format from its first bytes.

use std::io;

use super::source::Source;

/// Room for the comments that may open an ARFF file.
const START_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Signature {
    Delimited,
    JsonLines,
    Arff,
    Npy,
    Parquet,
    /// Also an `.npz` or an `.xlsx`.
    Zip,
    /// The container of an `.xls`.
    Compound,
    /// A format that is not read, as a message names it.
    Foreign(&'static str),
}

/// A name, and bytes with their offset.
const FOREIGN: &[(&str, usize, &[u8])] = &[
    ("a tar archive", 257, b"ustar\0"),
    ("a tar archive", 257, b"ustar  \0"),
    ("a bzip2 archive", 4, b"1AY&SY"),
    ("a gzip archive inside another", 0, b"\x1f\x8b"),
    ("an xz archive", 0, b"\xfd7zXZ\0"),
    ("a Zstandard archive", 0, b"\x28\xb5\x2f\xfd"),
    ("an LZ4 archive", 0, b"\x04\x22\x4d\x18"),
    ("a 7-Zip archive", 0, b"7z\xbc\xaf"),
    ("a RAR archive", 0, b"Rar!\x1a"),
    ("an empty zip archive", 0, b"PK\x05\x06"),
    ("an SQLite database", 0, b"SQLite format 3\0"),
    ("a DuckDB database", 8, b"DUCK\x40\0"),
    ("an Access database", 4, b"Standard Jet DB"),
    ("an Access database", 4, b"Standard ACE DB"),
    ("an Arrow or Feather file", 0, b"ARROW1\0"),
    ("an Arrow or Feather file", 0, b"FEA1\0"),
    ("an Arrow stream", 0, b"\xff\xff\xff\xff"),
    ("an encrypted Parquet file", 0, b"PARE\x15"),
    ("an Avro file", 0, b"Obj\x01"),
    ("an HDF5 file", 0, b"\x89HDF"),
    ("a NetCDF file", 0, b"CDF\x01"),
    ("a NetCDF file", 0, b"CDF\x02"),
    ("a MATLAB file", 6, b" 5.0 MAT-file"),
    ("a MATLAB file", 6, b" 7.3 MAT-file"),
    ("a Matrix Market file", 0, b"%%MatrixMarket"),
    ("an R data file", 0, b"X\n\0\0\0"),
    ("an R data file", 0, b"RDX2\n"),
    ("an R data file", 0, b"RDX3\n"),
    ("a Stata file", 0, b"<stata_dta>"),
    ("a Stata file", 0, b"r\x02\x01\0"),
    ("an SPSS file", 0, b"$FL2"),
    ("an SPSS file", 0, b"$FL3"),
    ("a SAS file", 12, b"\xc2\xea\x81\x60"),
    ("a SAS file", 0, b"HEADER RECORD*******"),
    ("a Python pickle", 0, b"\x80\x02"),
    ("a Python pickle", 0, b"\x80\x03"),
    ("a Python pickle", 0, b"\x80\x04"),
    ("a Python pickle", 0, b"\x80\x05"),
    ("a PDF document", 0, b"%PDF-"),
    ("an RTF document", 0, b"{\\rtf"),
    ("a PNG picture", 0, b"\x89PNG"),
    ("a JPEG picture", 0, b"\xff\xd8\xff"),
    ("an isogrove model", 0, b"ISOGROVE\x01"),
    ("an isogrove model", 0, b"ISOGROVE\x02"),
    ("a Git LFS pointer", 0, b"version https://git-lfs"),
];

pub(super) const OTHER_JSON: &str = "a JSON document without one object on each line";

impl Signature {
    /// Is `None` while only comments have arrived.
    pub fn of(source: &Source) -> io::Result<Option<Self>> {
        let mut len = 4096;
        loop {
            let mut start = vec![0; source.len().min(len) as usize];
            source.read_at(0, &mut start)?;
            let is_all = start.len() as u64 == source.len();
            match of_magic(&start).or_else(|| of_text(&start)) {
                None if is_all && !source.has_ended() => return Ok(None),
                None if !is_all && len < START_BYTES => len *= 16,
                found => return Ok(Some(found.unwrap_or(Self::Delimited))),
            }
        }
    }
}

fn of_magic(start: &[u8]) -> Option<Signature> {
    Some(match start {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Signature::Npy,
        [b'P', b'K', 3, 4, ..] => Signature::Zip,
        // A text file may have a column named PAR1.
        [b'P', b'A', b'R', b'1', 0x15, ..] => Signature::Parquet,
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Signature::Compound,
        [b'O', b'R', b'C', ..] if start.contains(&0) => Signature::Foreign("an ORC file"),
        _ => {
            let is_there = |(_, at, magic): &&(_, usize, &[u8])| {
                start.get(*at..).is_some_and(|bytes| bytes.starts_with(magic))
            };
            Signature::Foreign(FOREIGN.iter().find(is_there)?.0)
        }
    })
}

fn of_text(start: &[u8]) -> Option<Signature> {
    let mut lines = start.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let line = lines.find(|line| !is_remark(line))?;
    let opens = |word: &str| {
        line.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    let is_index_and_value = |word: &[u8]| {
        let pair = str::from_utf8(word).ok().and_then(|word| word.split_once(':'));
        pair.is_some_and(|(at, value)| at.parse::<u32>().is_ok() && value.parse::<f64>().is_ok())
    };
    let pairs = || line.split(|&byte| byte == b' ').skip(1);
    let is_sparse = line.first().is_some_and(|byte| b"+-0123456789".contains(byte))
        && pairs().count() >= 2
        && pairs().all(is_index_and_value)
        && !pairs().all(|word| super::date::time_of_day(word).is_some())
        && line.split(|&byte| byte == b' ').next().is_some_and(|label| label.len() <= 4);
    let is_json = |rest: &[u8]| {
        let is_value = |byte: &u8| b"{[\"-0123456789".contains(byte);
        // `[mm],[kg]` and `[1] 2 3` are no JSON.
        rest.trim_ascii().first().is_none_or(is_value)
            && serde_json::from_slice::<serde::de::IgnoredAny>(line)
                .err()
                .is_none_or(|e| e.is_eof())
            || rest.starts_with(b"{\"")
    };
    let has = |wanted: &[u8; 2]| line.windows(2).any(|pair| pair == wanted);
    Some(match line {
        _ if opens("@relation") || opens("@attribute") => Signature::Arff,
        b"{" => Signature::Foreign(OTHER_JSON),
        [b'{', rest @ ..] if matches!(rest.trim_ascii(), [b'"', ..] | b"}") => Signature::JsonLines,
        [b'{', b'\'', ..] => Signature::Foreign("a list of Python dictionaries"),
        [b'[', rest @ ..] if is_json(rest) => Signature::Foreign(OTHER_JSON),
        _ if ["<!doctype html", "<html", "<table", "<meta "].into_iter().any(opens) => {
            Signature::Foreign("an HTML page")
        }
        // `<TICKER>,<DATE>` heads a table of prices.
        [b'<', rest @ .., b'>'] | [b'<', rest @ ..]
            if opens("<?xml")
                || has(b"</") && (line.ends_with(b">") || has(b"><"))
                || is_tag(rest, start) =>
        {
            Signature::Foreign("an XML document")
        }
        _ if opens("create table ") || opens("insert into ") => Signature::Foreign("an SQL script"),
        _ if is_sparse => Signature::Foreign("a LIBSVM file"),
        _ => Signature::Delimited,
    })
}

fn is_tag(inner: &[u8], text: &[u8]) -> bool {
    !inner.contains(&b'<') && text.windows(2).any(|pair| pair == b"</" || pair == b"/>")
}

/// Whether a trimmed line of ARFF or JSON Lines holds no data.
pub(super) fn is_remark(line: &[u8]) -> bool {
    matches!(line, [] | [b'%' | b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] | [0x1a])
}
