//! What to sweep.

use std::fs;
use std::path::{Path, PathBuf};

use isogrove_scheduler::{MAX_WORKERS, Mode};
use isogrove_table::printable;
use serde::Deserialize;

use crate::{Control, Error, Grid, Kind, Method, Part, Source, Variant, worker_ladder};

const DEFAULT_DATA: &str = "autox10";

/// A sweep, as a plan file has it. Whatever is empty takes its default.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[allow(missing_docs, reason = "docs/benchmarking.md has the table of settings")]
pub struct Plan {
    pub input: Vec<PathBuf>,
    pub generate: Vec<String>,
    pub workloads: Vec<String>,
    pub modes: Vec<String>,
    pub workers: Vec<usize>,
    pub max_workers: Option<usize>,
    pub pin: bool,
    pub detector: Vec<String>,
    pub trees: Vec<usize>,
    pub sample: Vec<usize>,
    /// In per cent.
    pub precision: Option<f64>,
    pub seconds: Option<f64>,
    pub min_runs: Option<usize>,
    /// Further settings of the job, for the caller to interpret.
    pub options: Vec<String>,
    /// What the paths in `input` are relative to.
    #[serde(skip)]
    pub base: PathBuf,
}

fn demand(holds: bool, setting: &'static str, rule: &str) -> Result<(), Error> {
    holds.then_some(()).ok_or_else(|| Error::Setting(setting, rule.into()))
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
    /// Reads a TOML file. Its paths are relative to its own folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let failed = |cause: Error| cause.on_path("cannot read the plan", path);
        let text = fs::read_to_string(path).map_err(|cause| failed(cause.into()))?;
        let plan = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            failed(Error::Plan(format!("line {line}: {}", printable(error.message()))))
        })?;
        Ok(Self { base: path.with_file_name(""), ..plan })
    }

    /// The tables that it reads.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.input.iter().map(|path| self.base.join(path))
    }

    /// When each study stops.
    pub fn method(&self) -> Result<Method, Error> {
        let usual = Method::default();
        let method = Method {
            precision: self.precision.map_or(usual.precision, |percent| percent / 100.0),
            seconds: self.seconds.unwrap_or(usual.seconds),
            min_runs: self.min_runs.unwrap_or(usual.min_runs),
        };
        for (name, value) in [("precision", method.precision), ("seconds", method.seconds)] {
            demand((0.0..f64::INFINITY).contains(&value), name, "must be a number from 0 up")?;
        }
        demand(method.min_runs > 0, "min-runs", "must be at least 1")?;
        Ok(method)
    }

    /// The modes and worker counts, on a machine with `cpus` usable CPUs.
    pub fn grid(&self, cpus: usize) -> Result<Grid, Error> {
        for &count in self.workers.iter().chain(&self.max_workers) {
            let rule = format!("takes a worker count from 1 to {MAX_WORKERS}, not {count}");
            let setting = if self.max_workers == Some(count) { "max-workers" } else { "workers" };
            demand((1..=MAX_WORKERS).contains(&count), setting, &rule)?;
        }
        let mut workers = match &self.workers[..] {
            [] => worker_ladder(self.max_workers.unwrap_or(cpus), cpus),
            listed => listed.to_vec(),
        };
        workers.retain(|&count| self.max_workers.is_none_or(|most| count <= most));
        demand(!workers.is_empty(), "max-workers", "is below every listed worker count")?;

        if self.modes.is_empty() {
            let mut controls = vec![Control::NoStealing, Control::AtomicCounter];
            // With one or two workers, the placements are the same.
            controls
                .extend(workers.iter().any(|&count| count > 2).then_some(Control::EvenPlacement));
            return Ok(Grid { modes: Mode::ALL.into(), controls, workers, pin: self.pin });
        }
        let mut grid = Grid { modes: Vec::new(), controls: Vec::new(), workers, pin: self.pin };
        for name in self.modes.iter().map(|name| name.trim()) {
            match Control::ALL.into_iter().find(|control| control.name() == name) {
                Some(control) => grid.controls.push(control),
                None => grid.modes.push(name.parse().map_err(|error| {
                    Error::Plan(format!("{error}, {}", Control::ALL.map(Control::name).join(", ")))
                })?),
            }
        }
        Ok(grid)
    }

    /// The same on every machine, so that a cluster's nodes can share them out by number.
    pub fn parts(&self) -> Result<Vec<Part>, Error> {
        let find = |name: &String| {
            let found = Kind::ALL.into_iter().find(|kind| kind.name() == name.trim());
            let choices = Kind::ALL.map(Kind::name).join(", ");
            found.ok_or_else(|| {
                Error::Plan(format!("unknown workload {name:?}; choose from {choices}"))
            })
        };
        let kinds = match &self.workloads[..] {
            [] => Kind::ALL.into(),
            names => distinct(names.iter().map(find).collect::<Result<Vec<_>, _>>()?),
        };
        let (sources, mut parts) = (self.sources()?, Vec::new());
        for kind in kinds {
            if !kind.takes_data() {
                parts.push(Part { kind, source: None, variant: Variant::default() });
                continue;
            }
            for source in &sources {
                let part = |variant| Part { kind, source: Some(source.clone()), variant };
                parts.extend(self.variants().into_iter().map(part));
            }
        }
        Ok(parts)
    }

    fn sources(&self) -> Result<Vec<Source>, Error> {
        let file = |(name, path): (&PathBuf, _)| Ok(Source::File(name.display().to_string(), path));
        let default = (self.input.is_empty() && self.generate.is_empty()).then_some(DEFAULT_DATA);
        let generated = self.generate.iter().map(String::as_str).chain(default);
        let files = self.input.iter().zip(self.files()).map(file);
        files.chain(generated.map(Source::generated)).collect::<Result<Vec<_>, _>>().map(distinct)
    }

    /// Every combination of detector, trees and sample.
    fn variants(&self) -> Vec<Variant> {
        fn axis<T: Clone>(values: &[T]) -> impl Iterator<Item = Option<T>> {
            values.iter().cloned().map(Some).chain(values.is_empty().then_some(None))
        }
        let mut variants = Vec::new();
        for detector in axis(&self.detector).map(|name| Some(name?.trim().to_owned())) {
            for trees in axis(&self.trees) {
                let variant = |sample| Variant { detector: detector.clone(), trees, sample };
                variants.extend(axis(&self.sample).map(variant));
            }
        }
        distinct(variants)
    }
}
