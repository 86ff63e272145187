//! What can go wrong. Each message names the place and the cause.

use std::io;
use std::path::{Path, PathBuf};

use isogrove_scheduler::Cancelled;

use crate::text::{excerpt, listed, printable};
use crate::{Column, LeftOut, MAX_COLUMNS, MAX_LINE_BYTES};

pub(crate) const NOT_UTF8: &str = "some text is not UTF-8, and is taken byte for byte";

/// A table could not be read, written or generated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("{}: {}", shown(.path, "standard input"), explained(.fault))]
    Read { path: PathBuf, fault: ReadFault },
    #[error("cannot write {}: {cause}", shown(.path, "standard output"))]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "the output {} is the same file as {}; choose another path",
        shown(.output, "-"), shown(.input, "standard input")
    )]
    OutputIsInput { output: PathBuf, input: PathBuf },
    #[error(
        "cannot tell whether the label {} (PointID {row}) marks an anomaly",
        excerpt(.label)
    )]
    UnknownLabel { label: String, row: u64 },
    #[error("PointID {row} has no label")]
    MissingLabel { row: u64 },
    #[error("{option} must be {rule}, not {value}")]
    BadRecipe { option: &'static str, rule: String, value: String },
    #[error(
        "a table cannot be written as .{0}; choose .csv, .tsv, .xlsx, .json, .jsonl or .parquet"
    )]
    OtherEnding(String),
    #[error("a workbook holds at most {0} {1}, and this table has more")]
    SheetIsFull(u64, &'static str),
    #[error("this build was made without its {0} feature")]
    SwitchedOff(&'static str),
    #[error("the table cannot be written after an earlier failure")]
    EarlierFailure,
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    /// Whether the program that read our output has gone, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Whether a file has no rows, though it may have a header.
    pub fn is_empty_table(&self) -> bool {
        matches!(self, Self::Read { fault: ReadFault::Empty | ReadFault::NoRows, .. })
    }

    /// Whether the options are wrong whatever the files hold.
    pub fn is_wrong_call(&self) -> bool {
        matches!(
            self,
            Self::BadRecipe { .. }
                | Self::OtherEnding(_)
                | Self::OutputIsInput { .. }
                | Self::Read {
                    fault: ReadFault::NotAFeature { .. } | ReadFault::NotOneColumn { .. },
                    ..
                }
        )
    }
}

/// Why an input could not be read. Lines count from one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ReadFault {
    #[error("{0}")]
    Io(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file has no data rows")]
    NoRows,
    #[error(
        "this is not a text table, nor a whole file of another format that is read; save it as CSV"
    )]
    NotText,
    #[error("this is {0}, which is not a format that is read; save the table as CSV or Parquet")]
    Foreign(&'static str),
    #[error(
        "line {line} has a run of NUL bytes, which a crash or an unfinished copy leaves; rows may be lost"
    )]
    NulBytes { line: u64 },
    #[error("the file changed while it was read; run again once it is whole")]
    Changed,
    #[error("a folder is read as Parquet parts, but {}", printable(.0))]
    Folder(String),
    #[error("there is no sheet {}; the sheets are {}", excerpt(.name), printable(&listed(.sheets)))]
    UnknownSheet { name: String, sheets: Vec<String> },
    #[error("this {format} file cannot be read: {}", printable(.cause))]
    Unreadable { format: &'static str, cause: String },
    #[error("line {line} is longer than the limit of {} MiB; check its quotes and line ends", MAX_LINE_BYTES >> 20)]
    LineTooLong { line: u64 },
    #[error("the table has more than the limit of {MAX_COLUMNS} columns")]
    TooManyColumns,
    #[error("the row on line {line} opens a quote that is never closed")]
    UnclosedQuote { line: u64 },
    #[error("the table does not fit in memory")]
    OutOfMemory,
    #[error(
        "the table does not fit in memory: it has {rows} rows or so, and there is room for {most_rows}"
    )]
    TooManyRows { rows: u64, most_rows: u64 },
    #[error(
        "{} in {} may hold a decimal mark or a thousands separator",
        excerpt(.text), .column.described()
    )]
    AmbiguousNumber { column: Box<Column>, text: String },
    #[error(
        "one name stands above rows such as {}",
        excerpt(.row)
    )]
    AmbiguousComma { row: String },
    #[error("{option}: there is no column {}; {}", excerpt(.name), choices(.columns))]
    UnknownColumn { option: &'static str, name: String, columns: Vec<Column> },
    #[error("the model needs {}, which is missing; {}", .column.described(), choices(.columns))]
    MissingColumn { column: Box<Column>, columns: Vec<Column> },
    #[error("several columns are named {}; rename one, or give its index", excerpt(.name))]
    RepeatedName { name: String },
    #[error("{option} takes one column, not {}", excerpt(.list))]
    NotOneColumn { option: &'static str, list: String },
    #[error("{} is the {role}, so it cannot be a feature", .column.described())]
    NotAFeature { column: Box<Column>, role: &'static str },
    #[error("{} in {} may have the day or the month first", excerpt(.text), .column.described())]
    AmbiguousDate { column: Box<Column>, text: String },
    #[error("no column is left to use: {}", listed(.left_out))]
    NoFeatures { left_out: Vec<LeftOut> },
}

impl From<io::Error> for ReadFault {
    fn from(cause: io::Error) -> Self {
        // A reader that converts a format passes its faults on as I/O errors.
        cause.downcast().unwrap_or_else(Self::Io)
    }
}

impl ReadFault {
    pub(crate) fn switched_off(format: &'static str) -> Self {
        Self::Unreadable { format, cause: Error::SwitchedOff(format).to_string() }
    }

    pub(crate) fn at(self, path: &Path) -> Error {
        Error::Read { path: path.to_owned(), fault: self }
    }
}

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn shown(path: &Path, stream: &str) -> String {
    if is_standard_stream(path) {
        stream.to_owned()
    } else {
        printable(&path.to_string_lossy()).into_owned()
    }
}

/// Text that could not be decoded may be the cause of any fault that quotes it.
fn explained(fault: &ReadFault) -> String {
    let message = fault.to_string();
    if message.contains(char::REPLACEMENT_CHARACTER) {
        format!("{message}; {NOT_UTF8}")
    } else {
        message
    }
}

fn choices(columns: &[Column]) -> String {
    let last = columns.len().saturating_sub(1);
    if columns.iter().any(|column| column.name.is_some()) {
        format!("columns 0 to {last} are {}", listed(columns))
    } else {
        format!("the file has no header, and columns 0 to {last}")
    }
}
