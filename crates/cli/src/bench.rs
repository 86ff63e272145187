//! Timing the modes against one another.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::Output;

use crate::console::Console;
use crate::detect;

/// Runs the whole job once in each mode, and prints how long it took.
pub fn compare_modes(args: &detect::Args) -> Result<()> {
    let mut sequential = None;
    for mode in Mode::ALL {
        let pool = Pool::new(mode, args.pool.workers())?;
        let found = detect::job(args, Output::create("/dev/null")?, &pool, &Console::SILENT)?;
        let seconds: f64 = found.seconds.phases().iter().map(|phase| phase.1).sum();
        let bits: Vec<_> = found.scores.iter().map(|score| score.to_bits()).collect();
        let expected = sequential.get_or_insert_with(|| bits.clone());
        ensure!(*expected == bits, "{mode} scored the rows differently");
        writeln!(io::stdout(), "{:14}{:9.2} ms", mode.name(), seconds * 1e3)?;
    }
    Ok(())
}
