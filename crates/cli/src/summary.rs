//! A run's figures: as JSON, through a template, or with the details of its speed.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use isogrove_detect::evaluation::{OperatingPoint, Performance};
use isogrove_detect::{Finding, Model, Summary, SummaryBuilder};
use isogrove_scheduler::Pool;
use isogrove_table::{Column, Output};
use serde::Serialize;

use crate::args::Switch;
use crate::escape::{Line, Syntax};
use crate::outputs::Outputs;
use crate::show;
use crate::template::Template;

/// The wall time of each phase.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seconds {
    pub read: f64,
    pub fit: f64,
    pub score: f64,
    /// Sorting, counting, explaining and judging against labels, where the rows are ranked.
    pub rank: f64,
    pub write: f64,
}

impl Seconds {
    pub fn phases(&self) -> [(&'static str, f64); 5] {
        let Self { read, fit, score, rank, write } = *self;
        [("read", read), ("fit", fit), ("score", score), ("rank", rank), ("write", write)]
    }
}

/// Adds the time that `work` takes to `phase`.
pub fn timed<T>(phase: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *phase += start.elapsed().as_secs_f64();
    result
}

#[derive(Serialize)]
pub struct RunSummary {
    #[serde(flatten)]
    pub finding: Option<Finding>,
    #[serde(flatten)]
    pub figures: Summary,
    /// How many rows the figures are estimated from, if not from all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled: Option<u64>,
    /// How many rows have each of the detector's words.
    #[serde(flatten, serialize_with = "as_map")]
    pub words: Vec<(&'static str, u64)>,
    /// Whether the expected count comes from the detector's theory, not from its training rows.
    #[serde(skip)]
    pub expects_by_theory: bool,
    seconds: Seconds,
    model: serde_json::Value,
    features: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    categories: Vec<OfCategory>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Performance>,
    #[serde(skip)]
    kernel: String,
}

fn as_map<S: serde::Serializer>(counts: &[(&str, u64)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(counts.iter().copied())
}

#[derive(Serialize)]
struct OfCategory {
    category: String,
    #[serde(flatten)]
    figures: Summary,
}

impl RunSummary {
    pub fn new(
        model: &Model,
        counts: &SummaryBuilder,
        seconds: Seconds,
        accuracy: Option<Performance>,
    ) -> Self {
        let figures = counts.summary();
        let found = model.groups()[0].scorer().describe(counts.examined() as usize);
        let mut parameters = if model.has_categories() {
            serde_json::json!({ "categories": model.groups().len() })
        } else {
            found.parameters
        };
        parameters["detector"] = model.detector().name().into();
        let feature = |own: &Column| serde_json::json!({ "name": own.name.clone().unwrap_or_else(|| own.to_string()), "type": own.kind });
        let of_category = |(group, figures): (usize, _)| OfCategory {
            category: String::from_utf8_lossy(model.groups()[group].name()).into_owned(),
            figures,
        };
        Self {
            finding: None,
            figures,
            sampled: Some(counts.examined()).filter(|&examined| examined < figures.rows),
            words: counts.words(),
            expects_by_theory: model.clean_share().is_some(),
            seconds,
            model: parameters,
            features: model.schema().features.iter().map(feature).collect(),
            categories: counts
                .by_group()
                .filter(|_| model.has_categories())
                .map(of_category)
                .collect(),
            accuracy,
            kernel: found.kernel,
        }
    }

    /// The counts, and the accuracy if it is known. For rows that were trained on, the expected count
    /// is the flagged count by construction, unless a theory gives it.
    pub fn text(&self, is_of_training: bool) -> String {
        let figures = self.figures;
        let scored = figures.rows.saturating_sub(figures.unscored);
        let share = 100.0 * figures.flagged as f64 / scored.max(1) as f64;
        let threshold = figures
            .threshold
            .map_or("their category's threshold".to_owned(), |score| format!("{score:.6}"));
        let count = |(word, rows): &(_, _)| format!("{rows} {word}");
        let words = match Vec::from_iter(self.words.iter().map(count)).join(", ") {
            words if words.is_empty() => words,
            words => format!("By direction: {words}\n"),
        };
        let expected = match (self.expects_by_theory, is_of_training) {
            (true, _) => format!("Expected on clean data: {:.0}; mean", figures.expected_flagged),
            (false, false) => {
                format!("Expected on unchanged data: {:.0}; mean", figures.expected_flagged)
            }
            (false, true) => "Mean".to_owned(),
        };
        let mut text = format!(
            "Flagged {} of {scored} scored rows ({share:.2}%) above {threshold}\n{words}{expected} score {}\n",
            figures.flagged,
            figure(figures.mean_score),
        );
        if figures.unscored > 0 {
            let _ = writeln!(text, "Unscored rows: {}", figures.unscored);
        }
        if let Some(sampled) = self.sampled {
            let _ = writeln!(text, "These are estimates from a sample of {sampled} rows");
        }
        text + &self.accuracy.as_ref().map(accuracy).unwrap_or_default()
    }
}

pub fn write_json(value: &impl Serialize, mut output: Output) -> Result<()> {
    output.write_bytes(format!("{}\n", serde_json::to_string_pretty(value)?).as_bytes())?;
    Ok(output.commit()?)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Directive {
    Rows,
    Scored,
    Flagged,
    Expected,
    Threshold,
    MeanScore,
    Category,
}

const DIRECTIVES: &[(char, Directive)] = &[
    ('r', Directive::Rows),
    ('n', Directive::Rows),
    ('o', Directive::Scored),
    ('h', Directive::Flagged),
    ('E', Directive::Expected),
    ('s', Directive::Threshold),
    ('S', Directive::MeanScore),
    ('C', Directive::Category),
];

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub struct SummaryArgs {
    /// Write the run's figures here, as JSON
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// Print this instead of the usual report, once for each category, with %r rows, %o scored,
    /// %h flagged, %E expected to be flagged, %s threshold, %S mean score, %C category
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| Template::parse(text, DIRECTIVES))]
    summary_format: Option<Template<Directive>>,
    /// Also print phase times, the kernel in use, and each worker's tasks and steals
    #[arg(long, switch_from(false))]
    pub verbose: bool,
}

impl SummaryArgs {
    pub fn wants_figures(&self) -> bool {
        self.summary.is_some() || self.summary_format.is_some() || self.verbose
    }

    /// Writes the JSON, and prints the template or else the `usual` report.
    pub fn finish(
        &self,
        summary: &RunSummary,
        json: Option<Output>,
        usual: String,
        pool: &Pool,
        outputs: &Outputs,
    ) -> Result<()> {
        if let Some(output) = json {
            write_json(summary, output)?;
        }
        let mut report =
            self.summary_format.as_ref().map_or(usual, |template| rendered(template, summary));
        if self.verbose {
            report += &speed(&summary.seconds, &summary.kernel, pool);
        }
        outputs.finish(&report)
    }
}

fn rendered(template: &Template<Directive>, summary: &RunSummary) -> String {
    let mut lines: Vec<_> =
        summary.categories.iter().map(|of| (&of.category[..], of.figures)).collect();
    if lines.is_empty() {
        lines.push(("", summary.figures));
    }
    let (mut text, syntax) = (Vec::new(), Syntax::of(&template.outline(|_| "\0")));
    for (category, figures) in lines {
        Line::write(&mut text, syntax, |line| {
            template.render(line, |line, directive| match directive {
                Directive::Rows => line.push_display(figures.rows),
                Directive::Scored => {
                    line.push_display(figures.rows.saturating_sub(figures.unscored))
                }
                Directive::Flagged => line.push_display(figures.flagged),
                Directive::Expected => line.push_display(figures.expected_flagged.round()),
                Directive::Threshold => line.push_number(figures.threshold.unwrap_or(f64::NAN)),
                Directive::MeanScore => line.push_number(figures.mean_score.unwrap_or(f64::NAN)),
                Directive::Category if syntax == Syntax::Json => {
                    line.push_text(category.as_bytes())
                }
                Directive::Category => {
                    line.push_text(isogrove_table::printable(category).as_bytes())
                }
            })
        });
        text.push(b'\n');
    }
    String::from_utf8_lossy(&text).into_owned()
}

fn figure(value: Option<f64>) -> String {
    value.map_or("undefined".to_owned(), |value| format!("{value:.4}"))
}

fn accuracy(Performance { accuracy, thresholds, .. }: &Performance) -> String {
    let lines = [
        ("Labelled anomalies".to_owned(), accuracy.anomalies.to_string()),
        (format!("Precision at {}", accuracy.top), figure(accuracy.precision)),
        (format!("Recall at {}", accuracy.top), figure(accuracy.recall)),
        ("ROC-AUC".to_owned(), figure(accuracy.roc_auc)),
        ("Average precision".to_owned(), figure(accuracy.average_precision)),
    ];
    let lines = lines.map(|(name, value)| format!("{:<20}{value}\n", name + ": "));
    let line = |point: &OperatingPoint| {
        vec![
            point.threshold.map_or("by category".to_owned(), |score| format!("{score:.6}")),
            point.flagged.to_string(),
            figure(point.precision),
            figure(point.recall),
            if point.in_use { "in use" } else { "" }.to_owned(),
        ]
    };
    let header = ["Threshold", "Flagged", "Precision", "Recall", ""];
    format!("\n{}\n{}", lines.concat(), show::grid(&header, 4, thresholds.iter().map(line)))
}

/// What `--verbose` adds.
fn speed(seconds: &Seconds, kernel: &str, pool: &Pool) -> String {
    let milliseconds = |seconds: f64| format!("{:.2}", seconds * 1e3);
    let phases = seconds.phases().map(|(name, time)| format!("{name} {} ms", milliseconds(time)));
    let header =
        ["Worker", "Tasks", "Steals", "Stolen tasks", "Failed steals", "Busy ms", "Waiting ms"];
    let workers = pool.take_stats().worker_totals();
    let rows = (0..).zip(workers).map(|(worker, stats)| {
        let counts = [worker, stats.tasks, stats.steals, stats.stolen_tasks, stats.failed_steals];
        let times = [stats.busy, stats.waiting].map(|time| milliseconds(time.as_secs_f64()));
        counts.iter().map(u64::to_string).chain(times).collect()
    });
    format!(
        "\nPhases: {}\nKernel: {kernel}\nMode: {}, workers: {}\n{}",
        phases.join(", "),
        pool.mode(),
        pool.workers(),
        show::grid(&header, header.len(), rows),
    )
}
