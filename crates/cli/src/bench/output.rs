//! What the user sees of a benchmark: its progress, its report and its errors.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use isogrove_harness::{Error, Folder, Recorder, Report};
use isogrove_table::printable;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::UsageError;
use crate::outputs::shown;

/// One that shows its progress. The first signal ends it in good order, and a second at once.
pub fn recorder(folder: &Folder, resume: bool) -> Result<Recorder<'_>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let style = ProgressStyle::with_template("[{bar:30}] {elapsed} {msg}")?.progress_chars("=> ");
    let bar = ProgressBar::new(1000).with_style(style);
    Ok(Recorder::new(folder, resume, move |study, config| {
        if let Some(config) = config {
            let of_time = study.spent as f64 / (1e9 * study.method.seconds);
            let of_runs = study.rounds() as f64 / study.method.min_runs as f64;
            bar.set_position((1000.0 * of_time.min(of_runs)) as u64);
            bar.set_message(format!("round {}, {config}", study.rounds() + 1));
        } else {
            let verb = if study.ending.is_some() { "Keeping" } else { "Timing" };
            let heading = study.case.to_string();
            let _ = bar.suspend(|| writeln!(io::stderr(), "{verb} {}", printable(&heading)));
        }
        if interrupted.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?)
}

/// Writes the report's files, and prints `text` and where they are.
pub fn publish(report: &Report, folder: &Folder, text: &str) -> Result<()> {
    let page = shown(&report.write(folder)?);
    Ok(writeln!(
        io::stdout(),
        "{text}\nWrote {page}, and beside it the graphs, tables and samples."
    )?)
}

/// Puts the harness's errors in the words of the command line.
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    match error.downcast() {
        Ok(Error::During(what, cause)) => explained((*cause).into()).context(what),
        Ok(Error::Setting(name, rule)) => UsageError(format!("--{name} {rule}")).into(),
        Ok(Error::Plan(fault)) => UsageError(fault).into(),
        Ok(Error::Table(error)) => error.into(),
        Ok(Error::Interrupted) => anyhow!(
            "interrupted; any finished rounds are saved, and `isogrove bench --resume` goes on from them"
        ),
        Ok(error) => error.into(),
        Err(error) => error,
    }
}
