//! Gives columns their kinds, looking at more of the table only for those that are still in doubt.

use chrono::{DateTime, Datelike};
use isogrove_data::{Column, DateOrder, Kind};

use super::date::Date;
use super::exclusion::objection;
use super::gaps::{Gaps, is_gap};
use super::layout::Reason;
use super::name::Name;
use super::profile::Profile;
use super::{Halt, Notice};
use crate::text::lossy;
use crate::{ReadFault, TextColumn};

/// The rows that judge a column, unless so many columns are judged that they exceed `CELLS`.
const ROWS: usize = 1024;
const CELLS: usize = 1 << 18;
/// A column with fewer values among those rows is looked for in more.
const FEWEST_VALUES: usize = 32;

/// How much of a table to look at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Rows(usize),
    /// As much as takes a few milliseconds.
    Wide,
    /// All that can be reached.
    Whole,
}

/// What a column's type, or a glance at its cells, tells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Glance {
    Is(Kind),
    TimesOfDay,
    Lists,
    /// Numbers by their type, which may yet be counters, IDs or dates.
    SomeNumbers,
    Unsure,
}

/// A table whose cells can be looked at before it is read.
pub(super) trait Survey {
    fn glance(&self, position: usize) -> Glance;
    /// Shows `visit` the cells of rows from all over, each with its index in `positions`, which
    /// ascend. Returns the share of the rows that were seen.
    fn visit(
        &mut self,
        positions: &[usize],
        extent: Extent,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<f64, Halt>;
}

/// What was found out about a column, beside its kind.
#[derive(Default)]
pub(super) struct Finding {
    pub objection: Option<Reason>,
    /// Some of its cells, if a glance was not enough.
    pub cells: TextColumn,
}

/// Sets the kind and notation of each of `columns`.
pub(super) fn classify(
    columns: &mut [Column],
    survey: &mut dyn Survey,
    gaps: &Gaps,
) -> Result<Vec<Finding>, Halt> {
    let mut findings = Vec::from_iter(columns.iter().map(|_| Finding::default()));
    let mut unsure = Vec::new();
    for (index, column) in columns.iter_mut().enumerate() {
        let is_telling = || Name::new(column.name.as_deref()).is_telling();
        match survey.glance(column.position) {
            Glance::Lists => {
                column.kind = Kind::Category;
                findings[index].objection = Some(Reason::Lists);
            }
            Glance::TimesOfDay => column.notation.is_time_of_day = true,
            Glance::Is(kind) if kind == Kind::Date || !is_telling() => column.kind = kind,
            _ => unsure.push(index),
        }
    }
    unsure.sort_by_key(|&index| columns[index].position);

    for extent in [Extent::Rows((CELLS / unsure.len().max(1)).clamp(8, ROWS)), Extent::Wide] {
        if unsure.is_empty() {
            break;
        }
        let positions = Vec::from_iter(unsure.iter().map(|&index| columns[index].position));
        let mut drawn = vec![(TextColumn::default(), 0); unsure.len()];
        let share = survey.visit(&positions, extent, &mut |place, cell| {
            let (cells, values) = &mut drawn[place];
            if !cell.is_empty() && *values < 2 * ROWS && !gaps.spell(cell, None) {
                let is_value = !is_gap(cell);
                *values += usize::from(is_value);
                if is_value || cells.len() < ROWS {
                    cells.push(cell);
                }
            }
        })?;
        let mut drawn = drawn.into_iter();
        unsure.retain(|&index| {
            let (cells, values) = drawn.next().unwrap_or_default();
            if values < FEWEST_VALUES && share < 1.0 && extent != Extent::Wide {
                return true;
            }
            let column = &mut columns[index];
            let (name, profile) = (Name::new(column.name.as_deref()), Profile::new(&cells, share));
            column.kind = match survey.glance(column.position) {
                Glance::Is(kind) if values == 0 => kind,
                Glance::SomeNumbers if values == 0 => Kind::Number,
                _ => profile.kind(&name, &mut column.notation),
            };
            findings[index].objection = objection(column, &name, &profile);
            findings[index].cells = cells;
            false
        });
    }
    Ok(findings)
}

/// What the cells of a column of dates show of their order.
#[derive(Clone, Default)]
struct Votes {
    day_first: usize,
    month_first: usize,
    ambiguous: Option<String>,
    /// The first days that differ from the one before, each with the day and the month first.
    days: Vec<[i64; 2]>,
}

impl Votes {
    fn add(&mut self, cell: &[u8]) {
        let Some(date) = Date::parse(cell) else { return };
        if let (Some(day_first), Some(month_first)) = (date.day_first, date.month_first) {
            let days = [day_first, month_first].map(|seconds| (seconds / 86_400.0).floor() as i64);
            if self.days.len() < ROWS && self.days.last() != Some(&days) {
                self.days.push(days);
            }
        }
        match date.order() {
            Some(DateOrder::DayFirst) => self.day_first += 1,
            Some(DateOrder::MonthFirst) => self.month_first += 1,
            None if date.is_ambiguous() => _ = self.ambiguous.get_or_insert_with(|| lossy(cell)),
            None => {}
        }
    }

    /// The order under which alone the rows are sorted, or are days of one month.
    fn likely_order(&self) -> Option<DateOrder> {
        let under = |order: usize| self.days.iter().map(move |days| days[order]);
        let distinct = under(0).collect::<std::collections::BTreeSet<_>>().len();
        let is_sorted = |order| under(order).is_sorted() || under(order).rev().is_sorted();
        // The other reading is then one day of several months, which is usual only for the first.
        let is_run = |order| {
            let span = under(order).max().zip(under(order).min()).map(|(last, first)| last - first);
            let is_first = |day: i64| {
                DateTime::from_timestamp(day * 86_400, 0).is_some_and(|it| it.day() == 1)
            };
            span < Some(12) && !under(1 - order).all(is_first)
        };
        let only = |holds: [bool; 2]| match holds {
            [true, false] => Some(DateOrder::DayFirst),
            [false, true] => Some(DateOrder::MonthFirst),
            _ => None,
        };
        let by_sorting = only([0, 1].map(is_sorted)).filter(|_| distinct >= 5);
        by_sorting.or(only([0, 1].map(is_run)).filter(|_| distinct >= 4))
    }

    /// It takes several cells, and no dissent, to overrule what a model remembers.
    fn order(&self, saved: Option<DateOrder>) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (3.., 0) => Some(DateOrder::DayFirst),
            (0, 3..) => Some(DateOrder::MonthFirst),
            _ if saved.is_some() => saved,
            (days, months) if days > months => Some(DateOrder::DayFirst),
            (days, months) => (months > days).then_some(DateOrder::MonthFirst),
        }
    }
}

/// Decides for each column of dates whether the day or the month comes first.
pub(super) fn order_dates(
    features: &mut [Column],
    survey: &mut dyn Survey,
    given: Option<DateOrder>,
) -> Result<Option<Notice>, Halt> {
    let mut dates = Vec::from_iter(features.iter_mut().filter(|column| column.kind == Kind::Date));
    if given.is_some() {
        dates.iter_mut().for_each(|column| column.notation.date_order = given);
        return Ok(None);
    }
    dates.retain(|column| survey.glance(column.position) != Glance::Is(Kind::Date));
    dates.sort_by_key(|column| column.position);
    let positions = Vec::from_iter(dates.iter().map(|column| column.position));
    let mut open = Vec::new();
    for extent in [Extent::Rows(ROWS), Extent::Wide, Extent::Whole]
        .into_iter()
        .filter(|_| !positions.is_empty())
    {
        let mut votes = vec![Votes::default(); dates.len()];
        let share = survey.visit(&positions, extent, &mut |place, cell| votes[place].add(cell))?;
        for (column, votes) in dates.iter_mut().zip(&votes) {
            column.notation.date_order = votes.order(column.notation.date_order);
        }
        let mut orders = dates.iter().filter_map(|column| column.notation.date_order);
        let shared = orders.next().filter(|&first| orders.all(|order| order == first));
        dates
            .iter_mut()
            .for_each(|column| column.notation.date_order = column.notation.date_order.or(shared));
        open = Vec::from_iter(votes.into_iter().enumerate().filter(|(index, votes)| {
            dates[*index].notation.date_order.is_none() && votes.ambiguous.is_some()
        }));
        if open.is_empty() || share == 1.0 {
            break;
        }
    }
    let Some((first, votes)) = open.first() else { return Ok(None) };
    let mut likely = open.iter().filter_map(|(index, votes)| Some((*index, votes.likely_order()?)));
    let Some((index, order)) = likely.next().filter(|first| likely.all(|it| it.1 == first.1))
    else {
        let (column, text) = (dates[*first].clone().into(), votes.ambiguous.clone());
        return Err(ReadFault::AmbiguousDate { column, text: text.unwrap_or_default() }.into());
    };
    dates.iter_mut().for_each(|column| _ = column.notation.date_order.get_or_insert(order));
    Ok(Some(Notice::LikelyDateOrder(dates[index].clone(), order)))
}
