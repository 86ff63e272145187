//! `--report`: a page of findings.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;
use isogrove_table::{Output, ReadOptions};

use crate::failure::UsageError;
use crate::outputs::{Outputs, shown, wrote};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub struct PageArgs {
    /// Also write a page to hand on, with the findings, their reasons and pictures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl PageArgs {
    pub fn create(&self, outputs: &mut Outputs) -> Result<Option<Output>> {
        let Some(path) = &self.report else { return Ok(None) };
        let is_page =
            |ending: &OsStr| ["html", "htm"].iter().any(|own| ending.eq_ignore_ascii_case(own));
        if !path.extension().is_none_or(is_page) {
            let message =
                format!("--report writes a web page, so {} must end in .html", shown(path));
            return Err(UsageError(message).into());
        }
        outputs.create(path).map(Some)
    }

    /// Has the reader keep what the page shows.
    pub fn reading(&self, mut options: ReadOptions) -> ReadOptions {
        options.recall_rows |= self.report.is_some();
        options
    }

    /// Says where the page went.
    pub fn wrote(&self) -> String {
        self.report.as_deref().map(wrote).unwrap_or_default()
    }
}

pub fn write(page: &str, mut output: Output) -> Result<()> {
    output.write_bytes(page.as_bytes())?;
    Ok(output.commit()?)
}
