//! `isogrove completions`

use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;

use crate::argv;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    // Writing straight to a closed pipe would panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut argv::with_default_options(), "isogrove", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
