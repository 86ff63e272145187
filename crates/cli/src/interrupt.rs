//! Ctrl-C, `kill`, a closed terminal and `ulimit -f` end the program as usual, but leave no
//! unfinished file.

use std::{io, mem, ptr, thread};

use isogrove_table::abandon_outputs;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub fn watch() -> io::Result<()> {
    let fatal =
        [SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(fatal)?;
    let watcher = thread::Builder::new().name("signals".into()).stack_size(128 << 10);
    watcher.spawn(move || {
        for signal in signals.forever() {
            let _ = abandon_outputs(|| emulate_default_handler(signal));
        }
    })?;
    Ok(())
}

/// `nohup` and a script's `&` ask for a signal to be ignored, and a handler would undo that.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
