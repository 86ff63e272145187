//! Gives each column of the file its role.

use std::collections::HashMap;
use std::fmt;

use isogrove_data::{Kind, Schema};

use super::gaps::Gaps;
use super::head::Head;
use super::sample::Sample;
use super::survey::{Finding, Survey, classify, order_dates};
use super::{DecimalMark, Delimiter, Features, Halt, Notice, ReadOptions};
use crate::text::excerpt;
use crate::{Column, ReadFault};

/// A column that is not a feature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    /// Which.
    pub column: Column,
    /// Why.
    pub reason: Reason,
}

/// Why a column is not a feature.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is the label.
    Label,
    /// It is the category.
    Category,
    /// The options ignore it.
    Ignored,
    /// The options or the model list other columns.
    NotListed,
    /// It is named `label` or `id`, or holds other numbers than dates and is named `date`, `datetime`
    /// or `timestamp`.
    Name,
    /// It is an unnamed column at the start, in which pandas and R number the rows.
    Index,
    /// It numbers the rows.
    Counter,
    /// It holds identifiers.
    Identifier,
    /// It holds words that hardly ever repeat.
    FreeText,
    /// It has a label's name, and no more than two values.
    LikeLabel,
    /// It holds lists or other nested values.
    Lists,
    /// It holds text or dates, where only numbers were asked for.
    Text {
        /// One of its cells.
        example: String,
    },
    /// No sampled row has a value in it.
    Empty,
    /// It would cost most of the rows, where only numbers were asked for.
    MostlyEmpty,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.column, self.reason)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self {
            Reason::Label => "the label",
            Reason::Category => "the category",
            Reason::Ignored => "ignored",
            Reason::NotListed => "not asked for",
            Reason::Name => "by its name",
            Reason::Index => "an unnamed index",
            Reason::Counter => "a row counter",
            Reason::Identifier => "an ID",
            Reason::FreeText => "free text",
            Reason::LikeLabel => "looks like the label",
            Reason::Lists => "lists",
            Reason::Text { example } => &format!("text such as {}", excerpt(example)),
            Reason::Empty => "empty",
            Reason::MostlyEmpty => "mostly empty",
        };
        f.write_str(reason)
    }
}

/// How a file is laid out, and what becomes of its columns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// The columns of the matrix, in its order.
    pub features: Vec<Column>,
    /// Every other column.
    pub left_out: Vec<LeftOut>,
    /// The column of ground truth.
    pub label: Option<Column>,
    /// The column of categories.
    pub category: Option<Column>,
    /// The columns that are kept as text.
    pub kept: Vec<Column>,
    /// Whether the file has a header.
    pub has_header: bool,
    /// The number of columns in the file.
    pub width: usize,
    /// What separates cells.
    pub delimiter: Delimiter,
    /// The decimal mark, if it was given or the sampled cells show one.
    pub decimal: Option<DecimalMark>,
    /// What the user should hear about the layout.
    pub notices: Vec<Notice>,
    pub(super) anomaly_label: Option<String>,
    pub(super) gaps: Gaps,
}

impl Layout {
    pub(super) fn new(
        head: &Head,
        sample: &Sample,
        survey: &mut dyn Survey,
        options: &ReadOptions,
    ) -> Result<Self, Halt> {
        let mut columns = Columns::new(head);
        let label = columns.one("label", options.label.as_deref())?;
        let category = match (&options.category, &options.saved_category) {
            (None, Some(saved)) => Some(columns.find_saved(saved, columns.have_names())?),
            (given, _) => columns.one("category", given.as_deref())?,
        };
        let mut reasons = vec![None; head.width];
        let ignored = columns.list("ignore", &options.ignore)?;
        ignored.into_iter().for_each(|position| reasons[position] = Some(Reason::Ignored));
        for (position, reason) in [(category, Reason::Category), (label, Reason::Label)] {
            position.into_iter().for_each(|position| reasons[position] = Some(reason.clone()));
        }

        let saved = match &options.features {
            Features::Saved(saved) => &saved[..],
            _ => &[],
        };
        let remembered = saved.iter().flat_map(|column| &column.notation.missing_values);
        let gaps = Gaps::new(remembered.chain(&options.missing_values));

        let mut positions = match &options.features {
            Features::Detected | Features::Numeric => {
                let only_numbers = matches!(options.features, Features::Numeric);
                for (column, reason) in columns.all.iter().zip(&mut reasons) {
                    *reason = reason.take().or_else(|| objection_to_name(column, head));
                    if only_numbers {
                        *reason = reason.take().or_else(|| objection_to_cells(column, sample));
                    }
                }
                Vec::from_iter((0..head.width).filter(|&position| reasons[position].is_none()))
            }
            Features::Listed(list) => columns.list("features", list)?,
            Features::Saved(saved) => columns.saved(saved, &reasons)?,
        };
        for (position, role) in [(label, "label"), (category, "category")] {
            if let Some(position) = position.filter(|position| positions.contains(position)) {
                return Err(
                    ReadFault::NotAFeature { column: columns.at(position).into(), role }.into()
                );
            }
        }
        positions.retain(|&position| reasons[position].is_none() || !saved.is_empty());
        let mut features = columns.each(positions);
        for (column, saved) in features.iter_mut().zip(saved) {
            (column.kind, column.notation) = (saved.kind, saved.notation.clone());
        }
        let mut findings = match options.features {
            Features::Detected | Features::Listed(_) => classify(&mut features, survey, &gaps)?,
            _ => features.iter().map(|_| Finding::default()).collect(),
        };
        if matches!(options.features, Features::Detected) {
            overrule_lone_objections(&features, &mut findings);
            for (column, finding) in features.iter().zip(&findings) {
                reasons[column.position].clone_from(&finding.objection);
                columns.all[column.position].kind = column.kind;
            }
            features.retain(|column| reasons[column.position].is_none());
            findings.retain(|finding| finding.objection.is_none());
        }

        reasons.iter_mut().for_each(|reason| _ = reason.get_or_insert(Reason::NotListed));
        for column in &mut features {
            reasons[column.position] = None;
            column.notation.missing_values.clone_from(&gaps.texts);
        }
        let left_out: Vec<_> = (columns.all.iter().zip(reasons))
            .filter_map(|(column, reason)| {
                Some(LeftOut { reason: reason?, column: column.clone() })
            })
            .collect();
        if features.is_empty() {
            return Err(ReadFault::NoFeatures { left_out }.into());
        }

        let likely_order = order_dates(&mut features, survey, options.date_order)?;
        let surveyed = features.iter().zip(findings.iter().map(|finding| &finding.cells));
        let decimal = match options.decimal {
            None => {
                sample.decimal_mark(surveyed.filter(|(column, _)| column.kind == Kind::Number))?
            }
            given => given,
        };
        let notices = [
            (head.title_lines > 0).then_some(Notice::TitleLines(head.title_lines)),
            (head.names.is_none() && options.header.is_none()).then_some(Notice::NoHeader),
            sample.has_foreign_text().then_some(Notice::NotUtf8),
            likely_order,
            head.has_units.then_some(Notice::UnitsRow),
            head.is_numbered.then_some(Notice::NumberedHeader),
            (decimal != options.decimal && decimal == Some(DecimalMark::Comma))
                .then_some(Notice::DecimalComma),
        ];
        Ok(Self {
            features,
            left_out,
            label: label.map(|position| columns.at(position)),
            category: category.map(|position| columns.at(position)),
            kept: if options.keep_all || options.keep.iter().any(|item| columns.means_all(item)) {
                columns.all.clone()
            } else {
                columns.each(columns.list("keep", &options.keep)?)
            },
            has_header: head.names.is_some(),
            width: head.width,
            delimiter: head.delimiter,
            decimal,
            notices: notices.into_iter().flatten().collect(),
            anomaly_label: options.anomaly_label.clone(),
            gaps,
        })
    }

    /// The columns that a detector is given.
    pub fn schema(&self) -> Schema {
        Schema::new(self.features.clone(), self.category.clone())
    }

    /// Every column of the file, in its order.
    pub fn columns(&self) -> Vec<&Column> {
        let mut columns = Vec::from_iter(
            self.features.iter().chain(self.left_out.iter().map(|left| &left.column)),
        );
        columns.sort_by_key(|column| column.position);
        columns.dedup_by_key(|column| column.position);
        columns
    }

    /// Whether the last column is one of text, which no number could be mistaken for.
    pub(super) fn ends_in_text(&self) -> bool {
        let is_last = |column: &Column| column.position + 1 == self.width;
        let is_text = |column: &Column| is_last(column) && column.kind != Kind::Number;
        self.features.iter().any(is_text)
            || self.left_out.last().is_some_and(|last| {
                is_text(&last.column)
                    || is_last(&last.column) && matches!(last.reason, Reason::Text { .. })
            })
    }

    /// The label, the category and the kept columns, in that order.
    pub(super) fn text_columns(&self) -> impl Iterator<Item = &Column> {
        self.label.iter().chain(&self.category).chain(&self.kept)
    }
}

/// A table whose only numbers look like counters is taken at its word.
fn overrule_lone_objections(features: &[Column], findings: &mut [Finding]) {
    if findings.iter().all(|finding| finding.objection.is_some()) {
        for (column, finding) in features.iter().zip(findings) {
            finding
                .objection
                .take_if(|reason| column.kind == Kind::Number && *reason != Reason::Empty);
        }
    }
}

fn objection_to_cells(column: &Column, sample: &Sample) -> Option<Reason> {
    // A spreadsheet may write its dates as numbers of days.
    let is_date = matches!(
        column.name.as_deref().map(str::to_lowercase).as_deref(),
        Some("date" | "datetime" | "timestamp")
    );
    sample.objection(column.position).or(is_date.then_some(Reason::Name))
}

fn objection_to_name(column: &Column, head: &Head) -> Option<Reason> {
    match column.name.as_deref().map(str::to_lowercase).as_deref() {
        Some("label" | "id") => Some(Reason::Name),
        // What pandas and readr call an unnamed index that they have read and written again.
        Some("unnamed: 0" | "...1") => Some(Reason::Index),
        Some(name) if name.starts_with("__index_level_") => Some(Reason::Index),
        None if column.position < head.index_levels() => Some(Reason::Index),
        Some("rownames" | "row.names" | "row_names") => Some(Reason::Counter),
        _ => None,
    }
}

/// Finds columns by index, range or name.
struct Columns {
    all: Vec<Column>,
    by_lowercase_name: HashMap<String, Vec<usize>>,
}

impl Columns {
    fn new(head: &Head) -> Self {
        let mut by_lowercase_name = HashMap::<_, Vec<_>>::new();
        let all = (0..head.width).map(|position| {
            let name =
                head.names.as_ref().map(|names| &names[position]).filter(|name| !name.is_empty());
            if let Some(name) = name {
                by_lowercase_name.entry(name.to_lowercase()).or_default().push(position);
            }
            Column::new(position, name.cloned())
        });
        Self { all: all.collect(), by_lowercase_name }
    }

    fn at(&self, position: usize) -> Column {
        self.all[position].clone()
    }

    fn each(&self, positions: impl IntoIterator<Item = usize>) -> Vec<Column> {
        positions.into_iter().map(|position| self.at(position)).collect()
    }

    fn means_all(&self, item: &str) -> bool {
        item.trim().eq_ignore_ascii_case("all") && !self.by_lowercase_name.contains_key("all")
    }

    /// Case matters only between names that differ in nothing else.
    fn named(&self, name: &str) -> Result<Option<usize>, ReadFault> {
        let Some(alike) = self.by_lowercase_name.get(&name.to_lowercase()) else {
            return Ok(None);
        };
        let mut exact = alike.iter().filter(|&&at| self.all[at].name.as_deref() == Some(name));
        match (&alike[..], exact.next(), exact.next()) {
            ([only], ..) | (_, Some(only), None) => Ok(Some(*only)),
            _ => Err(ReadFault::RepeatedName { name: name.to_owned() }),
        }
    }

    /// Digits are an index or a range where the file has those columns, and otherwise a name.
    fn item(&self, item: &str) -> Result<Option<Vec<usize>>, ReadFault> {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (first.trim().parse::<usize>(), last.trim().parse::<usize>()) {
            (Ok(first), Ok(last)) if first <= last && last < self.all.len() => {
                Ok(Some((first..=last).collect()))
            }
            _ => Ok(self.named(item.trim())?.map(|position| vec![position])),
        }
    }

    fn list(
        &self,
        option: &'static str,
        list: &[impl AsRef<str>],
    ) -> Result<Vec<usize>, ReadFault> {
        let mut is_new = vec![true; self.all.len()];
        let mut positions = Vec::new();
        for items in list.iter().map(AsRef::as_ref) {
            let is_one_name = self.by_lowercase_name.contains_key(&items.trim().to_lowercase());
            for item in
                items.split(|c| c == ',' && !is_one_name).filter(|item| !item.trim().is_empty())
            {
                let found = self.item(item)?.ok_or_else(|| ReadFault::UnknownColumn {
                    option,
                    name: item.trim().to_owned(),
                    columns: self.all.clone(),
                })?;
                positions.extend(found.into_iter().filter(|&at| std::mem::take(&mut is_new[at])));
            }
        }
        Ok(positions)
    }

    fn one(&self, option: &'static str, item: Option<&str>) -> Result<Option<usize>, ReadFault> {
        let Some(item) = item.filter(|item| item.trim() != "-1") else {
            return Ok(None);
        };
        match self.list(option, &[item])?[..] {
            [position] => Ok(Some(position)),
            _ => Err(ReadFault::NotOneColumn { option, list: item.to_owned() }),
        }
    }

    /// `taken` marks the columns that the options give another role.
    fn saved(&self, saved: &[Column], taken: &[Option<Reason>]) -> Result<Vec<usize>, ReadFault> {
        let is_by_name = self.have_names() && saved.iter().any(|column| column.name.is_some());
        let free: Vec<_> = (0..taken.len()).filter(|&position| taken[position].is_none()).collect();
        if !is_by_name && free.len() == saved.len() {
            // The file holds the features alone, in the order of the training file.
            let mut order: Vec<_> = saved.iter().map(|column| column.position).collect();
            order.sort_unstable();
            let rank = |column: &Column| order.partition_point(|&other| other < column.position);
            return Ok(saved.iter().map(|column| free[rank(column)]).collect());
        }
        saved.iter().map(|column| self.find_saved(column, is_by_name)).collect()
    }

    fn have_names(&self) -> bool {
        !self.by_lowercase_name.is_empty()
    }

    fn find_saved(&self, column: &Column, is_by_name: bool) -> Result<usize, ReadFault> {
        let in_place = self.all.get(column.position);
        let position = match &column.name {
            Some(name) if is_by_name && in_place.is_none_or(|found| found.name != column.name) => {
                self.named(name)?
            }
            _ => in_place.map(|column| column.position),
        };
        position.ok_or_else(|| ReadFault::MissingColumn {
            column: column.clone().into(),
            columns: self.all.clone(),
        })
    }
}
