//! Collects from a dataset, in two passes, the rows that each group is fitted on and keeps.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use isogrove_data::{
    Block, Dataset, InvalidWeights, Kind, Members, Strata, Values, Weights, draw_members,
};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayViewMut2, Axis, concatenate};

use crate::grouping::by_name;
use crate::rows::ensure_room;
use crate::vocabulary::Vocabulary;
use crate::{Error, Group, Missing, Model, Policy, Rows};

/// Bounds a kept sample to 32 MB, where that leaves [`LEAST_KEPT_ROWS`].
const MOST_KEPT_VALUES: usize = 1 << 22;
const LEAST_KEPT_ROWS: usize = 1024;
const TASK_VALUES: usize = 1 << 16;

/// What was collected for one group. Its rows may have gaps.
pub(super) struct TrainingSet<'a> {
    pub(super) group: Group,
    pub(super) rows: Rows<'a>,
    pub(super) has_gaps: bool,
}

/// The usable rows of a block, for each group that has any.
struct Split<'a> {
    incomplete: Cow<'a, [usize]>,
    /// `None` is every row.
    members: Vec<(&'a [u8], Option<Vec<usize>>)>,
}

impl<'a> Split<'a> {
    /// `weights` start at the block's first row. A row of no weight is not usable.
    fn of(
        block: &Block<'a>,
        weights: Option<&[f64]>,
        model: &Model,
        pool: &Pool,
    ) -> Result<Self, Error> {
        model.check_block(block)?;
        let counts = |row: &usize| weights.is_none_or(|all| all.get(*row) != Some(&0.0));
        let mut incomplete = block.incomplete(pool)?;
        if weights.is_some() {
            incomplete.to_mut().retain(counts);
        }
        let skipped = if model.missing() == Missing::Skip { &incomplete[..] } else { &[] };
        let is_usable = |row: &usize| counts(row) && skipped.binary_search(row).is_err();
        let mut members = match block.categories() {
            Some(names) => {
                Vec::from_iter(by_name(names, None, pool)?.into_iter().map(|(name, mut rows)| {
                    rows.retain(|row| !name.is_empty() && is_usable(row));
                    (name, Some(rows))
                }))
            }
            None if skipped.is_empty() && weights.is_none() => vec![(&[][..], None)],
            None => vec![(&[][..], Some((0..block.dim().0).filter(is_usable).collect()))],
        };
        members.retain(|(_, rows)| rows.as_ref().map_or(block.dim().0, Vec::len) > 0);
        Ok(Self { incomplete, members })
    }
}

/// What the first pass finds of one group.
#[derive(Default)]
struct Count {
    usable: usize,
    /// Of each usable row, if the rows have weights.
    weights: Vec<f64>,
}

/// The usable rows of a group, each as often as it counts.
#[derive(Clone)]
struct Repeated {
    usable: usize,
    weights: Option<Arc<Weights>>,
}

impl Repeated {
    fn of(Count { usable, weights }: Count) -> Result<Self, Error> {
        let weights = (!weights.is_empty()).then(|| Weights::new(&weights, usable, &[]));
        Ok(Self { usable, weights: weights.transpose()?.map(Arc::new) })
    }

    fn members(&self) -> Members<'_> {
        self.weights.as_deref().map_or_else(|| Members::all(self.usable), Members::weighted)
    }

    /// Which of the usable rows the `member` is.
    fn row(&self, member: usize) -> usize {
        self.weights.as_deref().map_or(member, |own| Members::weighted(own).row(member))
    }
}

/// Copies chosen members of a group as its rows go by.
struct Collector {
    /// The member for each of `rows`, ascending and counted over the whole pass.
    wanted: Box<Wanted>,
    rows: Array2<f64>,
}

impl Collector {
    /// The first of the places for the members from `start` up to `end`, and all of them.
    fn places(&mut self, start: usize, end: usize) -> (usize, ArrayViewMut2<'_, f64>, &Wanted) {
        let [first, last] = [start, end].map(|member| {
            let (mut low, mut high) = (0, self.rows.nrows());
            while low < high {
                let middle = low.midpoint(high);
                (low, high) =
                    if (self.wanted)(middle) < member { (middle + 1, high) } else { (low, middle) };
            }
            low
        });
        (first, self.rows.slice_axis_mut(Axis(0), (first..last).into()), &*self.wanted)
    }
}

type Wanted = dyn Fn(usize) -> usize + Sync;

/// In order of name. For an update, the groups that `model` has are added to, and each is to be
/// fitted on its new sample. `names` gains the levels of the rows that are collected.
pub(super) fn collect<'a>(
    model: &Model,
    data: &'a dyn Dataset,
    names: &mut Vocabulary,
    pool: &Pool,
) -> Result<Vec<TrainingSet<'a>>, Error> {
    let (policy, features) = (&model.policy, model.schema.features.len());
    let is_update = !model.groups.is_empty();
    let weights = data.weights();
    weights.map(|all| Weights::new(all, all.len(), &[])).transpose()?;
    let whole =
        data.whole().map(|block| Ok::<_, Error>((Split::of(&block, weights, model, pool)?, block)));
    let whole = whole.transpose()?;
    let pass = |visit: &mut dyn FnMut(&Split, &Block) -> Result<(), Error>| match &whole {
        Some((split, block)) => visit(split, block),
        None => {
            let mut later = weights;
            Ok(data.for_each_block(pool, &mut |block| {
                let split = Split::of(block, later, model, pool)?;
                later = later.map(|all| all.get(block.dim().0..).unwrap_or_default());
                Ok(visit(&split, block)?)
            })?)
        }
    };

    let (mut counts, mut has_gaps, mut rows) = (BTreeMap::<Vec<u8>, Count>::new(), false, 0);
    pass(&mut |split, block| {
        has_gaps |= model.missing() != Missing::Skip && !split.incomplete.is_empty();
        let first = rows;
        rows += block.dim().0;
        for (name, rows) in &split.members {
            let count = counts.entry(name.to_vec()).or_default();
            count.usable += rows.as_ref().map_or(block.dim().0, Vec::len);
            if let Some(weights) = weights {
                count
                    .weights
                    .extend(rows.iter().flatten().filter_map(|&row| weights.get(first + row)));
            }
        }
        Ok(())
    })?;
    if let Some(weights) = weights.map(<[f64]>::len).filter(|&weights| weights != rows) {
        return Err(InvalidWeights::Count { rows, weights }.into());
    } else if counts.is_empty() || features == 0 {
        return Err(Error::NoRows);
    }

    let counts = counts.into_iter().map(|(name, count)| Ok((name, Repeated::of(count)?)));
    let counts = counts.collect::<Result<Vec<_>, Error>>()?;

    let has_levels = model.schema.features.iter().any(|column| column.kind == Kind::Category);
    let is_in_place = whole.is_some() && !model.has_categories() && !is_update && !has_levels;
    let limit = if is_in_place || is_update { 0 } else { policy.sample_limit };
    let capacity = policy.rows_to_keep.min(MOST_KEPT_VALUES / features).max(LEAST_KEPT_ROWS);
    let capacity = if model.settings.keep_sample { capacity } else { 0 };
    let sparse = whole
        .as_ref()
        .filter(|(_, block)| is_in_place && matches!(block.values(), Values::Sparse(_)));
    let copied = counts
        .iter()
        .map(|(_, own)| own.members().len())
        .map(|count| count.min(limit) + count.min(capacity));
    ensure_room(copied.sum(), if sparse.is_some() { 1 } else { features }, "to train on")?;

    let mut groups = BTreeMap::new();
    for (name, repeated) in counts {
        let (added, usable) = (repeated.members().len(), repeated.usable);
        let (earlier, seen) = match model.find_any_group(&name) {
            Some(group) => (group.kept()?, group.rows_seen),
            None => (Array2::zeros((0, features)).into(), 0),
        };
        let (old, mut new) = redraw(earlier.dim().0, seen, added, capacity, policy)?;
        new.iter_mut().for_each(|member| *member = repeated.row(*member));
        let sample = Some(match sparse {
            // Its rows are taken at once, and leave nothing to collect.
            Some((split, block)) => {
                let row = |member| split.members[0].1.as_ref().map_or(member, |rows| rows[member]);
                block.values().select(&Vec::from_iter(new.drain(..).map(row)))?
            }
            None => earlier.gather(&old)?.into(),
        });
        let strata = Strata::new(added, limit, policy.seed);
        let zeros = |rows| Array2::zeros((rows, features));
        let collectors = [
            Collector { rows: zeros(new.len()), wanted: Box::new(move |place| new[place]) },
            Collector {
                rows: zeros(strata.count().min(limit)),
                wanted: Box::new(move |stratum| repeated.row(strata.member(stratum))),
            },
        ];
        let group = Group { name: name.clone(), rows_seen: seen + added as u64, sample };
        groups.insert(name, (group, usable, 0, collectors));
    }

    pass(&mut |split, block| {
        let (task_rows, mut tasks) = (TASK_VALUES.div_ceil(features), Vec::new());
        let mut groups = groups.iter_mut();
        for (name, members) in &split.members {
            let group = groups.find(|(known, _)| known == name).ok_or(Error::SourceChanged)?;
            let (_, _, passed, collectors) = group.1;
            let start = *passed;
            *passed += members.as_ref().map_or(block.dim().0, Vec::len);
            for collector in collectors {
                let (first, places, wanted) = collector.places(start, *passed);
                let row = move |place| {
                    let member = wanted(place) - start;
                    members.as_ref().map_or(member, |rows| rows[member])
                };
                let parts = places.into_axis_chunks_iter_mut(Axis(0), task_rows);
                tasks.extend((first..).step_by(task_rows).zip(parts).map(|part| (part, row)));
            }
        }
        if !tasks.is_empty() {
            let copied = pool.map("copy", tasks, |((first, places), row)| {
                let rows = Vec::from_iter((first..first + places.nrows()).map(row));
                block.copy_rows(&rows, places);
                if has_levels { rows } else { Vec::new() }
            })?;
            names.add_rows(block, &model.schema, &copied.concat());
        }
        Ok(())
    })?;

    let mut whole = whole.filter(|_| is_in_place);
    let sets = groups.into_values().map(|(mut group, usable, passed, [kept, training])| {
        if passed != usable {
            return Err(Error::SourceChanged);
        }
        group.sample = group.sample.filter(|_| capacity > 0).map(|old| match old {
            Values::Double(old) if old.is_empty() => kept.rows.into(),
            Values::Double(old) => concatenate![Axis(0), old, kept.rows].into(),
            sparse => sparse,
        });
        let limit = (policy.sample_limit, policy.seed);
        let rows = match (whole.take(), &group.sample) {
            (Some((split, block)), _) => {
                let left_out = if has_gaps { Cow::default() } else { split.incomplete };
                let weights = weights.map(|all| Weights::new(all, rows, &left_out).map(Arc::new));
                let (values, weights) = (block.into_values(), weights.transpose()?);
                Rows { values, left_out, weights, limit, source: None }
            }
            (None, Some(sample)) if is_update => {
                Rows { limit, ..Rows::all(sample.dense()?.into_owned()) }
            }
            (None, _) => Rows::all(training.rows),
        };
        Ok(TrainingSet { group, rows, has_gaps })
    });
    sets.collect()
}

/// A sample holds `kept` of `seen` rows, and `added` more arrive. Returns which of the kept rows and
/// which of the added ones make a uniform sample of them all.
fn redraw(
    kept: usize,
    seen: u64,
    added: usize,
    capacity: usize,
    policy: &Policy,
) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let total = usize::try_from(seen).ok().and_then(|seen| seen.checked_add(added));
    let total = total.ok_or_else(|| Error::Damaged("it has seen impossibly many rows".into()))?;
    let purpose = (total as u64).wrapping_mul(2);

    // Draw as though every row were still at hand. The earlier rows that this asks for are a uniform
    // sample of them, and so is any uniform choice of as many from those that were kept.
    let drawn = draw_members(capacity, total, policy.seed, purpose);
    let (earlier, later) = drawn.split_at(drawn.partition_point(|&member| member < total - added));
    let later = later.iter().map(|member| member - (total - added));
    Ok((draw_members(earlier.len(), kept, policy.seed, purpose + 1), later.collect()))
}
