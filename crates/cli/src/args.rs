//! The groups of options that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{Arg, ArgAction};
use isogrove_detect::{Detector, IsolationForest};
use isogrove_scheduler::{MAX_WORKERS, Mode, Placement, Pool, available_cpus};
use isogrove_table::{DecimalMark, Delimiter, Features, ReadOptions};

use crate::failure::WrongCall;

/// Options that may stand alone or take a value, as in `-verbose` and `-header=false`.
pub trait Switch {
    fn switch(self) -> Self;
    fn switch_from(self, default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self) -> Self {
        self.action(ArgAction::Set)
            .num_args(0..=1)
            .default_missing_value("true")
            .value_name("BOOL")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    }

    fn switch_from(self, default: bool) -> Self {
        let switch = self.switch().required(false).hide_default_value(!default);
        switch.default_value(if default { "true" } else { "false" })
    }
}

/// Which table to read, and how.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The table to read
    #[arg(long, value_name = "FILE")]
    pub input: PathBuf,
    /// The columns to use, by name, zero-based index or range: 0-3,7,price [default: every numeric
    /// column but the label and one named label or id]
    #[arg(long, value_name = "COLUMNS")]
    pub features: Vec<String>,
    /// Columns to leave out of the features
    #[arg(long, value_name = "COLUMNS")]
    pub ignore: Vec<String>,
    /// Columns to copy into the output, such as an ID
    #[arg(long, value_name = "COLUMNS")]
    pub keep: Vec<String>,
    /// The column of ground truth, which is never a feature; -1 is none
    #[arg(long, value_name = "COLUMN", allow_negative_numbers = true)]
    pub label: Option<String>,
    /// The label that marks an anomaly, if it is not 1, true or anomaly
    #[arg(
        long,
        value_name = "TEXT",
        allow_negative_numbers = true,
        requires = "label"
    )]
    pub anomaly_label: Option<String>,
    /// Whether the first row names the columns [default: detected]
    #[arg(long, switch())]
    pub header: Option<bool>,
    /// What separates cells: comma, semicolon, tab, pipe, space or one mark [default: detected]
    #[arg(long, value_name = "MARK")]
    pub delimiter: Option<Delimiter>,
    /// The decimal mark: point or comma [default: detected]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
}

impl InputArgs {
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            features: match &self.features[..] {
                [] => Features::Numeric,
                listed => Features::Listed(listed.to_vec()),
            },
            ignore: self.ignore.clone(),
            keep: self.keep.clone(),
            label: self.label.clone(),
            header: self.header,
            delimiter: self.delimiter,
            decimal: self.decimal,
            anomaly_label: self.anomaly_label.clone(),
            ..ReadOptions::default()
        }
    }
}

/// Which detector to fit, with its settings.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// The number of trees
    #[arg(long, value_name = "N", default_value_t = IsolationForest::default().trees, allow_negative_numbers = true)]
    pub trees: usize,
    /// The rows drawn for each tree
    #[arg(long, value_name = "N", default_value_t = IsolationForest::default().sample, allow_negative_numbers = true)]
    pub sample: usize,
    /// Decides every random choice: the same seed gives the same output
    #[arg(long, value_name = "N", default_value_t = IsolationForest::default().seed, allow_negative_numbers = true)]
    pub seed: u64,
}

impl DetectorArgs {
    pub fn detector(&self) -> Result<Detector> {
        let Self {
            trees,
            sample,
            seed,
        } = *self;
        let detector = Detector::IsolationForest(IsolationForest {
            trees,
            sample,
            seed,
        });
        detector.check().map_err(WrongCall::from_error)?;
        Ok(detector)
    }
}

/// Which threads do the work. None of this changes a result.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Scheduling")]
pub struct PoolArgs {
    /// How tasks reach threads: sequential, parallel (or channel), bsp, rayon or workstealing
    #[arg(long, default_value_t = Mode::WorkStealing)]
    pub mode: Mode,
    /// The number of threads [default: the CPUs that this process may use]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_WORKERS as u64))]
    pub workers: Option<usize>,
    /// Where work stealing first puts tasks: half with the first worker, or even
    #[arg(long, default_value_t = Placement::Half)]
    pub placement: Placement,
}

impl PoolArgs {
    pub fn workers(&self) -> usize {
        self.workers.unwrap_or_else(available_cpus)
    }

    pub fn pool(&self) -> Result<Pool> {
        let builder = Pool::builder(self.mode).workers(self.workers());
        Ok(builder.placement(self.placement).build()?)
    }
}
