//! The `isogrove` command: parses arguments, calls the libraries and prints.

mod advice;
#[cfg(target_os = "linux")]
mod allocator;
mod args;
mod argv;
mod bench;
mod categorize;
mod check;
mod completions;
mod console;
mod detect;
mod escape;
mod evaluate;
mod examples;
mod export;
mod failure;
mod generate;
mod inspect;
#[cfg(unix)]
mod interrupt;
mod map;
mod model_file;
mod outputs;
mod page;
mod pictures;
mod row_template;
mod score;
mod show;
mod summary;
mod template;
mod train;
mod writer;

use std::process::ExitCode;

use clap::Parser;

/// Finds the anomalous rows of a table, and measures how that work scales.
#[derive(Parser)]
#[command(name = "isogrove", version, after_help = examples::DETECT)]
#[command(args_override_self = true, max_term_width = 110)]
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Command {
    /// Fit on a table and rank its rows, highest score first (the default command)
    #[command(after_help = examples::DETECT)]
    Detect(detect::Args),
    /// Train a model and save it
    #[command(after_help = examples::FIT)]
    Fit(train::FitArgs),
    /// Stream rows through a saved model, in input order
    #[command(after_help = examples::SCORE)]
    Score(score::Args),
    /// Judge a whole batch by a saved model: pass, warn, or fail with exit status 3
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Add training rows to a saved model
    #[command(after_help = examples::UPDATE)]
    Update(train::UpdateArgs),
    /// Give each row the category that it fits best
    #[command(after_help = examples::CATEGORIZE)]
    Categorize(categorize::Args),
    /// Draw a model's scores or categories over two features
    #[command(after_help = examples::MAP)]
    Map(map::Args),
    /// Show what a model holds
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Args),
    /// Write a saved isolation forest as ONNX or SQL
    #[command(after_help = examples::EXPORT)]
    Export(export::Args),
    /// Compare detectors on labelled data
    #[command(after_help = examples::EVALUATE)]
    Evaluate(evaluate::Args),
    /// Write seeded, labelled synthetic data
    #[command(after_help = examples::GENERATE)]
    Generate(generate::Args),
    /// Time a sweep of modes, workers and data sets
    #[command(after_help = examples::BENCH)]
    Bench(bench::sweep::Args),
    /// Turn result files into tables and graphs, or compare two runs
    #[command(after_help = examples::REPORT)]
    Report(bench::report::Args),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Args),
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::spare_address_space();
    let command = argv::parse();
    // A benchmark answers signals itself, to save what it has measured.
    #[cfg(unix)]
    if !matches!(command, Command::Bench(_) | Command::Detect(detect::Args { benchmark: true, .. }))
        && let Err(error) = interrupt::watch()
    {
        return failure::report(&error.into());
    }
    let outcome = match command {
        Command::Detect(args) if args.benchmark => {
            bench::compare_modes(&args).map_err(bench::explained)
        }
        Command::Detect(args) => detect::run(&args),
        Command::Fit(args) => train::fit(&args),
        Command::Score(args) => score::run(&args),
        Command::Check(args) => {
            return check::run(&args).unwrap_or_else(|error| failure::report(&error));
        }
        Command::Update(args) => train::update(&args),
        Command::Categorize(args) => categorize::run(&args),
        Command::Map(args) => map::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Export(args) => export::run(args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Bench(args) => bench::sweep::run(args).map_err(bench::explained),
        Command::Report(args) => bench::report::run(&args).map_err(bench::explained),
        Command::Completions(args) => completions::run(&args),
    };
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
