//! The groups of options that several commands share.

mod detector;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use clap::builder::{
    BoolishValueParser, PossibleValuesParser, RangedU64ValueParser, TypedValueParser,
};
use clap::{Arg, ArgAction};
use isogrove_detect::data::DateOrder;
use isogrove_detect::files::Event;
use isogrove_detect::{self as detect, Files, Model, Settings, Threshold};
use isogrove_scheduler::{MAX_WORKERS, Mode, Placement, Pool, UnknownName, available_cpus};
use isogrove_table::{DecimalMark, Delimiter, Encoding, Features, Flaw, Notice, ReadOptions};

pub use self::detector::DetectorArgs;
use crate::console::Console;
use crate::failure::UsageError;
use crate::outputs::shown;
use crate::{advice, show};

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
    /// The table to read: CSV, Excel, JSON Lines, ARFF, Parquet or NumPy; the commands that work with
    /// a model take several
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    pub input: Vec<PathBuf>,
    /// The columns to use, by name, zero-based index or range: 0-3,7,price [default: all but row
    /// counters, IDs, free text and labels; or those of the model]
    #[arg(long, value_name = "COLUMNS")]
    pub features: Vec<String>,
    /// Columns to leave out of the features
    #[arg(long, value_name = "COLUMNS")]
    pub ignore: Vec<String>,
    /// Columns to copy into the output, such as an ID; `all` copies every column
    #[arg(long, value_name = "COLUMNS")]
    pub keep: Vec<String>,
    /// The column of ground truth, which is never a feature; -1 is none
    #[arg(long, value_name = "COLUMN", allow_negative_numbers = true)]
    pub label: Option<String>,
    /// The label that marks an anomaly, if it is not 1, true or anomaly
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true, requires = "label")]
    pub anomaly_label: Option<String>,
    /// The column of categories; each gets a detector of its own
    #[arg(long, value_name = "COLUMN")]
    pub category: Option<String>,
    /// What becomes of rows with missing values [default: score, or the model's]
    #[arg(long, value_name = "RULE")]
    pub missing: Option<Missing>,
    /// Another spelling of a missing value, such as -200 or unknown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub missing_value: Vec<String>,
    /// How to read a date such as 03/04/2024: dmy or mdy [default: detected]
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The sheet of a workbook, by name or zero-based index [default: the first with a table]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Whether the first row names the columns [default: detected]
    #[arg(long, switch())]
    pub header: Option<bool>,
    /// What separates cells: comma, semicolon, tab, pipe, space or one mark [default: detected]
    #[arg(long, value_name = "MARK")]
    pub delimiter: Option<Delimiter>,
    /// The decimal mark: point or comma [default: detected]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// The encoding of a text file, such as windows-1252 [default: UTF-8, or by its byte-order mark]
    #[arg(long, value_name = "NAME", value_parser = encoding_by_name)]
    pub encoding: Option<&'static Encoding>,
}

fn encoding_by_name(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("give a name such as windows-1252, latin2, shift_jis or gbk")
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// Score them: a gap is odd in a column that seldom has one
    Score,
    /// Leave them unscored, and count them
    Skip,
    /// Put the training medians in their place
    Median,
    /// Stop at the first
    Error,
}

impl InputArgs {
    /// For a command that needs all its rows at once.
    pub fn only_file(&self) -> Result<&PathBuf, UsageError> {
        match &self.input[..] {
            [file] => Ok(file),
            _ => Err(UsageError(
                "--input takes one file here; `score`, and `fit` without --plot, take several"
                    .into(),
            )),
        }
    }

    /// The files, to be fitted on.
    pub fn files<'a>(
        &self,
        mut options: ReadOptions,
        settings: &Settings,
        console: &'a Console,
    ) -> Files<'a> {
        let mut missing = self.missing.unwrap_or(Missing::Score);
        if settings.takes_numbers_only() {
            missing = if missing == Missing::Score { Missing::Skip } else { missing };
            if self.features.is_empty() {
                options.features = Features::Numeric;
            }
        }
        self.told_files(options, missing, console)
    }

    /// The files, with the columns of `model`.
    pub fn files_for<'a>(
        &self,
        options: ReadOptions,
        model: &Model,
        console: &'a Console,
    ) -> Files<'a> {
        let missing = match model.missing() {
            detect::Missing::Skip => Missing::Skip,
            detect::Missing::Median => Missing::Median,
            _ => Missing::Score,
        };
        self.told_files(options, missing, console).for_model(model)
    }

    /// The user is told what is made of them.
    fn told_files<'a>(
        &self,
        options: ReadOptions,
        missing: Missing,
        console: &'a Console,
    ) -> Files<'a> {
        let names_files = self.input.len() > 1;
        let tell = move |event: Event| match event {
            Event::Opened(layout) => console.notice(show::columns(layout)),
            Event::Skipped(error) => console.notice(format_args!("note: {error}")),
            Event::Progress(rows, estimate) => console.streamed(rows, estimate),
            Event::Notice(path, notice) => {
                let file = if names_files { shown(path) + ": " } else { String::new() };
                if let Some(note) = note(notice, missing) {
                    console.notice(format_args!("note: {file}{note}"));
                }
            }
            _ => {}
        };
        Files::new(&self.input, options)
            .observer(tell)
            .refuse_gaps(self.missing == Some(Missing::Error))
    }

    /// `settings`, with the rule for gaps if one was given.
    pub fn apply(&self, settings: Settings) -> Settings {
        match self.missing {
            None => settings,
            Some(Missing::Score) => settings.missing(detect::Missing::Score),
            Some(Missing::Median) => settings.missing(detect::Missing::Median),
            Some(Missing::Skip | Missing::Error) => settings.missing(detect::Missing::Skip),
        }
    }

    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            features: match &self.features[..] {
                [] => Features::Detected,
                listed => Features::Listed(listed.to_vec()),
            },
            ignore: self.ignore.clone(),
            keep: self.keep.clone(),
            label: self.label.clone(),
            category: self.category.clone(),
            missing_values: self.missing_value.clone(),
            date_order: self.date_order,
            sheet: self.sheet.clone(),
            header: self.header,
            delimiter: self.delimiter,
            decimal: self.decimal,
            encoding: self.encoding,
            anomaly_label: self.anomaly_label.clone(),
            ..ReadOptions::default()
        }
    }
}

/// Gaps are no news where their rows are scored.
pub fn note(notice: &Notice, missing: Missing) -> Option<String> {
    match (notice, missing) {
        (Notice::UnusableRows { unusable, rows, .. }, Missing::Median) => {
            Some(format!("{unusable} of {rows} rows have gaps, filled with the training medians"))
        }
        (Notice::Problem(problem), Missing::Score)
            if matches!(problem.flaw, Flaw::NoValue { .. }) =>
        {
            None
        }
        (Notice::UnusableRows { .. } | Notice::CostlyColumn(_), Missing::Score) => None,
        _ => Some(advice::note(notice)),
    }
}

/// What is flagged, and how it is explained. A model remembers these, and they can be overridden.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Detector")]
pub struct ThresholdArgs {
    /// Flag rows above this: a score (0.6), a scaled score (0.5s), a percentile of the training
    /// scores (90%), or auto for about 1% of clean rows [default: the model's, or the detector's]
    #[arg(long, allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    /// The radius of the clusters behind --explain, as a share of the data's [default: 0.125]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    cluster_size: Option<f64>,
}

impl ThresholdArgs {
    pub fn settings(
        &self,
        detector: &DetectorArgs,
        input: &InputArgs,
    ) -> Result<Settings, UsageError> {
        let settings = self.apply(input.apply(detector.settings()?));
        settings.check().map_err(UsageError::from_error)?;
        Ok(settings)
    }

    pub fn adjust(&self, model: &mut Model) -> Result<(), UsageError> {
        model.adjust(|settings| self.apply(settings)).map_err(UsageError::from_error)
    }

    fn apply(&self, settings: Settings) -> Settings {
        let settings = self.threshold.into_iter().fold(settings, Settings::threshold);
        self.cluster_size.into_iter().fold(settings, Settings::cluster_size)
    }
}

/// Which threads do the work. None of this changes a result.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Scheduling")]
pub struct PoolArgs {
    /// How tasks reach threads; channel is another name for parallel
    #[arg(long, default_value_t = Mode::WorkStealing, ignore_case = true)]
    #[arg(value_parser = one_of::<Mode>(Mode::ALL.map(Mode::name).into_iter().chain(["channel"])))]
    pub mode: Mode,
    /// The number of threads [default: the CPUs that this process may use]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_WORKERS as u64))]
    pub workers: Option<usize>,
    /// Where work stealing first puts tasks: half with the first worker, or even
    #[arg(long, default_value_t = Placement::Half, ignore_case = true)]
    #[arg(value_parser = one_of::<Placement>(Placement::ALL.map(Placement::name)))]
    pub placement: Placement,
}

/// Unlike plain parsing, this tells help and completions of the choices.
fn one_of<T>(names: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownName> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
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
