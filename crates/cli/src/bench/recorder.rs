//! Measures studies, shows their progress, and keeps the result file up to date.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use isogrove_harness::{Results, Study, Workload, measure};
use isogrove_table::printable;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::folder::{Folder, RESULTS};
use super::{report, words};
use crate::outputs::shown;

/// The most work that a kill without warning can lose, give or take a round.
const CHECKPOINT: Duration = Duration::from_secs(5);

pub struct Recorder<'a> {
    folder: &'a Folder,
    results: Results,
    interrupted: Arc<AtomicBool>,
}

impl<'a> Recorder<'a> {
    /// With `resume`, goes on from the folder's result file if there is one.
    pub fn new(folder: &'a Folder, resume: bool) -> Result<Self> {
        folder.open(RESULTS)?;
        let (mut results, file) = (Results::here(), folder.file(RESULTS));
        if resume && file.exists() {
            let earlier = report::load(&file)?;
            ensure!(
                (&earlier.machine, &earlier.program) == (&results.machine, &results.program),
                "cannot resume {}, which is from another machine or build; choose another --output. {}",
                shown(&file),
                printable(&words::machine(&earlier)),
            );
            results.studies = earlier.studies;
        }
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // The first signal ends the run under way in good order, and a second ends it at once.
            signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        Ok(Self { folder, results, interrupted })
    }

    pub fn cpus(&self) -> usize {
        self.results.machine.usable_cpus
    }

    /// Measures `study`, or what is left of it if it was begun before.
    pub fn measure(&mut self, mut study: Study, workload: &dyn Workload) -> Result<()> {
        let studies = &mut self.results.studies;
        let place =
            studies.iter().position(|earlier| earlier.has_plan_of(&study)).unwrap_or(studies.len());
        if place < studies.len() {
            let (method, earlier) = (study.method, studies.remove(place));
            study = earlier;
            if study.method != method {
                (study.method, study.ending) = (method, None);
            }
        }

        let heading = printable(&words::heading(&study.case)).into_owned();
        let _ = writeln!(
            io::stderr(),
            "{} {heading}",
            if study.ending.is_some() { "Keeping" } else { "Timing" }
        );
        let style =
            ProgressStyle::with_template("[{bar:30}] {elapsed} {msg}")?.progress_chars("=> ");
        let bar = ProgressBar::new(1000).with_style(style);
        let (mut saved_at, mut checkpoint) = (Instant::now(), Ok(()));
        let measured = measure(&mut study, workload, self.cpus(), |study, config| {
            let of_time = study.spent as f64 / (1e9 * study.method.seconds);
            let of_runs = study.rounds() as f64 / study.method.min_runs as f64;
            bar.set_position((1000.0 * of_time.min(of_runs)) as u64);
            bar.set_message(format!("round {}, {config}", study.rounds() + 1));
            if saved_at.elapsed() > CHECKPOINT && study.rounds() > 0 {
                (checkpoint, saved_at) = (self.save_with(study, place), Instant::now());
            }
            if checkpoint.is_err() || self.interrupted.load(Relaxed) {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        bar.finish_and_clear();
        measured.context(heading)?;
        checkpoint?;

        if study.rounds() > 0 {
            self.save_with(&study, place)?;
        }
        if self.interrupted.load(Relaxed) {
            bail!(
                "interrupted; any finished rounds are in {}, and `isogrove bench --resume` goes on from them",
                shown(&self.folder.file(RESULTS))
            );
        }
        self.results.studies.insert(place, study);
        Ok(())
    }

    fn save_with(&self, study: &Study, place: usize) -> Result<()> {
        let mut results = self.results.clone();
        results.studies.insert(place, study.clone());
        self.folder.write(RESULTS, results.to_json())
    }

    pub fn finish(mut self) -> Result<Results> {
        self.results.complete = true;
        self.folder.write(RESULTS, self.results.to_json())?;
        Ok(self.results)
    }
}
