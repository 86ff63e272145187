//! All the checks of cells, and what their findings in one row come to.

use isogrove_data::{INVALID, Schema, Strata, gather};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::key::Key;
use super::level::LevelCheck;
use super::relations::Relations;
use super::value::{ValueCheck, ValueChecks, joint_strength};
use crate::Error;
use crate::oddity::{OddCell, Oddity};
use crate::profile::{ColumnProfile, LevelNames};
use crate::survey::{ColumnSurvey, SORTED_VALUES};
/// How much a finding blames a cell that is odd by itself, and one that only helps to predict another.
const BLAME_ALONE: f64 = 2.0;
const BLAME_PREDICTOR: f64 = 0.7;
/// A prediction from an odd value says little about its target.
const SPOILT_WEIGHT: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Checks {
    pub(super) profiles: Vec<ColumnProfile>,
    values: ValueChecks,
    keys: Vec<Key>,
    levels: Vec<LevelCheck>,
    pub(super) relations: Relations,
}

impl Checks {
    /// `cells` are row-major, and `are_all` the training rows or else a sample.
    pub(super) fn fit(
        cells: ArrayView2<f64>,
        schema: &Schema,
        surveys: &[ColumnSurvey],
        names: &LevelNames,
        are_all: bool,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let columns = pool.map("fit checks", surveys.iter().enumerate(), |(feature, survey)| {
            let profile = ColumnProfile::of(survey, names);
            let keys = Key::all(feature, survey, &profile.parts);
            let column = (&schema.features[feature], &profile);
            let levels = keys.iter().map(|key| LevelCheck::fit(key, column, names, cells, are_all));
            let keys = Vec::from_iter(keys.iter().cloned().zip(levels));
            ((ValueCheck::fit(column.0, survey), keys), profile)
        })?;
        let ((values, by_column), profiles): ((Vec<_>, Vec<_>), _) = columns.into_iter().unzip();
        let (keys, levels): (Vec<_>, Vec<_>) = by_column.into_iter().flatten().unzip();
        let placed = |(key, check): (usize, Option<LevelCheck>)| {
            check.map(|check| LevelCheck { key, ..check })
        };
        let levels = levels.into_iter().enumerate().filter_map(placed).collect();
        let values = ValueChecks::from(values);

        // A wild value would bend the relations that it is in.
        let strata = Strata::new(cells.nrows(), SORTED_VALUES, 2);
        let mut tame =
            gather(cells, &Vec::from_iter((0..strata.count()).map(|at| strata.member(at))));
        let mut odd = Vec::new();
        values.find(tame.view(), &mut odd);
        tame.mapv_inplace(|value| if value.is_infinite() { INVALID } else { value });
        odd.iter().for_each(|cell| tame[[cell.row, cell.feature]] = INVALID);
        let relations = Relations::fit(tame.view(), schema, surveys, &keys, pool)?;

        let mut checks = Self { profiles, values, keys, levels, relations };
        checks.drop_unused_keys();
        Ok(checks)
    }

    fn keys_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        self.levels.iter_mut().map(|check| &mut check.key).chain(self.relations.keys_mut())
    }

    fn drop_unused_keys(&mut self) {
        let mut used = Vec::from_iter(self.keys_mut().map(|key| *key));
        used.sort_unstable();
        used.dedup();
        self.keys_mut().for_each(|key| *key = used.partition_point(|other| other < key));
        self.keys = used.into_iter().map(|key| self.keys[key].clone()).collect();
    }

    pub(super) fn is_sound(&mut self) -> bool {
        let (features, keys) = (self.profiles.len(), self.keys.len());
        features > 0
            && self.values.columns.len() == features
            && self
                .keys
                .iter()
                .all(|key| key.feature < features && key.classes() < u16::MAX as usize)
            && self.keys_mut().all(|key| *key < keys)
            && self.relations.names_only(features)
    }

    /// The odd cells, by row. Each row's first is the one most likely to be wrong, and carries the
    /// strength of them all.
    pub(super) fn find(&self, cells: ArrayView2<f64>, names: &LevelNames) -> Vec<OddCell> {
        let (cells, mut found) = (cells.as_standard_layout(), Vec::new());
        let cells = cells.view();
        self.values.find(cells, &mut found);
        let classes = self.keys.iter().map(|key| key.classify(cells)).collect();
        let inputs = Inputs::new(cells, self.relations.variables(), classes);
        for check in &self.levels {
            let (key, classes) = (&self.keys[check.key], &inputs.classes[check.key]);
            check.find(key, classes, &self.profiles[key.feature], names, cells, &mut found);
        }
        self.relations.find(&self.keys, &inputs, &mut found);
        found.sort_by_key(|cell| cell.row);
        found.chunk_by(|a, b| a.row == b.row).flat_map(|row| blame(row, &self.profiles)).collect()
    }
}

/// One wrong cell also breaks the relations that predict by it, so those findings count for it.
fn blame(row: &[OddCell], profiles: &[ColumnProfile]) -> Vec<OddCell> {
    // A cell is hardly the wrong one if the value that would mend it is itself far from usual.
    let is_mendable = |cell: &OddCell| {
        let Oddity::Mismatch { expected, .. } = cell.oddity else { return true };
        let ColumnProfile { usual: [low, high], ref levels, .. } = profiles[cell.feature];
        !levels.is_empty()
            || low == high
            || (2.0 * low - high..=2.0 * high - low).contains(&expected)
    };
    let (alone, broken): (Vec<_>, Vec<_>) = row.iter().partition(|cell| cell.others().is_empty());
    let odd_alone = |feature: &usize| alone.iter().any(|cell| cell.feature == *feature);
    let is_spoilt =
        |cell: &OddCell| cell.others().iter().any(odd_alone) && !odd_alone(&cell.feature);
    let evidence = |feature: usize| {
        let own = alone
            .iter()
            .filter(|cell| cell.feature == feature)
            .map(|cell| BLAME_ALONE * cell.strength);
        let shares = broken.iter().map(|cell| {
            match cell.others().iter().position(|&other| other == feature) {
                _ if cell.feature == feature && is_mendable(cell) => cell.strength,
                Some(_) => BLAME_PREDICTOR * cell.strength,
                None => 0.0,
            }
        });
        own.chain(shares).sum::<f64>()
    };
    let weight = |cell: &OddCell| {
        if is_spoilt(cell) { SPOILT_WEIGHT * cell.strength } else { cell.strength }
    };
    let strength = joint_strength(row.iter().map(weight));

    // Of one cell's findings, the simplest to read is that about the cell alone.
    let mut cells = Vec::from_iter(
        row.iter().map(|cell| (evidence(cell.feature), cell.others().is_empty(), cell)),
    );
    cells.sort_by(|a, b| {
        b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then(b.2.strength.total_cmp(&a.2.strength))
    });
    let mut kept = vec![OddCell { strength, ..cells[0].2.clone() }];
    for (_, is_alone, cell) in cells {
        let is_new = |other: &OddCell| {
            other.feature != cell.feature && (is_alone || !cell.others().contains(&other.feature))
        };
        if kept.iter().all(is_new) {
            kept.push(cell.clone());
        }
    }
    kept
}
