//! What was found out about a table's rows, as columns.

use std::path::Path;

use isogrove_data::Column;
use isogrove_scheduler::Pool;
use isogrove_table::{
    Cell, Field, Format, RowOrder, RowSet, Table, TableWriter, TextColumn, Words,
};

use crate::{BestFit, Detail, Error, Explanation, Model, Reason, Scored};

/// The score table of one [`Table`]: which of its rows to write, and with what columns.
#[derive(Debug)]
pub struct ScoreTable<'a> {
    table: &'a Table,
    model: &'a Model,
    scored: Scored,
    /// With the name of the feature that leads it in each row.
    explanation: Option<(Explanation, TextColumn)>,
    reasons: Option<Reasons>,
    /// The category that fits best, where that was asked. The scores are then scaled ones.
    best_fit: Option<TextColumn>,
    blank: TextColumn,
    /// The name of the input, where there are several.
    file: Option<TextColumn>,
    /// The rows to write, unless that is all of them in their order.
    order: Option<Vec<u32>>,
}

/// Of the flagged rows among those that are shown.
#[derive(Debug)]
struct Reasons {
    all: Vec<Reason>,
    rows: RowSet,
    columns: TextColumn,
    sentences: TextColumn,
}

impl<'a> ScoreTable<'a> {
    /// Shows the rows that were scored, in their order.
    pub fn new(model: &'a Model, table: &'a Table, scored: Scored) -> Self {
        let (order, blank) = (scored.picked.clone(), TextColumn::blank(table.rows()));
        Self {
            table,
            model,
            scored,
            explanation: None,
            reasons: None,
            best_fit: None,
            blank,
            file: None,
            order,
        }
    }

    /// Shows each row with the category that it fits best.
    pub fn of_best_fit(model: &'a Model, table: &'a Table, best: BestFit) -> Self {
        let name =
            |group: &Option<u32>| group.map_or(&[][..], |at| model.groups[at as usize].name());
        let scored = Scored { scores: best.scaled_scores, ..Scored::default() };
        Self {
            best_fit: Some(best.groups.iter().map(name).collect()),
            ..Self::new(model, table, scored)
        }
    }

    /// Adds a column that says which input the rows are from.
    pub fn name_file(&mut self, path: &Path) {
        let name = path.as_os_str().as_encoded_bytes();
        self.file = Some(std::iter::repeat_n(name, self.table.rows()).collect());
    }

    /// Shows `rows`, in that order: a ranking, for instance.
    pub fn show_only(&mut self, rows: Vec<u32>) {
        self.order = Some(rows);
    }

    /// Hides the rows that are not flagged.
    pub fn show_only_flagged(&mut self) {
        let flagged = self.shown().filter(|&row| self.scored.is_flagged(row));
        self.order = Some(flagged.map(|row| row as u32).collect());
    }

    /// Says why each flagged row that is shown is flagged.
    pub fn give_reasons(&mut self, pool: &Pool) -> Result<(), Error> {
        let mut rows = match &self.order {
            Some(order) if order.len() < self.table.rows() => {
                Vec::from_iter(self.shown().filter(|&row| self.scored.is_flagged(row)))
            }
            _ => self.scored.flagged_on(pool)?,
        };
        rows.sort_unstable();
        let all = self.model.reasons(&self.table.block(), &self.scored, &rows, pool)?;
        let (names, leading) = (self.feature_names(), all.iter().map(|reason| &reason.values[0]));
        self.reasons = Some(Reasons {
            rows: RowSet::new(self.table.rows(), all.iter().map(|reason| reason.row)),
            columns: leading.clone().map(|value| &names[value.feature]).collect(),
            sentences: leading.map(|value| &value.sentence).collect(),
            all,
        });
        Ok(())
    }

    /// Gives reasons, and a score for each feature of each row that is shown.
    pub fn explain(&mut self, pool: &Pool) -> Result<(), Error> {
        self.give_reasons(pool)?;
        let picked = self.order.as_deref().filter(|order| order.len() < self.table.rows());
        let (found, names) =
            (self.model.explain(&self.table.block(), picked, pool)?, self.feature_names());
        let leading =
            |row| self.reason(row).map(|own| own.values[0].feature).or_else(|| found.leading(row));
        let leading = (0..self.table.rows())
            .map(|row| leading(row).map_or("", |feature| &names[feature]))
            .collect();
        self.explanation = Some((found, leading));
        Ok(())
    }

    fn feature_names(&self) -> Vec<String> {
        self.model.schema.features.iter().map(ToString::to_string).collect()
    }

    /// Why `row` is flagged, if it is and reasons were given.
    pub fn reason(&self, row: usize) -> Option<&Reason> {
        self.reasons.as_ref().and_then(|own| Some(&own.all[own.rows.place(row)?]))
    }

    /// The input.
    pub fn table(&self) -> &'a Table {
        self.table
    }

    /// The verdict on its rows.
    pub fn scored(&self) -> &Scored {
        &self.scored
    }

    /// The same, for good.
    pub fn into_scored(self) -> Scored {
        self.scored
    }

    /// The explanation, if one was made.
    pub fn explanation(&self) -> Option<&Explanation> {
        self.explanation.as_ref().map(|(found, _)| found)
    }

    /// The rows to write.
    pub fn order(&self) -> RowOrder<'_> {
        self.order.as_deref().map_or(RowOrder::First(self.table.rows()), RowOrder::Listed)
    }

    /// The same, one by one.
    pub fn shown(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.order().count()).map(|place| self.order().row(place))
    }

    /// The category whose detector gave `row` its score.
    pub fn scoring_category(&self, row: usize) -> &[u8] {
        let own = self.table.category().filter(|_| !self.scored.scores[row].is_nan());
        self.best_fit.as_ref().or(own).map_or(&[], |names| names.bytes(row).trim_ascii())
    }

    /// See [`Scored::scaled`].
    pub fn scaled_score(&self, row: usize) -> f64 {
        if self.best_fit.is_some() { self.scored.scores[row] } else { self.scored.scaled(row) }
    }

    /// Writes the rows that are shown. A workbook also gets every column of the input, in which the
    /// odd cells are coloured if reasons were given.
    pub fn write(&self, writer: &mut TableWriter, pool: &Pool) -> Result<(), Error> {
        if writer.format() == Format::Xlsx {
            let (header, cells) = self.cells(true);
            return Ok(writer.write_rows(&header, self.shown().map(cells), pool)?);
        }
        Ok(writer.write(&self.columns(true), self.order(), pool)?)
    }

    /// The headings, and what gives a row's cells. `with_input` puts every input column in place of
    /// the kept ones.
    pub(crate) fn cells(&self, with_input: bool) -> (Vec<String>, impl Fn(usize) -> Vec<Cell>) {
        let (mut columns, layout) = (self.columns(true), self.table.layout());
        let mut inputs = Vec::new();
        if with_input {
            columns.truncate(columns.len() - layout.kept.len());
            columns.retain(|(name, _)| name != "Label");
            inputs.extend(layout.columns().into_iter().map(|own| heading(own, &columns)));
        }
        let (names, fields): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let cells = move |row| {
            let mut cells = Vec::from_iter(fields.iter().map(|field| Cell::of_field(field, row)));
            if with_input {
                let odd = self.reason(row).map_or(&[][..], |reason| &reason.values);
                let is_odd = |feature| odd.iter().any(|value| value.feature == feature);
                cells.extend(Cell::of_row(self.table, row, is_odd));
            }
            cells
        };
        ([names, inputs].concat(), cells)
    }

    /// The columns, with their headings. Those of an explanation are too many for a terminal.
    pub fn columns(&self, with_explanation: bool) -> Vec<(String, Field<'_>)> {
        let (table, layout) = (self.table, self.table.layout());
        let number = |values, decimals| Field::Number { values, decimals };
        let mut columns = vec![("PointID".to_owned(), Field::RowId { offset: table.first_row() })];
        let mut add = |name: &str, field| columns.push((name.to_owned(), field));
        if let Some(best_fit) = &self.best_fit {
            add("Category", Field::Text(best_fit));
        }
        add("AnomalyScore", number(&self.scored.scores, 6));
        for (detail, values) in self.model.details().iter().zip(&self.scored.details) {
            let field = match *detail {
                Detail::Number(_, decimals) => number(values, decimals),
                Detail::Word(_, list) => Field::Word(Words { places: values, list }),
            };
            add(detail.name(), field);
        }
        if let Some(labels) = table.label().or(self.best_fit.is_none().then_some(&self.blank)) {
            add("Label", Field::Text(labels));
        }
        if let Some(Reasons { rows, columns, sentences, .. }) = &self.reasons {
            let of_all = self.explanation.as_ref().map(|(_, leading)| Field::Text(leading));
            add("Flagged", Field::Flag(rows));
            add("LeadingColumn", of_all.unwrap_or(Field::Sparse(rows, columns)));
            add("Reason", Field::Sparse(rows, sentences));
        }
        if let Some(categories) = table.category() {
            add(
                if self.best_fit.is_some() { "GivenCategory" } else { "Category" },
                Field::Text(categories),
            );
        }
        if let Some(file) = &self.file {
            add("File", Field::Text(file));
        }
        if let Some((explanation, _)) = self.explanation.as_ref().filter(|_| with_explanation) {
            for (feature, scores) in layout.features.iter().zip(&explanation.scores) {
                add(&format!("Score_{feature}"), number(scores, 6));
            }
        }
        let own = columns.len();
        for (column, cells) in layout.kept.iter().zip(table.kept()) {
            columns.push((heading(column, &columns[..own]), Field::Text(cells)));
        }
        columns
    }
}

/// For a column of the input. A repeated heading would hide it from most programs that read the table.
fn heading(column: &Column, own: &[(String, Field)]) -> String {
    let name = column.name.clone().unwrap_or_else(|| column.to_string());
    if own.iter().any(|(taken, _)| *taken == name) { format!("Input_{name}") } else { name }
}
