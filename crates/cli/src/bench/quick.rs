//! `--benchmark`: every mode on one table, in seconds.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use isogrove_harness::{
    Case, FitAndScore, Grid, Kind, LEAST_RUNS, Method, Study, Workload, worker_ladder,
};
use isogrove_scheduler::{Mode, Pool};

use super::folder::Folder;
use super::part::Data;
use super::recorder::Recorder;
use super::sections::{Sections, Subject};
use super::{document, words};
use crate::console::Console;
use crate::detect;
use crate::failure::WrongCall;

/// Fewer rows do not shorten fitting, so extreme settings may leave time for only one run.
const METHOD: Method = Method { precision: 0.02, seconds: 5.0, min_runs: 1 };
/// What the budget should be enough for.
const ROUNDS: usize = LEAST_RUNS + 1;

pub fn compare_modes(args: &detect::Args) -> Result<()> {
    if args.summary.summary.is_some() || args.input.category.is_some() {
        let advice = "--benchmark takes neither --summary nor --category; its figures go to summary.csv in --plot";
        return Err(WrongCall(advice.into()).into());
    }
    let plot = args.plot.as_deref().unwrap_or(Path::new("speedup"));
    let pool = Pool::builder(Mode::WorkStealing).build()?;
    let data = Console::during(&pool, |console| {
        console.notice("--benchmark times fitting and scoring only, and writes no ranking");
        Data::read(args, &pool, console)
    })?;
    let folder = Folder::create(plot, args.input.input.clone())?;
    let mut recorder = Recorder::new(&folder, false)?;

    let grid = Grid {
        modes: Mode::ALL.into(),
        controls: Vec::new(),
        workers: worker_ladder(args.pool.workers(), recorder.cpus()),
    };
    let (workload, whole) = (
        data.fit_and_score(),
        data.case(Kind::FitScore, &args.input.only_file()?.to_string_lossy()),
    );
    let size =
        affordable_rows(&workload, &Study::new(whole.clone(), &grid, METHOD), recorder.cpus())?;
    let mut notes = Vec::new();
    if size < whole.size {
        notes.push(format!(
            "To finish in seconds, only the first {} of {} rows were timed. `isogrove bench --input FILE` times all.",
            words::count(size), words::count(whole.size),
        ));
    }
    recorder.measure(Study::new(Case { size, ..whole }, &grid, METHOD), &workload)?;

    let runs = [recorder.finish()?];
    let subjects = Subject::all(&runs);
    let wrote = folder.write_report(&Sections::full(&runs, &subjects, &notes).blocks, &subjects)?;
    let mut brief = Sections::default();
    brief.machines(&runs);
    subjects.iter().for_each(|subject| brief.comparison(subject));
    brief.blocks.extend(notes.into_iter().map(document::Block::Warning));
    Ok(io::stdout().write_all((document::plain(&brief.blocks) + &wrote).as_bytes())?)
}

/// Doubles the rows for as long as enough rounds of `study` would fit its budget.
fn affordable_rows(workload: &FitAndScore, study: &Study, cpus: usize) -> Result<usize> {
    const FEWEST: usize = 16_000;
    let runs_a_round: f64 =
        study.configs().map(|config| 1.0 / config.workers.min(cpus) as f64).sum();
    let allowed = study.method.seconds / (ROUNDS as f64 * runs_a_round);
    // A table may begin with rows that cannot be used.
    let unusable_start =
        workload.unusable.iter().zip(0..).take_while(|&(&row, place)| row == place).count();
    let mut rows = FEWEST + unusable_start;
    while rows < study.case.size {
        let start = Instant::now();
        workload.run(rows, &Pool::sequential()).map_err(anyhow::Error::from_boxed)?;
        if 2.0 * start.elapsed().as_secs_f64() > allowed {
            break;
        }
        rows *= 2;
    }
    Ok(rows.min(study.case.size))
}
