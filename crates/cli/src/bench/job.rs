//! The options of `detect`, as the job that a sweep times.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, FromArgMatches};
use isogrove_harness::{Data, Failure, Job, Outcome, Part, Source, Workload};
use isogrove_scheduler::Pool;
use isogrove_table::{Output, Reader, printable};

use crate::console::Console;
use crate::detect;
use crate::failure::UsageError;
use crate::outputs::{is_stream, shown};

/// With the user's options in words, for the results.
#[derive(Clone)]
pub struct Detect(pub detect::Args, pub String);

impl Detect {
    pub fn for_part(part: &Part, options: &[String], workers: usize) -> Result<Self, UsageError> {
        let command = clap::Command::new("detect").no_binary_name(true).disable_help_flag(true);
        let command =
            detect::Args::augment_args(command).mut_arg("input", |arg| arg.required(false));
        let matches = command.try_get_matches_from(options);
        let mut args =
            matches.and_then(|found| detect::Args::from_arg_matches(&found)).map_err(|error| {
                let message = error.to_string();
                let fault =
                    message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
                UsageError(Vec::from_iter(fault.split_whitespace().map(printable)).join(" "))
            })?;
        args.detector.vary(&part.variant, part.default_trees(workers))?;
        let words =
            if options.is_empty() { String::new() } else { format!(", {}", options.join(" ")) };
        Ok(Self(args, words))
    }

    /// Finds a misspelled file or column before the earlier parts have taken their time.
    pub fn check(&self, part: &Part) -> Result<()> {
        if let Some(Source::File(_, path)) = &part.source {
            if is_stream(path) || (path.exists() && !path.is_file()) {
                let fault = format!(
                    "bench reads its input many times, so {} must be an ordinary file",
                    shown(path)
                );
                return Err(UsageError(fault).into());
            }
            Reader::open(path, &self.0.input.read_options())?;
        }
        Ok(())
    }

    fn on(&self, input: &Path) -> detect::Args {
        let mut args = self.0.clone();
        args.input.input = vec![input.into()];
        args
    }
}

impl Job for Detect {
    fn read(&self, input: &Path, pool: &Pool) -> Result<Data, Failure> {
        let (args, detector) = (self.on(input), self.0.detector.settings()?);
        let table = Console::during(pool, |console| {
            args.input.files(args.input.read_options(), &detector, console).read(pool)
        })?;
        let mut data = Data::new(table, detector);
        data.settings += &self.1;
        Ok(data)
    }

    fn file_to_file(&self, input: &Path, output: &Path) -> Box<dyn Workload> {
        Box::new(FileToFile(self.on(input), output.into()))
    }
}

/// The command itself, so that options such as `--explain` and `--format` count.
struct FileToFile(detect::Args, PathBuf);

impl Workload for FileToFile {
    fn run(&self, _: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let outcome =
            detect::job(&self.0, Output::create(&self.1)?, None, None, pool, &Console::SILENT)?;
        let phase = |(name, seconds): (_, f64)| (name, Duration::from_secs_f64(seconds.max(0.0)));
        Ok(Outcome { phases: outcome.seconds.phases().map(phase).into(), scores: outcome.scores })
    }

    fn conclude(&self, _: &mut Vec<f64>) -> Result<(), Failure> {
        Ok(std::fs::remove_file(&self.1)?)
    }
}
