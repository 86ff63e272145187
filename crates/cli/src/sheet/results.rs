//! What was found out about a table's rows, as columns.

use std::path::Path;

use anyhow::Result;
use isogrove_detect::{BestFit, Explainer, Explanation, Form, Judge, Scored};
use isogrove_scheduler::Pool;
use isogrove_table::{Field, Table, TextColumn, Words};

use crate::selection::Selection;

/// Every column here has a value for each row of the table.
pub struct Results<'a> {
    pub table: &'a Table,
    pub judge: &'a Judge,
    pub scores: Vec<f64>,
    pub details: Vec<Vec<f64>>,
    pub explanation: Option<Explanation>,
    /// The category that fits best, where that was asked. The scores are then scaled ones.
    best_fit: Option<TextColumn>,
    /// The name of the feature that leads the explanation.
    leading: TextColumn,
    blank: TextColumn,
    /// The name of the input, where there are several.
    file: Option<TextColumn>,
    /// The rows to write, unless that is all of them in their order.
    order: Option<Vec<u32>>,
}

impl<'a> Results<'a> {
    fn new(judge: &'a Judge, table: &'a Table, scores: Vec<f64>) -> Self {
        Self {
            table,
            judge,
            scores,
            details: Vec::new(),
            explanation: None,
            best_fit: None,
            leading: TextColumn::default(),
            blank: TextColumn::blank(table.rows()),
            file: None,
            order: None,
        }
    }

    /// `scored`, and `ranking` if there is one, are of the rows in `selection`.
    pub fn of_scores(
        judge: &'a Judge,
        selection: Selection<'a, '_>,
        scored: Scored,
        ranking: Option<Vec<u32>>,
        only_flagged: bool,
    ) -> Self {
        let mut order = ranking;
        if only_flagged || selection.rows.is_some() {
            let places = order.unwrap_or_else(|| (0..selection.len() as u32).collect()).into_iter();
            let wanted = places
                .map(|place| place as usize)
                .filter(|&place| !only_flagged || scored.is_flagged(place));
            order = Some(wanted.map(|place| selection.row(place) as u32).collect());
        }
        let spread = |values| selection.spread(values);
        Self {
            order,
            details: scored.details.into_iter().map(spread).collect(),
            ..Self::new(judge, selection.table, spread(scored.scores))
        }
    }

    pub fn of_best_fit(judge: &'a Judge, table: &'a Table, best: BestFit) -> Self {
        let name = |group: &Option<u32>| {
            group.map_or(&[][..], |group| &judge.groups()[group as usize].name)
        };
        Self {
            best_fit: Some(best.groups.iter().map(name).collect()),
            ..Self::new(judge, table, best.scaled_scores)
        }
    }

    /// Adds a column that says which input the rows are from.
    pub fn name_file(&mut self, path: &Path) {
        let name = path.as_os_str().as_encoded_bytes();
        self.file = Some(std::iter::repeat_n(name, self.table.rows()).collect());
    }

    pub fn show_only(&mut self, rows: Vec<u32>) {
        self.order = Some(rows);
    }

    /// The rows to write.
    pub fn shown(&self) -> Selection<'a, '_> {
        Selection { table: self.table, rows: self.order.as_deref() }
    }

    /// Explains the rows that will be written, if there is an explainer.
    pub fn explain(&mut self, explainer: Option<&Explainer>, pool: &Pool) -> Result<()> {
        let Some(explainer) = explainer else {
            return Ok(());
        };
        let mut rows = self.shown();
        rows.rows = rows.rows.filter(|order| order.len() < self.table.rows());
        let found =
            explainer.explain(rows.matrix().view(), rows.categories(pool)?.as_ref(), pool)?;
        let scores = found.scores.into_iter().map(|scores| rows.spread(scores)).collect();
        let explanation = Explanation { scores };

        let names: Vec<_> = self.table.layout().features.iter().map(ToString::to_string).collect();
        let leading = |row| explanation.leading(row).map_or("", |feature| &names[feature]);
        self.leading = (0..self.table.rows()).map(leading).collect();
        self.explanation = Some(explanation);
        Ok(())
    }

    /// The category whose detector gave `row` its score.
    pub fn scoring_category(&self, row: usize) -> &[u8] {
        let own = self.table.category().filter(|_| !self.scores[row].is_nan());
        self.best_fit.as_ref().or(own).map_or(&[], |names| names.bytes(row).trim_ascii())
    }

    pub fn scaled_score(&self, row: usize) -> f64 {
        match self.judge.expert_for(self.scoring_category(row)) {
            Some((_, expert)) if self.best_fit.is_none() => {
                expert.scale.scaled(self.scores[row]).clamp(0.0, 1.0)
            }
            _ => self.scores[row],
        }
    }

    pub fn is_flagged(&self, row: usize) -> bool {
        let expert = self.judge.expert_for(self.scoring_category(row));
        expert.is_some_and(|(_, expert)| {
            self.scores[row] > expert.scale.cutoff(self.judge.settings().threshold())
        })
    }

    /// The table's columns, with their headings.
    pub fn columns(&self) -> Vec<(String, Field<'_>)> {
        self.columns_with(self.explanation.as_ref())
    }

    /// Those of the columns that fit on a terminal.
    pub fn summary_columns(&self) -> Vec<(String, Field<'_>)> {
        self.columns_with(None)
    }

    fn columns_with<'s>(
        &'s self,
        explanation: Option<&'s Explanation>,
    ) -> Vec<(String, Field<'s>)> {
        let (table, layout) = (self.table, self.table.layout());
        let number = |values, decimals| Field::Number { values, decimals };
        let mut columns = vec![("PointID".to_owned(), Field::RowId { offset: table.first_row() })];
        let mut add = |name: &str, field| columns.push((name.to_owned(), field));
        if let Some(best_fit) = &self.best_fit {
            add("Category", Field::Text(best_fit));
        }
        add("AnomalyScore", number(&self.scores, 6));
        for (detail, values) in self.judge.details().iter().zip(&self.details) {
            let field = match detail.form {
                Form::Decimals(decimals) => number(values, decimals),
                Form::Words(list) => Field::Word(Words { places: values, list }),
            };
            add(detail.name, field);
        }
        if let Some(labels) = table.label().or(self.best_fit.is_none().then_some(&self.blank)) {
            add("Label", Field::Text(labels));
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
        if let Some(explanation) = explanation {
            add("LeadingColumn", Field::Text(&self.leading));
            for (feature, scores) in layout.features.iter().zip(&explanation.scores) {
                add(&format!("Score_{feature}"), number(scores, 6));
            }
        }
        // A repeated heading would hide a column from most programs that read the table.
        let own = columns.len();
        for (column, cells) in layout.kept.iter().zip(table.kept()) {
            let name = column.name.clone().unwrap_or_else(|| column.to_string());
            let is_taken = columns[..own].iter().any(|(taken, _)| *taken == name);
            columns
                .push((if is_taken { format!("Input_{name}") } else { name }, Field::Text(cells)));
        }
        columns
    }
}

/// A cell as a table would show it, before any quoting.
pub fn cell_text(field: &Field, row: usize) -> Vec<u8> {
    let mut text = Vec::new();
    field.push(&mut text, row);
    text
}
