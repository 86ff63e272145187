//! Says in a sentence why a row is flagged.

mod wording;

use isogrove_data::{Block, Kind, is_invalid};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView1, Axis};
use serde::Serialize;

use self::wording::RowText;
pub(crate) use self::wording::{quoted, show_range, show_value};
use crate::calendar::Part;
use crate::detectors::FittedAuto;
use crate::oddity::{OddCell, Oddity};
use crate::profile::ColumnProfile;
use crate::rows::block_task_rows;
use crate::{Error, Model, Scored};

const TASK_ROWS: usize = 512;

/// Why one row is odd.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// Its place in the block.
    pub row: usize,
    /// Its odd values, of which there is at least one. The first is the likeliest to be wrong.
    pub values: Vec<OddValue>,
}

/// One odd cell of a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OddValue {
    /// Its place among the features.
    pub feature: usize,
    /// What is odd about it, in a few words that other cells share, such as `too high`.
    pub kind: &'static str,
    /// The column, the value as it was typed, and what is usual.
    pub sentence: String,
}

impl Model {
    /// The reason for each of `rows`, in their order. They are ascending, and have scores in `scored`,
    /// which is of `block`: its [flagged](Scored::flagged) rows, for instance.
    pub fn reasons(
        &self,
        block: &Block,
        scored: &Scored,
        rows: &[usize],
        pool: &Pool,
    ) -> Result<Vec<Reason>, Error> {
        self.allow("explain")?;
        self.check_block(block)?;
        let mut members = vec![Vec::new(); self.groups.len()];
        rows.iter()
            .for_each(|&row| scored.group(row).into_iter().for_each(|own| members[own].push(row)));
        let mut tasks = Vec::new();
        for (group, rows) in self.groups.iter().zip(&members).filter(|(_, rows)| !rows.is_empty()) {
            let profiles = self.columns(group, pool)?.0;
            tasks.extend(
                rows.chunks(TASK_ROWS.min(block_task_rows(block)))
                    .map(|rows| (group, profiles, rows)),
            );
        }
        let parts = pool.try_map("reasons", tasks, |(group, profiles, rows)| {
            let mut cells = Array2::zeros((rows.len(), block.dim().1));
            block.copy_rows(rows, cells.view_mut());
            let names = &|id| block.level_text(id);
            let auto = group.scorer_as::<FittedAuto>();
            let mut odd =
                auto.map_or(Vec::new(), |own| own.odd_cells(cells.view(), names, self.missing()));

            // The other rows are odd as a whole, and an explanation says which cells count most.
            let has_cell = |place: &usize| odd.binary_search_by_key(place, |cell| cell.row).is_ok();
            let rest = Vec::from_iter((0..rows.len()).filter(|place| !has_cell(place)));
            if !rest.is_empty() {
                let own = cells.select(Axis(0), &rest);
                let scores = self.explain_cells(group, own.view(), &Pool::sequential())?;
                for (at, &place) in rest.iter().enumerate() {
                    let shares = Vec::from_iter(scores.iter().map(|column| column[at]));
                    odd.push(self.leading_cell(place, cells.row(place), &shares, profiles));
                }
                odd.sort_by_key(|cell| cell.row);
            }
            let reason = |odd: &[OddCell]| {
                let (row, cells) = (rows[odd[0].row], cells.row(odd[0].row));
                let text = RowText { block, row, cells, schema: &self.schema, profiles };
                Reason { row, values: odd.iter().map(|cell| text.odd_value(cell)).collect() }
            };
            Ok::<_, Error>(Vec::from_iter(odd.chunk_by(|a, b| a.row == b.row).map(reason)))
        })?;
        let mut reasons = Vec::from_iter(parts.into_iter().flatten());
        reasons.sort_by_key(|reason| reason.row);
        Ok(reasons)
    }

    /// The cell with the highest of `shares`, and what its column's profile finds odd about it.
    fn leading_cell(
        &self,
        row: usize,
        cells: ArrayView1<f64>,
        shares: &[f64],
        profiles: &[ColumnProfile],
    ) -> OddCell {
        let highest = |without: Option<usize>| {
            let others = (0..shares.len()).rev().filter(|&feature| Some(feature) != without);
            others.max_by(|&a, &b| shares[a].total_cmp(&shares[b]))
        };
        let feature = highest(None).unwrap_or(0);
        let (value, profile) = (cells[feature], &profiles[feature]);
        let level = profile.levels.iter().position(|level| level.id == value);
        let oddity = match self.schema.features[feature].kind {
            _ if is_invalid(value) => Oddity::Invalid,
            _ if value.is_nan() && !profile.often_has_gaps() => Oddity::Gap,
            Kind::Category
                if !value.is_nan()
                    && level.is_none_or(|at| 50 * profile.counts[at] < profile.cells[0]) =>
            {
                Oddity::Rare(Part::Whole, None)
            }
            Kind::Number if value > profile.usual[1] => Oddity::High,
            Kind::Number | Kind::Date if value < profile.usual[0] => Oddity::Low,
            _ => Oddity::Combination(highest(Some(feature))),
        };
        OddCell { row, feature, oddity, strength: 0.0 }
    }
}
