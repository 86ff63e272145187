//! The `bench` command.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use isogrove_scheduler::available_cpus;

use super::document;
use super::folder::Folder;
use super::part::Part;
use super::plan::Plan;
use super::recorder::Recorder;
use super::sections::{Sections, Subject};
use crate::args::Switch;
use crate::failure::WrongCall;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A TOML file with any of the sweep's options; those given here win
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The folder for the results, the report and the graphs
    #[arg(long, value_name = "DIR", default_value = "scaling")]
    output: PathBuf,
    /// Keep what the folder's results.json holds, and measure only the rest
    #[arg(long, switch_from(false))]
    resume: bool,
    /// Print the sweep's parts with their numbers, and run nothing
    #[arg(long, switch_from(false))]
    list: bool,
    /// Run only this part
    #[arg(long, value_name = "N")]
    part: Option<usize>,
    #[command(flatten)]
    sweep: Plan,
}

pub fn run(args: Args) -> Result<()> {
    let plan = match &args.plan {
        Some(file) => args.sweep.over(file)?,
        None => args.sweep,
    };
    let (grid, method, all) = (plan.grid(available_cpus())?, plan.method()?, plan.parts()?);
    if args.list {
        let lines = all.iter().enumerate().map(|(number, part)| format!("{number}\t{part}\n"));
        return Ok(io::stdout().write_all(String::from_iter(lines).as_bytes())?);
    }
    let parts = match args.part {
        None => &all[..],
        Some(part) => all.get(part..=part).ok_or_else(|| {
            WrongCall(format!("--part must be from 0 to {}, but is {part}", all.len() - 1))
        })?,
    };
    parts.iter().try_for_each(Part::check)?;

    let folder = Folder::create(&args.output, plan.files().chain(args.plan).collect())?;
    let mut recorder = Recorder::new(&folder, args.resume)?;
    for (number, part) in (1..).zip(parts) {
        let _ = writeln!(io::stderr(), "[{number}/{}] {part}", parts.len());
        part.measure(&grid, method, &mut recorder)?;
    }

    let runs = [recorder.finish()?];
    let subjects = Subject::all(&runs);
    let blocks = Sections::full(&runs, &subjects, &[]).blocks;
    let wrote = folder.write_report(&blocks, &subjects)?;
    Ok(io::stdout().write_all((document::plain(&blocks) + &wrote).as_bytes())?)
}
