//! The one form in which rows reach a detector.

mod block;
mod schema;
mod text;

pub use block::{Block, CellText, INVALID, Values, is_invalid};
pub use schema::{Column, Kind, Schema};
pub use text::{TextColumn, excerpt, printable};
