//! A run's figures: as JSON, through a template, or with the details of its speed.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use isogrove_detect::{Accuracy, Figures, Finding, Judge, Tally};
use isogrove_scheduler::Pool;
use isogrove_table::Output;
use serde::Serialize;

use crate::args::Switch;
use crate::outputs::Outputs;
use crate::show;
use crate::template::{Template, push_display};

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
pub struct Summary {
    #[serde(flatten)]
    pub finding: Option<Finding>,
    #[serde(flatten)]
    pub figures: Figures,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    categories: Vec<OfCategory>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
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
    figures: Figures,
}

impl Summary {
    pub fn new(judge: &Judge, tally: &Tally, seconds: Seconds, accuracy: Option<Accuracy>) -> Self {
        let (figures, fitted) = (tally.figures(), &judge.first_expert().fitted);
        let mut model = if judge.has_categories() {
            serde_json::json!({ "categories": judge.experts().count() })
        } else {
            fitted.parameters()
        };
        model["detector"] = fitted.name().into();
        let of_category = |(group, figures): (usize, _)| OfCategory {
            category: String::from_utf8_lossy(&judge.groups()[group].name).into_owned(),
            figures,
        };
        Self {
            finding: None,
            figures,
            sampled: Some(tally.examined()).filter(|&examined| examined < figures.rows),
            words: tally.words(),
            expects_by_theory: judge.clean_share().is_some(),
            seconds,
            model,
            categories: tally
                .by_group()
                .filter(|_| judge.has_categories())
                .map(of_category)
                .collect(),
            accuracy,
            kernel: fitted.kernel(tally.examined() as usize),
        }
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
        summary: &Summary,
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
            report += &show::speed(&summary.seconds, &summary.kernel, pool);
        }
        outputs.print(&report)
    }
}

fn rendered(template: &Template<Directive>, summary: &Summary) -> String {
    let mut lines: Vec<_> =
        summary.categories.iter().map(|of| (&of.category[..], of.figures)).collect();
    if lines.is_empty() {
        lines.push(("", summary.figures));
    }
    let (mut text, escape) = (Vec::new(), template.escape());
    for (category, figures) in lines {
        template.render(&mut text, |text, directive| match directive {
            Directive::Rows => push_display(text, figures.rows),
            Directive::Scored => push_display(text, figures.rows.saturating_sub(figures.unscored)),
            Directive::Flagged => push_display(text, figures.flagged),
            Directive::Expected => push_display(text, figures.expected_flagged.round()),
            Directive::Threshold => escape.push_number(text, figures.threshold.unwrap_or(f64::NAN)),
            Directive::MeanScore => {
                escape.push_number(text, figures.mean_score.unwrap_or(f64::NAN))
            }
            Directive::Category => {
                escape.push(text, isogrove_table::printable(category).as_bytes())
            }
        });
        text.push(b'\n');
    }
    String::from_utf8_lossy(&text).into_owned()
}
