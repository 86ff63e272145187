//! Templates that are written once for each row.

use std::io::Write;

use anyhow::Result;
use isogrove_detect::ScoreTable;
use isogrove_detect::data::Kind;
use isogrove_plot::Colour;
use isogrove_scheduler::Pool;
use isogrove_table::{Output, TextColumn, write_lines};

use crate::failure::UsageError;
use crate::template::{Escape, Template, push_display};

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
        let escape = self.row.escape().max(self.feature.escape());
        let names: Vec<_> = table.layout().features.iter().map(ToString::to_string).collect();
        let of_feature = |text: &mut Vec<u8>, what, row: usize, feature: usize| match what {
            OfFeature::Number => push_display(text, feature + 1),
            OfFeature::Name => escape.push(text, names[feature].as_bytes()),
            OfFeature::Value if table.layout().features[feature].kind != Kind::Number => {
                let level = block.level_place(row, feature).zip(block.levels(feature));
                let typed = block.cell_text(row, feature).unwrap_or_default();
                escape.push(
                    text,
                    level.map_or(typed.as_bytes(), |(place, levels)| levels.bytes(place)),
                );
            }
            OfFeature::Value => push_value(text, table.matrix()[[row, feature]], escape),
            OfFeature::Score => {
                let score =
                    results.explanation().map_or(f64::NAN, |found| found.scores[feature][row]);
                escape.push_number(text, score);
            }
        };
        let shown = results.order();
        Ok(write_lines(output, shown.count(), pool, |text, place| {
            let row = shown.row(place);
            self.row.render(text, |text, what| match what {
                OfRow::Score => escape.push_number(text, results.scored().scores[row]),
                OfRow::ScaledScore => escape.push_number(text, results.scaled_score(row)),
                OfRow::Colour => {
                    text.extend(Colour::of_share(results.scaled_score(row)).hex().bytes())
                }
                OfRow::PointId => push_display(text, table.first_row() + row as u64),
                OfRow::Number => push_display(text, table.first_row() + row as u64 + 1),
                OfRow::Cells => {
                    push_list(text, table.kept(), |text, cells| escape.push(text, cells.bytes(row)))
                }
                OfRow::Label => escape.push(text, cell(table.label(), row)),
                OfRow::OwnCategory => escape.push(text, cell(table.category(), row)),
                OfRow::ScoringCategory => escape.push(text, results.scoring_category(row)),
                OfRow::EachFeature(what) => push_list(text, 0..names.len(), |text, feature| {
                    of_feature(text, what, row, feature)
                }),
                OfRow::Dimensions => {
                    for feature in 0..names.len() {
                        self.feature
                            .render(text, |text, what| of_feature(text, what, row, feature));
                    }
                }
            });
        })?)
    }
}

fn cell(column: Option<&TextColumn>, row: usize) -> &[u8] {
    column.map_or(&[], |column| column.bytes(row))
}

fn push_list<T>(
    text: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    push: impl Fn(&mut Vec<u8>, T),
) {
    for (place, item) in items.into_iter().enumerate() {
        text.extend((place > 0).then_some(b','));
        push(text, item);
    }
}

/// Six decimals, or every digit where six would change the value.
fn push_value(text: &mut Vec<u8>, value: f64, escape: Escape) {
    if value.is_nan() || (value.abs() < 1e9 && (value * 1e6).round() / 1e6 == value) {
        escape.push_number(text, value);
    } else {
        write!(text, "{value:?}").expect("a vector takes any write");
    }
}
