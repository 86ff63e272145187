//! Reads, writes and generates tables, as tasks on a [`Pool`](isogrove_scheduler::Pool).
//!
//! Results and messages are the same for any number of workers. The cargo features `parquet`,
//! `numpy`, `excel`, `zip` and `arrow` add those formats.
//!
//! ```
//! use isogrove_scheduler::Pool;
//! use isogrove_table::{Field, Format, Output, ReadOptions, RowOrder, TableWriter, read};
//!
//! let folder = tempfile::tempdir()?;
//! let (input, result) = (folder.path().join("in.csv"), folder.path().join("out.csv"));
//! std::fs::write(&input, "site;depth\nnorth;1,5\nsouth;2,25\n")?;
//!
//! let pool = Pool::sequential();
//! let options = ReadOptions { keep: vec!["site".into()], ..ReadOptions::default() };
//! let table = read(&input, &options, &pool)?;
//! let depths = table.matrix().column(1).to_vec();
//!
//! let mut writer = TableWriter::new(Output::create(&result)?, Format::of_path(&result)?);
//! let columns = [
//!     ("PointID", Field::RowId { offset: 0 }),
//!     ("depth", Field::Number { values: &depths, decimals: 2 }),
//!     ("site", Field::Text(&table.kept()[0])),
//! ];
//! writer.write(&columns, RowOrder::Listed(&[1, 0]), &pool)?;
//! writer.commit()?;
//! assert_eq!(std::fs::read_to_string(result)?, "PointID,depth,site\n1,2.25,south\n0,1.50,north\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod counts;
mod error;
mod generate;
mod read;
mod text;
mod write;

#[cfg(feature = "arrow")]
pub use arrow_array;
pub use counts::CountRecipe;
pub use encoding_rs::Encoding;
pub use error::{Error, ReadFault};
pub use generate::{Recipe, Shape, Synthetic};
pub use isogrove_data::{Column, DateOrder, Kind, TextColumn, printable};
pub use read::{
    CURRENCIES, DecimalMark, Delimiter, Features, Flaw, GapSpellings, Layout, LeftOut, MAX_COLUMNS,
    MAX_LINE_BYTES, Notice, Place, Problem, Problems, ReadOptions, Reader, Reason, Stamp, Table,
    read,
};
pub use write::{
    Cell, Field, Format, Output, RowOrder, RowSet, TableWriter, Transaction, Value, Words,
    abandon_outputs, push_fixed, push_text, runs_as_formula, write_lines,
};
