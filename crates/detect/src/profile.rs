//! What a model remembers of each column. It is enough to say what is usual and to notice a change,
//! and it holds no row: numbers are rounded unless many rows share them, and rare texts are left out.

use isogrove_data::Kind;
use serde::{Deserialize, Serialize};

use crate::calendar::Part;
use crate::survey::{ColumnSurvey, quantile};

/// Gives the text of a category's level, if it is known.
pub(crate) type LevelNames<'a> = dyn Fn(f64) -> Option<&'a [u8]> + Sync + 'a;

/// Fewer rows than this do not make a value common, nor does a smaller share of them.
pub(crate) const COMMON_ROWS: usize = 5;
const COMMON_SHARE: f64 = 0.0005;

/// Where the bins of a column's numbers are cut.
const EDGE_SHARES: [f64; 11] = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Level {
    pub(crate) id: f64,
    #[serde(with = "serde_bytes")]
    pub(crate) name: Vec<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ColumnProfile {
    /// How many cells were filled, empty, and of another kind.
    pub(crate) cells: [u64; 3],
    pub(crate) median: f64,
    /// Covers all values.
    pub(crate) range: [f64; 2],
    /// Covers all but the outer one per cent on each side, and no wild value.
    pub(crate) usual: [f64; 2],
    pub(crate) is_ascending: bool,
    /// For a date, the parts whose usual values are known.
    pub(crate) parts: Vec<Part>,
    /// For a category, its common levels, the commonest first.
    pub(crate) levels: Vec<Level>,
    /// For any other kind, the highest value of each bin but the last, ascending. The first bin and
    /// the last hold what is far outside the usual range.
    pub(crate) edges: Vec<f64>,
    /// For each bin, or for each of `levels` and then for all others.
    pub(crate) counts: Vec<u64>,
}

impl ColumnProfile {
    pub(crate) fn of(column: &ColumnSurvey, names: &LevelNames) -> Self {
        let cells = [column.rows - column.gaps - column.invalid, column.gaps, column.invalid];
        let own = if column.kind == Kind::Category {
            Self::of_levels(column, names)
        } else {
            Self::of_numbers(column)
        };
        Self { cells: cells.map(|count| count as u64), ..own }
    }

    fn of_levels(column: &ColumnSurvey, names: &LevelNames) -> Self {
        let least = COMMON_ROWS.max((COMMON_SHARE * column.rows as f64) as usize);
        let common = column.distinct.iter().filter(|&&(_, count)| count >= least);
        let named = |&(id, count)| Some((Level { id, name: names(id)?.to_vec() }, count as u64));
        let mut common = Vec::from_iter(common.filter_map(named));
        common.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.name.cmp(&b.0.name)));
        let (levels, mut counts): (_, Vec<_>) = common.into_iter().unzip();
        counts.push(column.counted() as u64 - counts.iter().sum::<u64>());
        Self { levels, counts, ..Self::default() }
    }

    fn of_numbers(column: &ColumnSurvey) -> Self {
        let all = &column.sorted[..];
        let up_to = |value: f64| all.partition_point(|&other| other <= value);
        let count = |value: f64| up_to(value) - up_to(value.next_down());
        // A value that most rows have would hide the shape of the others.
        let is_dominated = 2 * count(column.median) > all.len();
        let others = all.iter().copied().filter(|&value| !is_dominated || value != column.median);
        let others = Vec::from_iter(others);

        let spread = (quantile(&others, 0.9) / 2.0 - quantile(&others, 0.1) / 2.0).max(0.0);
        let rounded = |value: f64, round: fn(f64) -> f64| match count(value) {
            COMMON_ROWS.. => value,
            _ => to_step(value, if spread > 0.0 { spread } else { value.abs() }, round),
        };
        let reach = 20.0 * (column.quantile(0.9) / 2.0 - column.quantile(0.1) / 2.0);
        let tame = match reach {
            0.0 => all,
            _ => &all[up_to(column.median - reach)..up_to(column.median + reach)],
        };
        // Even of a few values, the outermost is not usual.
        let outer = (0.01f64).max(1.0 / tame.len().max(4) as f64);
        let usual = [
            rounded(quantile(tame, outer), f64::floor),
            rounded(quantile(tame, 1.0 - outer), f64::ceil),
        ];

        let mut edges =
            Vec::from_iter(EDGE_SHARES.map(|at| rounded(quantile(&others, at), f64::round)));
        edges.extend(is_dominated.then_some(column.median));
        let ties = edges.iter().filter(|&&edge| 20 * count(edge) > all.len());
        edges.extend(Vec::from_iter(ties.map(|edge| edge.next_down())));
        let width = usual[1] - usual[0];
        edges.retain(|edge| (usual[0] - width..=usual[1] + width).contains(edge) || width == 0.0);
        edges.extend([(usual[0] - width).next_down(), usual[1] + width]);
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        let ends = Vec::from_iter(edges.iter().map(|&edge| up_to(edge)).chain([all.len()]));
        let starts = [0].iter().chain(&ends);
        let highest = if all.is_empty() { 0.0 } else { column.highest };
        Self {
            median: column.median,
            range: [rounded(column.quantile(0.0), f64::floor), rounded(highest, f64::ceil)],
            usual,
            is_ascending: column.is_ascending && column.distinct.len() > 1,
            parts: if column.kind == Kind::Date { Part::shown_by(all) } else { Vec::new() },
            counts: ends.iter().zip(starts).map(|(end, start)| (end - start) as u64).collect(),
            edges,
            ..Self::default()
        }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.cells.iter().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Whether a gap is nothing to remark on.
    pub(crate) fn often_has_gaps(&self) -> bool {
        self.cells[1] > (self.rows() / 100).max(1)
    }

    /// The median, or the commonest level.
    pub(crate) fn typical(&self) -> f64 {
        self.levels.first().map_or(self.median, |level| level.id)
    }

    pub(crate) fn level_name(&self, id: f64) -> Option<&[u8]> {
        self.levels.iter().find(|level| level.id == id).map(|level| &level.name[..])
    }

    /// The place of `value` among [`counts`](Self::counts).
    pub(crate) fn bin_of(&self, value: f64, is_level: bool) -> usize {
        match is_level {
            true => self.levels.iter().take_while(|level| level.id != value).count(),
            false => self.edges.partition_point(|&edge| edge < value),
        }
    }

    pub(crate) fn is_sound(&self, kind: Kind) -> bool {
        let bins = if kind == Kind::Category { self.levels.len() } else { self.edges.len() };
        let numbers = [self.median, self.range[0], self.range[1], self.usual[0], self.usual[1]];
        self.counts.len() == bins + 1
            && if kind == Kind::Category {
                self.edges.is_empty()
            } else {
                self.levels.is_empty() && bins > 0
            }
            && self.counts.iter().chain(&self.cells).all(|&count| count < 1 << 48)
            && numbers.iter().all(|number| number.is_finite())
    }
}

/// `value` as a whole number of steps, each a power of ten between a hundredth and a tenth of `size`.
pub(crate) fn to_step(value: f64, size: f64, round: fn(f64) -> f64) -> f64 {
    let power = libm::log10(size).floor() - 1.0;
    let steps = round(value / libm::exp10(power));
    // Through text, which gives the very number that its digits name.
    let rounded = format!("{steps}e{power}").parse().ok();
    rounded.filter(|near: &f64| near.is_finite() && steps.abs() < 1e15).unwrap_or(value) + 0.0
}
