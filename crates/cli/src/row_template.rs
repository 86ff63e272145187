//! Templates that are written once for each row.

use anyhow::Result;
use isogrove_detect::ScoreTable;
use isogrove_detect::data::Kind;
use isogrove_plot::Colour;
use isogrove_scheduler::Pool;
use isogrove_table::{Output, TextColumn, write_lines};

use crate::escape::{Line, Syntax};
use crate::failure::UsageError;
use crate::template::Template;

#[derive(Clone, Copy, PartialEq)]
enum OfRow {
    Score,
    ScaledScore,
    Colour,
    PointId,
    Number,
    Cells,
    Label,
    OwnCategory,
    ScoringCategory,
    /// A list, with commas between.
    EachFeature(OfFeature),
    Dimensions,
}

#[derive(Clone, Copy, PartialEq)]
enum OfFeature {
    Number,
    Name,
    Value,
    Score,
}

const ROW_DIRECTIVES: &[(char, OfRow)] = &[
    ('s', OfRow::Score),
    ('z', OfRow::ScaledScore),
    ('x', OfRow::Colour),
    ('p', OfRow::PointId),
    ('n', OfRow::Number),
    ('r', OfRow::Number),
    ('v', OfRow::Cells),
    ('l', OfRow::Label),
    ('c', OfRow::OwnCategory),
    ('C', OfRow::ScoringCategory),
    ('d', OfRow::EachFeature(OfFeature::Value)),
    ('e', OfRow::EachFeature(OfFeature::Score)),
    ('m', OfRow::Dimensions),
];

const FEATURE_DIRECTIVES: &[(char, OfFeature)] = &[
    ('i', OfFeature::Number),
    ('f', OfFeature::Name),
    ('d', OfFeature::Value),
    ('e', OfFeature::Score),
];

/// `--format` with its `--dimension-format`.
pub struct RowTemplate {
    row: Template<OfRow>,
    feature: Template<OfFeature>,
}

impl RowTemplate {
    pub fn parse(row: &str, feature: Option<&str>) -> Result<Self, UsageError> {
        let wrong = |option, why: String| UsageError(format!("{option}: {why}"));
        if !row.contains('%') {
            return Err(wrong(
                "--format",
                "give csv, parquet, jsonl or a template with a directive such as %s".into(),
            ));
        }
        let row = Template::parse(row, ROW_DIRECTIVES).map_err(|why| wrong("--format", why))?;
        if row.uses(OfRow::Dimensions) != feature.is_some() {
            return Err(wrong("--format", "%m and --dimension-format need each other".into()));
        }
        let feature = Template::parse(feature.unwrap_or_default(), FEATURE_DIRECTIVES);
        Ok(Self { row, feature: feature.map_err(|why| wrong("--dimension-format", why))? })
    }

    pub fn explains(&self) -> bool {
        self.row.uses(OfRow::EachFeature(OfFeature::Score)) || self.feature.uses(OfFeature::Score)
    }

    pub fn shows_cells(&self) -> bool {
        self.row.uses(OfRow::Cells)
    }

    pub fn write(&self, results: &ScoreTable, output: &mut Output, pool: &Pool) -> Result<()> {
        let (table, block) = (results.table(), results.table().block());
        let dimensions = self.feature.outline(|_| "\0").repeat(2);
        let outline =
            self.row.outline(|what| if what == OfRow::Dimensions { &dimensions } else { "\0" });
        let syntax = Syntax::of(&outline);
        let names: Vec<_> = table.layout().features.iter().map(ToString::to_string).collect();
        let of_feature = |line: &mut Line, what, row: usize, feature: usize| match what {
            OfFeature::Number => line.push_display(feature + 1),
            OfFeature::Name => line.push_text(names[feature].as_bytes()),
            OfFeature::Value if table.layout().features[feature].kind != Kind::Number => {
                let level = block.level_place(row, feature).zip(block.levels(feature));
                let typed = block.cell_text(row, feature).unwrap_or_default();
                line.push_text(
                    level.map_or(typed.as_bytes(), |(place, levels)| levels.bytes(place)),
                );
            }
            OfFeature::Value => push_value(line, table.matrix()[[row, feature]]),
            OfFeature::Score => {
                let score =
                    results.explanation().map_or(f64::NAN, |found| found.scores[feature][row]);
                line.push_number(score);
            }
        };
        let shown = results.order();
        Ok(write_lines(output, shown.count(), pool, |text, place| {
            let row = shown.row(place);
            Line::write(text, syntax, |line| {
                self.row.render(line, |line, what| match what {
                    OfRow::Score => line.push_number(results.scored().scores[row]),
                    OfRow::ScaledScore => line.push_number(results.scaled_score(row)),
                    OfRow::Colour => {
                        line.text.extend(Colour::of_share(results.scaled_score(row)).hex().bytes())
                    }
                    OfRow::PointId => line.push_display(table.first_row() + row as u64),
                    OfRow::Number => line.push_display(table.first_row() + row as u64 + 1),
                    OfRow::Cells => push_list(line, table.kept(), |line, cells| {
                        line.push_text(cells.bytes(row))
                    }),
                    OfRow::Label => line.push_text(cell(table.label(), row)),
                    OfRow::OwnCategory => line.push_text(cell(table.category(), row)),
                    OfRow::ScoringCategory => line.push_text(results.scoring_category(row)),
                    OfRow::EachFeature(what) => push_list(line, 0..names.len(), |line, feature| {
                        of_feature(line, what, row, feature)
                    }),
                    OfRow::Dimensions => {
                        for feature in 0..names.len() {
                            self.feature
                                .render(line, |line, what| of_feature(line, what, row, feature));
                        }
                    }
                })
            });
        })?)
    }
}

fn cell(column: Option<&TextColumn>, row: usize) -> &[u8] {
    column.map_or(&[], |column| column.bytes(row))
}

fn push_list<T>(line: &mut Line, items: impl IntoIterator<Item = T>, push: impl Fn(&mut Line, T)) {
    for (place, item) in items.into_iter().enumerate() {
        line.push_literal(if place > 0 { "," } else { "" });
        push(line, item);
    }
}

/// Six decimals, or every digit where six would change the value.
fn push_value(line: &mut Line, value: f64) {
    if !value.is_finite() || (value.abs() < 1e9 && (value * 1e6).round() / 1e6 == value) {
        line.push_number(value);
    } else {
        line.push_display(format_args!("{value:?}"));
    }
}
