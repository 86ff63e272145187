//! Standard error while work is under way: notices, and a progress bar on a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use isogrove_scheduler::{Pool, ProgressHandle};

/// Work that ends sooner than this shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(400);
const BAR_REFRESH: Duration = Duration::from_millis(80);

pub struct Console {
    bar: Option<ProgressBar>,
}

impl Console {
    /// Says nothing, for a job that is repeated only to be timed.
    pub const SILENT: Self = Self { bar: None };

    /// Does `work`, showing how far `pool` has come if that takes long.
    pub fn during<T>(pool: &Pool, work: impl FnOnce(&Self) -> T) -> T {
        let bar = ProgressBar::hidden();
        let console = Self { bar: Some(bar.clone()) };
        thread::scope(|scope| {
            // Dropped when the work returns or panics, which ends the watcher.
            let (_working, finished) = mpsc::channel();
            if io::stderr().is_terminal() {
                let progress = pool.progress_handle();
                scope.spawn(move || watch(&progress, &bar, &finished));
            }
            work(&console)
        })
    }

    /// Shows how far a stream has come, in place of the pool's many short runs.
    pub fn streamed(&self, rows: u64, estimated_rows: Option<u64>) {
        if let Some(bar) = &self.bar {
            bar.set_prefix(format!("{rows} rows"));
            bar.set_length(estimated_rows.unwrap_or(0).max(rows));
            bar.set_position(rows);
        }
    }

    pub fn notice(&self, notice: impl Display) {
        if let Some(bar) = &self.bar {
            // A notice that cannot be shown is no reason to stop.
            let _ = bar.suspend(|| io::stderr().write_all(format!("{notice}\n").as_bytes()));
        }
    }
}

fn watch(progress: &ProgressHandle, bar: &ProgressBar, finished: &mpsc::Receiver<()>) {
    let style = ProgressStyle::with_template("{msg:12} [{bar:40}] {percent:>3}% {elapsed}");
    bar.set_style(style.expect("the template is valid").progress_chars("=> "));
    let mut wait = BAR_DELAY;
    while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        wait = BAR_REFRESH;
        if !bar.prefix().is_empty() {
            // Rows may be going to this terminal, and would break up the bar.
            if io::stdout().is_terminal() {
                break;
            }
            bar.set_message(bar.prefix());
        } else if let Some(now) = progress.current() {
            bar.set_message(now.name);
            bar.set_length(now.total as u64);
            bar.set_position(now.done as u64);
        }
        if bar.is_hidden() && bar.length().is_some() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.tick();
    }
    bar.finish_and_clear();
}
