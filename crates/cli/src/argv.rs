//! What clap does not do by itself: long options with one dash, and a default command.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches};

use crate::{Command, detect};

/// The command that this process was given. Exits on a wrong call, and after help.
pub fn parse() -> Command {
    let mut words: Vec<_> = std::env::args_os().map(with_two_dashes).collect();
    let mut parser = Command::command();
    match words.get(1).and_then(|word| word.to_str()) {
        Some("-h" | "--help") => parser = with_default_options(),
        Some("-V" | "--version") => {}
        Some(word) if word.starts_with('-') && words.iter().any(|word| word == "--model") => {
            let advice = "--model needs a command first, as in `isogrove fit` or `isogrove score`";
            parser.error(ErrorKind::MissingSubcommand, advice).exit()
        }
        Some(word) if word.starts_with('-') => words.insert(1, "detect".into()),
        Some(word) if parser.find_subcommand(word).is_none() && Path::new(word).is_file() => {
            let advice =
                format!("{word:?} is not a command; to rank its rows, put --input before it");
            parser.error(ErrorKind::InvalidSubcommand, advice).exit()
        }
        _ => {}
    }
    Command::from_arg_matches(&parser.get_matches_from(words)).unwrap_or_else(|error| error.exit())
}

/// The commands, and beside them the options of the default one, for help and completions.
pub fn with_default_options() -> clap::Command {
    let parser = Command::command();
    let about = parser.get_about().cloned().unwrap_or_default();
    let usage = "isogrove [OPTIONS] --input <FILE>\n       isogrove <COMMAND> [OPTIONS]";
    detect::Args::augment_args(parser).about(about).override_usage(usage)
}

/// Turns `-mode` into `--mode`, and leaves `-h`, `-1` and `-` alone.
fn with_two_dashes(word: OsString) -> OsString {
    match word.as_encoded_bytes() {
        [b'-', b'a'..=b'z', b'a'..=b'z', ..] => OsString::from_iter(["-".into(), word]),
        _ => word,
    }
}
