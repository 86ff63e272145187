//! The formats of a table, and the file endings that name them.

use std::path::Path;

use crate::Error;

/// Endings that promise something other than a table that can be written here.
const OTHER_ENDINGS: &str = "7z accdb arff arrow avro br bz2 db dbf doc docx dta duckdb feather \
    fods geojson gif gz h5 hdf hdf5 htm html ipc jpeg jpg lz4 markdown mat md mdb nc npy npz \
    numbers ods odt onnx orc pdf pickle pkl png pptx rar rda rdata rds rtf sas7bdat sav sql sqlite \
    sqlite3 svg tar tex tgz toml xhtml xls xlsb xlsm xltx xml xpt xz yaml yml zip zst";

/// How a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// With a header, and commas.
    Csv,
    /// The same, with tabs.
    Tsv,
    /// An array with an object for each row. Empty cells are null.
    Json,
    /// Those objects, each on its line.
    JsonLines,
    /// Numbers keep all their digits. Empty cells are null. Needs the `parquet` feature.
    Parquet,
    /// An Excel workbook of one sheet. Needs the `excel-writer` feature.
    Xlsx,
}

impl Format {
    /// The format with this name, which is also an ending of its files.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "parquet" => Self::Parquet,
            "xlsx" => Self::Xlsx,
            _ => return None,
        })
    }

    /// The format that the ending of `path` names. That of another kind of file, such as `.xls` or
    /// `.html`, is an error. One that names no format, such as `.txt` or `.out`, gets CSV.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let ending = path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match &ending[..] {
            "tab" => Ok(Self::Tsv),
            "pq" => Ok(Self::Parquet),
            own if OTHER_ENDINGS.split(' ').any(|other| other == own) => {
                Err(Error::OtherEnding(ending))
            }
            own => Ok(Self::named(own).unwrap_or(Self::Csv)),
        }
    }

    /// An error unless a table of so many rows fits in this format.
    pub fn check_rows(self, rows: u64) -> Result<(), Error> {
        const MOST: u64 = (1 << 20) - 1;
        match self {
            Self::Xlsx if rows > MOST => Err(Error::SheetIsFull(MOST, "rows")),
            _ => Ok(()),
        }
    }
}
