//! What to sweep, from options or a TOML file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use isogrove_harness::{Control, Grid, Kind, Method, worker_ladder};
use isogrove_scheduler::{MAX_WORKERS, Mode};
use isogrove_table::printable;
use serde::Deserialize;

use super::part::{Part, Setup, Source};
use crate::failure::WrongCall;
use crate::outputs::shown;

const DEFAULT_DATA: &str = "1000000x10";

/// A plan file has the same names as the options.
#[derive(clap::Args, Debug, Default, Deserialize)]
#[command(next_help_heading = "Sweep (lists take commas)")]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Plan {
    /// A table to time; can be repeated
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Tables to generate, as 100000x50 or clusters:100000x50 [default: 1000000x10 if no --input]
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    generate: Vec<String>,
    /// Any of fit-score, file-to-file, weak, mixed-trees, sorted-trees, slow-worker, task-size [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    workloads: Vec<String>,
    /// Modes, and the controls no-stealing and no-statistics [default: every mode, and no-stealing]
    #[arg(long, alias = "mode", value_name = "NAMES", value_delimiter = ',')]
    modes: Vec<String>,
    /// Worker counts [default: 1,2,4,6,8,12,16,24... up to --max-workers]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    workers: Vec<usize>,
    /// Leave out worker counts above this [default: the usable CPUs, unless --workers is given]
    #[arg(long, value_name = "N")]
    max_workers: Option<usize>,
    /// Detectors [default: iforest]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    detector: Vec<String>,
    /// Numbers of trees [default: 100]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    trees: Vec<usize>,
    /// Rows drawn for each tree [default: 256]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    sample: Vec<usize>,
    /// Stop a part once every median is known this closely [default: 1]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    precision: Option<f64>,
    /// Or once its timed rounds have taken this long [default: 10]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// But run everything at least this often; intervals need 6 [default: 6]
    #[arg(long, value_name = "N")]
    min_runs: Option<usize>,
    /// After --, options of `isogrove detect` for every table, such as --label class
    #[arg(last = true, value_name = "DETECT OPTIONS")]
    options: Vec<String>,
    /// What the paths in `input` are relative to.
    #[arg(skip)]
    #[serde(skip)]
    base: PathBuf,
}

fn demand(holds: bool, fault: impl FnOnce() -> String) -> Result<(), WrongCall> {
    holds.then_some(()).ok_or_else(|| WrongCall(fault()))
}

/// Without repeats, in order of first mention.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl Plan {
    /// Takes from the file whatever the options leave open.
    pub fn over(self, path: &Path) -> Result<Self> {
        fn or<T>(given: Vec<T>, stored: Vec<T>) -> Vec<T> {
            if given.is_empty() { stored } else { given }
        }
        let context = || format!("cannot read the plan {}", shown(path));
        let text = fs::read_to_string(path).with_context(context)?;
        let file: Self = toml::from_str(&text)
            .map_err(|error| {
                let line =
                    error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
                WrongCall(format!("line {line}: {}", printable(error.message())))
            })
            .with_context(context)?;
        let (input, generate, base) = if self.input.is_empty() && self.generate.is_empty() {
            (file.input, file.generate, path.with_file_name(""))
        } else {
            (self.input, self.generate, self.base)
        };
        Ok(Self {
            input,
            generate,
            base,
            workloads: or(self.workloads, file.workloads),
            modes: or(self.modes, file.modes),
            workers: or(self.workers, file.workers),
            max_workers: self.max_workers.or(file.max_workers),
            detector: or(self.detector, file.detector),
            trees: or(self.trees, file.trees),
            sample: or(self.sample, file.sample),
            precision: self.precision.or(file.precision),
            seconds: self.seconds.or(file.seconds),
            min_runs: self.min_runs.or(file.min_runs),
            options: or(self.options, file.options),
        })
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.input.iter().map(|path| self.base.join(path))
    }

    pub fn method(&self) -> Result<Method, WrongCall> {
        let usual = Method::default();
        let method = Method {
            precision: self.precision.map_or(usual.precision, |percent| percent / 100.0),
            seconds: self.seconds.unwrap_or(usual.seconds),
            min_runs: self.min_runs.unwrap_or(usual.min_runs),
        };
        for (name, value) in [("precision", method.precision), ("seconds", method.seconds)] {
            demand((0.0..f64::INFINITY).contains(&value), || {
                format!("--{name} must be a number from 0 up")
            })?;
        }
        demand(method.min_runs > 0, || "--min-runs must be at least 1".into())?;
        Ok(method)
    }

    pub fn grid(&self, cpus: usize) -> Result<Grid, WrongCall> {
        for &count in self.workers.iter().chain(&self.max_workers) {
            demand((1..=MAX_WORKERS).contains(&count), || {
                format!("a worker count must be from 1 to {MAX_WORKERS}, but is {count}")
            })?;
        }
        let mut workers = match &self.workers[..] {
            [] => worker_ladder(self.max_workers.unwrap_or(cpus), cpus),
            listed => listed.to_vec(),
        };
        workers.retain(|&count| self.max_workers.is_none_or(|most| count <= most));
        demand(!workers.is_empty(), || "every one of --workers is above --max-workers".into())?;

        if self.modes.is_empty() {
            return Ok(Grid {
                modes: Mode::ALL.into(),
                controls: vec![Control::NoStealing],
                workers,
            });
        }
        let mut grid = Grid { modes: Vec::new(), controls: Vec::new(), workers };
        for name in self.modes.iter().map(|name| name.trim()) {
            match Control::ALL.into_iter().find(|control| control.name() == name) {
                Some(control) => grid.controls.push(control),
                None => grid.modes.push(name.parse().map_err(|error| {
                    WrongCall(format!("{error}, {}", Control::ALL.map(Control::name).join(", ")))
                })?),
            }
        }
        Ok(grid)
    }

    /// The same on every machine, so that a cluster's nodes can share them out by number.
    pub fn parts(&self) -> Result<Vec<Part>, WrongCall> {
        let find = |name: &String| {
            let found = Kind::ALL.into_iter().find(|kind| kind.name() == name.trim());
            let choices = Kind::ALL.map(Kind::name).join(", ");
            found.ok_or_else(|| {
                WrongCall(format!("unknown workload {name:?}; choose from {choices}"))
            })
        };
        let kinds = match &self.workloads[..] {
            [] => Kind::ALL.into(),
            names => distinct(names.iter().map(find).collect::<Result<Vec<_>, _>>()?),
        };
        let (sources, variants) = (self.sources()?, self.variants());
        let mut parts = Vec::new();
        for kind in kinds {
            if !kind.takes_data() {
                parts.push(Part { kind, setup: None });
                continue;
            }
            for source in &sources {
                for variant in &variants {
                    let setup = Setup::new(source.clone(), variant, &self.options)?;
                    parts.push(Part { kind, setup: Some(setup) });
                }
            }
        }
        Ok(parts)
    }

    fn sources(&self) -> Result<Vec<Source>, WrongCall> {
        let file = |(name, path): (&PathBuf, _)| {
            Ok(Source::File { name: name.to_string_lossy().into_owned(), path })
        };
        let default = (self.input.is_empty() && self.generate.is_empty()).then_some(DEFAULT_DATA);
        let generated =
            self.generate.iter().map(String::as_str).chain(default).map(Source::generated);
        let sources = self.input.iter().zip(self.files()).map(file).chain(generated);
        Ok(distinct(sources.collect::<Result<Vec<_>, _>>()?))
    }

    /// Every combination of detector, trees and sample, as options.
    fn variants(&self) -> Vec<Vec<String>> {
        let texts = |counts: &[usize]| Vec::from_iter(counts.iter().map(usize::to_string));
        let axes = [
            ("detector", self.detector.clone()),
            ("trees", texts(&self.trees)),
            ("sample", texts(&self.sample)),
        ];
        let mut variants = vec![Vec::new()];
        for (option, values) in axes.into_iter().filter(|(_, values)| !values.is_empty()) {
            let words = distinct(values.iter().map(|value| format!("--{option}={}", value.trim())));
            let extend = |variant: Vec<String>| {
                words.iter().map(move |word| [&variant[..], std::slice::from_ref(word)].concat())
            };
            variants = variants.into_iter().flat_map(extend).collect();
        }
        variants
    }
}
