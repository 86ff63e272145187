//! What a report has gathered, arranged for the template. That escapes every text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use askama::Template;
use isogrove_data::{Kind, is_invalid};

use super::comparison::{Pair, pairs};
use super::histogram::{Histogram, Mark};
use super::text::{self, count, counted, percent};
use super::{Counts, Findings, ListedRow, Report};
use crate::{Check, ColumnFinding, Detail, Verdict};

/// No more columns get a card than this. The others are listed in a line.
const CARDS: usize = 12;
/// The page opens with the highest row of so many columns.
const HIGHLIGHTS: usize = 3;
const NAMED_FILES: usize = 3;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    subject: String,
    headline: String,
    verdict: Option<Verdict>,
    lead: Vec<String>,
    highlights: Vec<&'a str>,
    changes: Vec<Change>,
    columns: Vec<ColumnCard<'a>>,
    /// Whether the rows are flagged ones, and what is said of them.
    has_flagged: bool,
    rows_note: String,
    headings: &'a [String],
    has_files: bool,
    rows: Vec<Row<'a>>,
    used: Vec<(&'static str, Vec<String>)>,
    left_out: Vec<(String, Vec<String>)>,
    method: Vec<String>,
}

/// A column that differs from training.
struct Change {
    finding: ColumnFinding,
    pairs: Vec<Pair>,
    category: Option<String>,
}

/// The flagged rows that a column leads.
struct ColumnCard<'a> {
    feature: usize,
    name: String,
    rows: String,
    picture: Option<Picture>,
    /// Each with its number of rows and an example.
    kinds: Vec<(&'static str, String, &'a str)>,
}

struct Picture {
    histogram: Histogram,
    marks: Vec<f64>,
    /// For a value that has no place among the others.
    remark: &'static str,
    /// Whose rows these are, if not everyone's.
    category: Option<String>,
}

struct Row<'a> {
    id: u64,
    file: String,
    score: String,
    /// The feature and the kind of its leading value, for the filter.
    finding: String,
    sentences: Vec<String>,
    picture: Option<Picture>,
    cells: Vec<Cell<'a>>,
}

#[derive(Clone, Default)]
struct Cell<'a> {
    text: &'a str,
    /// In the style sheet.
    class: Option<&'static str>,
    /// What to sort by, in place of the text.
    value: Option<f64>,
}

/// Draws each histogram once.
struct Pictures<'a> {
    report: &'a Report<'a>,
    drawn: BTreeMap<(usize, Option<usize>), Option<Histogram>>,
}

impl<'a> Page<'a> {
    /// Those that get a card, and the others.
    fn split_columns(&self) -> (&[ColumnCard<'a>], &[ColumnCard<'a>]) {
        self.columns.split_at(CARDS.min(self.columns.len()))
    }
}

impl Pictures<'_> {
    /// Of the column and group of `first`. Those of `others` that belong there are marked too.
    fn marking(&mut self, first: Mark, others: &[Mark]) -> Option<Picture> {
        let Report { model, sample, .. } = self.report;
        let (feature, group) = (first.feature, sample.drawn_group(first.group));
        let draw = || Histogram::new(&model.schema.features[feature], feature, group, sample);
        let histogram = self.drawn.entry((feature, group)).or_insert_with(draw).clone()?;
        let belongs =
            |own: &&Mark| own.feature == feature && group.is_none_or(|group| own.group == group);
        let marks = others.iter().filter(belongs).chain([&first]);
        let mut marks = Vec::from_iter(marks.filter_map(|own| histogram.place(own.value)));
        marks.sort_unstable_by(f64::total_cmp);
        marks.dedup();
        let remark = match marks[..] {
            [] if is_invalid(first.value) => "wrong type",
            [] => "empty",
            _ => "",
        };
        let category = group.and_then(|group| self.report.category(group));
        Some(Picture { histogram, marks, remark, category })
    }
}

impl Report<'_> {
    pub(super) fn render(&self, check: Option<&Check>) -> String {
        let mut pictures = Pictures { report: self, drawn: BTreeMap::new() };
        let has_flagged = self.counts.flagged > 0;
        let listed = if has_flagged || check.is_none() { &self.listed[..] } else { &[] };
        let mut page = Page {
            subject: self.subject(),
            headline: self.headline(),
            verdict: None,
            lead: Vec::new(),
            highlights: Vec::new(),
            changes: Vec::new(),
            columns: self.cards(&mut pictures),
            has_flagged,
            rows_note: self.rows_note(),
            headings: &self.columns,
            has_files: self.files.len() > 1,
            rows: listed.iter().map(|row| self.row(row, &mut pictures)).collect(),
            used: self.used(),
            left_out: self.left_out(),
            method: self.method(),
        };
        match check {
            Some(check) => self.open_with_verdict(&mut page, check),
            None => (page.lead, page.highlights) = (self.lead(&page.columns), self.highlights()),
        }
        page.to_string()
    }

    fn open_with_verdict(&self, page: &mut Page, check: &Check) {
        let finding = check.finding();
        let columns = finding.columns.into_iter().enumerate();
        let mut changed = Vec::from_iter(columns.filter(|(_, own)| own.verdict != Verdict::Pass));
        changed.sort_by_key(|(_, own)| Reverse(own.verdict));
        let opening = match finding.verdict {
            Verdict::Pass => "This batch passes",
            Verdict::Warn => "This batch needs a look",
            Verdict::Fail => "This batch fails",
        };
        page.headline = match changed.len() {
            0 => opening.to_owned(),
            1 => format!("{opening}: 1 column has changed"),
            more => format!("{opening}: {more} columns have changed"),
        };
        (page.verdict, page.lead) = (Some(finding.verdict), vec![finding.sentence]);
        for (feature, finding) in changed {
            let column = &self.model.schema.features[feature];
            let sides = check.beside_training(feature).filter(|_| page.changes.len() < 4 * CARDS);
            let (pairs, category) =
                sides.map_or((Vec::new(), None), |(group, old, cells, bins)| {
                    (pairs(column, old, cells, &bins), self.category(group))
                });
            page.changes.push(Change { finding, pairs, category });
        }
    }

    /// The files, without their folders.
    fn subject(&self) -> String {
        let name = |path: &String| match Path::new(path).file_name() {
            _ if path == "-" => "standard input".to_owned(),
            name => text::short(name.unwrap_or_default().as_encoded_bytes()),
        };
        isogrove_data::listed(&Vec::from_iter(self.files.iter().map(name)), NAMED_FILES)
    }

    fn headline(&self) -> String {
        let rows = counted(self.counts.scored, "row");
        match self.counts.flagged {
            _ if self.counts.scored == 0 => "No row could be scored".to_owned(),
            0 => format!("Nothing stands out in {rows}"),
            1 => format!("1 of {rows} looks unusual"),
            flagged => format!("{} of {rows} look unusual", count(flagged)),
        }
    }

    fn lead(&self, columns: &[ColumnCard]) -> Vec<String> {
        let Counts { rows, examined, scored, flagged } = self.counts;
        let mut lead = Vec::new();
        if flagged > 0 {
            lead.push(format!("That is {}.", percent(flagged as f64 / scored as f64)));
        }
        let named = Vec::from_iter(columns.iter().take(HIGHLIGHTS).map(|own| &own.name[..]));
        let most = if columns.len() > named.len() { "most often " } else { "" };
        match named[..] {
            [] => {}
            [only] => lead.push(format!("The odd value is in {only}.")),
            [ref first @ .., last] => {
                lead.push(format!("The odd value is {most}in {} or {last}.", first.join(", ")));
            }
        }
        if examined < rows {
            lead.push(format!("Only a sample of the {} was looked at.", counted(rows, "row")));
        }
        if scored < examined {
            lead.push(format!("{} could not be scored.", counted(examined - scored, "row")));
        }
        lead
    }

    fn highlights(&self) -> Vec<&str> {
        let mut features = Vec::new();
        let leading = self.listed.iter().filter_map(|row| Some(&row.odd.first()?.1));
        let first_of_column = leading.filter(|value| {
            let is_new = !features.contains(&value.feature);
            features.push(value.feature);
            is_new
        });
        first_of_column.take(HIGHLIGHTS).map(|value| &value.sentence[..]).collect()
    }

    /// From the column that leads most rows down.
    fn cards(&self, pictures: &mut Pictures) -> Vec<ColumnCard<'_>> {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for (&(feature, kind), findings) in &self.findings {
            columns.entry(feature).or_default().push((kind, findings));
        }
        let rows = |kinds: &[(_, &Findings)]| kinds.iter().map(|own| own.1.rows).sum::<u64>();
        let mut columns = Vec::from_iter(columns);
        columns.sort_by_key(|(_, kinds)| Reverse(rows(kinds)));
        let listed = self.listed.iter().filter_map(|row| row.leading);
        let marks = Vec::from_iter(listed.chain(self.findings.values().map(|own| own.example.2)));

        let mut cards = Vec::new();
        for (feature, mut kinds) in columns {
            kinds.sort_by_key(|(_, own)| Reverse(own.rows));
            let is_drawn = cards.len() < CARDS;
            cards.push(ColumnCard {
                feature,
                name: text::name(&self.model.schema.features[feature]),
                rows: counted(rows(&kinds), "row"),
                picture: is_drawn.then(|| pictures.marking(kinds[0].1.example.2, &marks)).flatten(),
                kinds: (kinds.into_iter())
                    .map(|(kind, own)| (kind, count(own.rows), &own.example.1[..]))
                    .collect(),
            });
        }
        cards
    }

    fn rows_note(&self) -> String {
        let (flagged, listed) = (self.counts.flagged, self.listed.len() as u64);
        match flagged {
            0 => "None of these is above the threshold.".to_owned(),
            _ if listed == flagged => "The most unusual come first.".to_owned(),
            _ => format!("These are the {listed} most unusual of the {}.", count(flagged)),
        }
    }

    fn row<'a>(&self, row: &'a ListedRow, pictures: &mut Pictures) -> Row<'a> {
        let mut cells = vec![Cell::default(); self.columns.len()];
        row.cells.iter().for_each(|(place, text)| cells[*place].text = text);
        row.dates.iter().for_each(|&(place, date)| cells[place].value = Some(date));
        for (rank, (place, _)) in row.odd.iter().enumerate().rev() {
            cells[*place].class = Some(if rank == 0 { "odd" } else { "also" });
        }
        let mut sentences = Vec::from_iter(row.odd.iter().map(|(_, own)| own.sentence.clone()));
        if !self.model.can_give_reasons() {
            sentences.push(self.details(row));
        }
        let finding = |(_, own): &(_, crate::OddValue)| format!("{}:{}", own.feature, own.kind);
        Row {
            id: row.id,
            file: row.file.map_or(String::new(), |at| text::short(self.files[at].as_bytes())),
            score: format!("{:.3}", row.score),
            finding: row.odd.first().map(finding).unwrap_or_default(),
            sentences,
            picture: row.leading.and_then(|mark| pictures.marking(mark, &[])),
            cells,
        }
    }

    /// The detector's own columns, in place of a reason.
    fn details(&self, row: &ListedRow) -> String {
        let shown = |(detail, &value): (&Detail, &f64)| match *detail {
            Detail::Number(name, decimals) => format!("{name} {value:.*}", decimals.into()),
            Detail::Word(name, words) => {
                format!("{name} {}", words.get(value as usize).unwrap_or(&""))
            }
        };
        let details = self.model.details().iter().zip(&row.details);
        Vec::from_iter(details.filter(|(_, value)| !value.is_nan()).map(shown)).join(", ")
    }

    fn used(&self) -> Vec<(&'static str, Vec<String>)> {
        let kinds = [
            (Kind::Number, "numbers"),
            (Kind::Category, "categories"),
            (Kind::Boolean, "true or false"),
            (Kind::Date, "dates"),
        ];
        let names = |kind| {
            let own = self.model.schema.features.iter().filter(|column| column.kind == kind);
            Vec::from_iter(own.map(text::name))
        };
        let used = kinds.into_iter().map(|(kind, plural)| (plural, names(kind)));
        used.filter(|(_, names)| !names.is_empty()).collect()
    }

    fn left_out(&self) -> Vec<(String, Vec<String>)> {
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for own in &self.left_out {
            reasons.entry(own.reason.to_string()).or_default().push(text::name(&own.column));
        }
        reasons.into_iter().collect()
    }

    fn method(&self) -> Vec<String> {
        let threshold = self
            .threshold
            .map_or("its category's threshold".to_owned(), |score| format!("{score:.3}"));
        let mut method = vec![
            format!(
                "Made by isogrove {} with the detector {}. A row is unusual if its score is above {threshold}.",
                env!("CARGO_PKG_VERSION"),
                self.model.detector().name()
            ),
            "Unusual need not mean wrong. PointID counts the rows of data from 0.".to_owned(),
        ];
        if (self.sample.len() as u64) < self.counts.rows {
            let rows = counted(self.sample.len() as u64, "row");
            method.push(format!("The histograms are drawn from a random sample of {rows}."));
        }
        method
    }

    fn category(&self, group: usize) -> Option<String> {
        let column = self.model.schema.category.as_ref()?;
        Some(format!("{} {}", text::name(column), text::short(self.model.groups[group].name())))
    }
}
