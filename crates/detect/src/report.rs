//! One page of findings, to hand to a colleague.

mod comparison;
mod histogram;
mod page;
mod sample;
mod text;

use std::collections::BTreeMap;
use std::path::Path;

use isogrove_data::{Block, Column, Kind};
use isogrove_scheduler::Pool;
use isogrove_table::{LeftOut, Table};

use self::histogram::Mark;
use self::sample::Sample;
use crate::reason::show_value;
use crate::{Check, Error, Model, OddValue, Scored};

/// The page lists no more rows than this, and fewer of a table so wide that they would have more cells.
const LISTED_ROWS: usize = 500;
const LISTED_CELLS: usize = 30_000;
/// It may always list this many, and does so where no row is flagged.
const FEWEST_ROWS: usize = 10;
/// Reasons are made for this many rows at a time, which bounds their memory.
const REASON_ROWS: usize = 1 << 15;

/// Gathers what a model finds in any number of rows, in bounded memory, and writes it as a page that
/// needs no other file and no network. The page does not depend on how the rows were batched.
///
/// ```
/// use isogrove_detect::data::Block;
/// use isogrove_detect::ndarray::Array2;
/// use isogrove_detect::{Auto, Pool, Report};
///
/// let mut x = Array2::from_shape_fn((500, 2), |(row, column)| (row % (5 + 2 * column)) as f64);
/// x[(17, 0)] = 6000.0;
/// let (model, block, pool) = (Auto::new().fit(&x)?, Block::new(x.view()), Pool::sequential());
///
/// let mut report = Report::new(&model);
/// report.add_block(&block, &model.assess(&block, None, &pool)?, &pool)?;
/// assert!(report.page().contains("6000 is far above"));
/// # Ok::<(), isogrove_detect::Error>(())
/// ```
#[derive(Debug)]
pub struct Report<'a> {
    model: &'a Model,
    files: Vec<String>,
    /// The names of the input columns, as they were first met. Files may order them differently.
    columns: Vec<String>,
    /// Of the first file.
    left_out: Vec<LeftOut>,
    counts: Counts,
    threshold: Option<f64>,
    /// The highest flagged rows or, while there are none, the highest rows. Of equals, the first.
    listed: Vec<ListedRow>,
    /// For each feature and kind of oddity, the flagged rows that it leads.
    findings: BTreeMap<(usize, &'static str), Findings>,
    sample: Sample,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    rows: u64,
    /// All, unless only some were picked to be scored.
    examined: u64,
    scored: u64,
    flagged: u64,
}

#[derive(Debug)]
struct ListedRow {
    /// Its place among the files, and its `PointID` there.
    file: Option<usize>,
    id: u64,
    score: f64,
    /// Each with its place among the columns.
    cells: Vec<(usize, String)>,
    /// The same, with the first the likeliest to be wrong.
    odd: Vec<(usize, OddValue)>,
    leading: Option<Mark>,
    /// The dates among its cells, which their text may not put in order.
    dates: Vec<(usize, f64)>,
    /// What else the detector says, such as an expected count.
    details: Vec<f64>,
}

#[derive(Debug)]
struct Findings {
    rows: u64,
    /// The score, the sentence and the value of the highest row.
    example: (f64, String, Mark),
}

/// Some rows, with what is known of where they are from.
struct Batch<'a> {
    block: &'a Block<'a>,
    scored: &'a Scored,
    file: Option<usize>,
    first_row: u64,
    /// The names of the columns that `cells` gives, and the place among them of each feature.
    names: Vec<String>,
    places: Vec<usize>,
    cells: &'a dyn Fn(usize) -> Vec<String>,
}

impl<'a> Report<'a> {
    /// A report on no rows yet.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            files: Vec::new(),
            columns: Vec::new(),
            left_out: Vec::new(),
            counts: Counts::default(),
            threshold: None,
            listed: Vec::new(),
            findings: BTreeMap::new(),
            sample: Sample::new(&model.schema.features),
        }
    }

    /// Takes in a table or its next batch, with its scores. An input that is not text should be read
    /// with [`recall_rows`](isogrove_table::ReadOptions::recall_rows), to show all its columns.
    pub fn add(
        &mut self,
        file: Option<&Path>,
        table: &Table,
        scored: &Scored,
        pool: &Pool,
    ) -> Result<(), Error> {
        let layout = table.layout();
        if self.columns.is_empty() {
            self.left_out.clone_from(&layout.left_out);
        }
        if let Some(file) = file.filter(|_| table.first_row() == 0 || self.files.is_empty()) {
            self.files.push(file.to_string_lossy().into_owned());
        }
        let batch = Batch {
            block: &table.block(),
            scored,
            file: file.map(|_| self.files.len() - 1),
            first_row: table.first_row(),
            names: layout.columns().into_iter().map(text::name).collect(),
            places: layout.features.iter().map(|column| column.position).collect(),
            cells: &|row| table.cells(row),
        };
        self.add_batch(&batch, pool)
    }

    /// Takes in the next rows of a source that has only the model's features, such as an array.
    pub fn add_block(&mut self, block: &Block, scored: &Scored, pool: &Pool) -> Result<(), Error> {
        let features = &self.model.schema.features;
        let show = |(column, &value): (&Column, &f64)| match column.kind {
            _ if value.is_nan() => String::new(),
            Kind::Category => text::short(block.level_text(value).unwrap_or_default()),
            _ => show_value(column, value),
        };
        let batch = Batch {
            block: &block.reborrow(),
            scored,
            file: None,
            first_row: self.counts.rows,
            names: features.iter().map(text::name).collect(),
            places: (0..features.len()).collect(),
            cells: &|row| features.iter().zip(&block.rows(row..row + 1)).map(show).collect(),
        };
        self.add_batch(&batch, pool)
    }

    /// The page, in HTML.
    pub fn page(&self) -> String {
        self.render(None)
    }

    /// A page that opens with the verdict of `check`, whose scores this report was given.
    pub fn page_of_check(&self, check: &Check) -> String {
        self.render(Some(check))
    }

    fn add_batch(&mut self, batch: &Batch, pool: &Pool) -> Result<(), Error> {
        let Batch { block, scored, .. } = *batch;
        self.model.check_block(block)?;
        let flagged = scored.flagged_on(pool)?;
        if self.model.can_give_reasons() {
            for rows in flagged.chunks(REASON_ROWS) {
                self.count_findings(batch, rows, pool)?;
            }
        }
        self.sample.add(block, scored);

        let rows = scored.scores.len();
        let has_score = |row: &usize| !scored.scores[*row].is_nan();
        if self.counts.flagged == 0 && !flagged.is_empty() {
            self.listed.clear();
        }
        self.counts.rows += rows as u64;
        self.counts.examined += scored.picked.as_ref().map_or(rows, Vec::len) as u64;
        self.counts.scored += (0..rows).filter(has_score).count() as u64;
        self.counts.flagged += flagged.len() as u64;
        self.threshold = scored.common_threshold();
        match self.counts.flagged {
            0 => self.list(batch, (0..rows).filter(has_score).collect(), pool),
            _ => self.list(batch, flagged, pool),
        }
    }

    fn count_findings(&mut self, batch: &Batch, rows: &[usize], pool: &Pool) -> Result<(), Error> {
        for reason in self.model.reasons(batch.block, batch.scored, rows, pool)? {
            let (score, value) = (batch.scored.scores[reason.row], &reason.values[0]);
            let example = || (score, value.sentence.clone(), batch.mark(reason.row, value.feature));
            let entry = self.findings.entry((value.feature, value.kind));
            let own = entry.or_insert_with(|| Findings { rows: 0, example: example() });
            own.rows += 1;
            if score > own.example.0 {
                own.example = example();
            }
        }
        Ok(())
    }

    /// Lists those of `rows` that are among the highest so far.
    fn list(&mut self, batch: &Batch, mut rows: Vec<usize>, pool: &Pool) -> Result<(), Error> {
        let (scores, places) = (&batch.scored.scores, self.places_of(&batch.names));
        let is_flagged = self.counts.flagged > 0;
        let most = if is_flagged { LISTED_CELLS / self.columns.len().max(1) } else { 0 };
        let most = most.clamp(FEWEST_ROWS, LISTED_ROWS);
        if let Some(lowest) = self.listed.get(most - 1) {
            rows.retain(|&row| scores[row] > lowest.score);
        }
        if rows.len() > most {
            rows.select_nth_unstable_by(most, |&a, &b| {
                scores[b].total_cmp(&scores[a]).then(a.cmp(&b))
            });
            rows.truncate(most);
            rows.sort_unstable();
        }
        let mut reasons = match is_flagged && self.model.can_give_reasons() {
            true => self.model.reasons(batch.block, batch.scored, &rows, pool)?.into_iter(),
            false => Vec::new().into_iter(),
        };
        let features = &self.model.schema.features;
        let dates =
            Vec::from_iter((0..features.len()).filter(|&at| features[at].kind == Kind::Date));
        for row in rows {
            let odd = reasons.next().map_or(Vec::new(), |reason| reason.values);
            let leading = odd.first().map(|value| batch.mark(row, value.feature));
            let cells = (batch.cells)(row).into_iter().map(|cell| text::short(cell.as_bytes()));
            self.listed.push(ListedRow {
                file: batch.file,
                id: batch.first_row + row as u64,
                score: scores[row],
                cells: places.iter().copied().zip(cells).collect(),
                odd: odd.into_iter().map(|own| (places[batch.places[own.feature]], own)).collect(),
                leading,
                dates: dates
                    .iter()
                    .map(|&own| (places[batch.places[own]], batch.mark(row, own).value))
                    .collect(),
                details: batch.scored.details.iter().map(|values| values[row]).collect(),
            });
        }
        self.listed.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.listed.truncate(most);
        Ok(())
    }

    /// The place among the columns of each of `names`. Those that are new are added.
    fn places_of(&mut self, names: &[String]) -> Vec<usize> {
        let mut known = BTreeMap::<_, Vec<_>>::new();
        for (place, name) in self.columns.iter().enumerate().rev() {
            known.entry(name.clone()).or_default().push(place);
        }
        let place = |name: &String| {
            known.get_mut(name).and_then(Vec::pop).unwrap_or_else(|| {
                self.columns.push(name.clone());
                self.columns.len() - 1
            })
        };
        names.iter().map(place).collect()
    }
}

impl Batch<'_> {
    fn mark(&self, row: usize, feature: usize) -> Mark {
        let value = self.block.rows(row..row + 1)[(0, feature)];
        Mark { group: self.scored.group(row).unwrap_or(0), feature, value }
    }
}
