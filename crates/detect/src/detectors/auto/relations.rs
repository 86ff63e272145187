//! Learns which features tell something of each other, and checks rows by that.

use isogrove_data::{Kind, Schema, Strata, gather, median};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Variable};
use super::key::Key;
use super::level_relation::LevelRelation;
use super::number_relation::NumberRelation;
use super::order::Order;
use super::regression::{Regression, Source, Term};
use crate::Error;
use crate::calendar::Part;
use crate::oddity::{OddCell, Oddity};
use crate::survey::{ColumnSurvey, SORTED_VALUES};

/// The work grows with the square of the features, so a wider table gets no relations.
const MOST_FEATURES: usize = 128;
/// Terms are chosen on as many rows as leave about this many values to go through for each term.
const SELECTION_VALUES: usize = 3_000_000;
/// A number with fewer values is checked as levels are.
const LEAST_TARGET_VALUES: usize = 8;
const MOST_TARGET_LEVELS: usize = 512;
/// Of the relations of levels, and of the orders, that one feature could have.
const MOST_KEPT: usize = 2;
/// What is left of an extreme value's strength if the rest of its row predicts it.
const ACCOUNTED_WEIGHT: f64 = 0.3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Relations {
    numbers: Vec<NumberRelation>,
    levels: Vec<LevelRelation>,
    orders: Vec<Order>,
}

/// The training rows, of which `few` choose the terms and `all` set their weights.
struct Training<'a> {
    schema: &'a Schema,
    surveys: &'a [ColumnSurvey],
    keys: &'a [Key],
    variables: &'a [Variable],
    few: &'a Inputs,
    all: &'a Inputs,
}

impl Relations {
    /// `cells` hold nothing that is odd by itself.
    pub(super) fn fit(
        cells: ArrayView2<f64>,
        schema: &Schema,
        surveys: &[ColumnSurvey],
        keys: &[Key],
        pool: &Pool,
    ) -> Result<Self, Error> {
        let width = cells.ncols();
        if !(2..=MOST_FEATURES).contains(&width) {
            return Ok(Self::default());
        }
        let mut variables = Vec::new();
        for (feature, survey) in
            surveys.iter().enumerate().filter(|(_, survey)| survey.sorted.len() > 1)
        {
            let is_positive = survey.kind == Kind::Number && survey.quantile(0.02) > 0.0;
            let has_ratios = is_positive && survey.quantile(0.98) > 1.5 * survey.quantile(0.02);
            variables.push(Variable::plain(feature));
            variables.extend(
                (has_ratios && survey.distinct.len() > 2)
                    .then_some(Variable { feature, is_log: true }),
            );
        }
        let inputs = |cells: ArrayView2<f64>| {
            let classes = pool.map("classify", keys, |key| key.classify(cells))?;
            Ok::<_, Error>(Inputs::new(cells, variables.iter().copied(), classes))
        };
        let strata = Strata::new(
            cells.nrows(),
            (SELECTION_VALUES / (width * width)).clamp(2048, SORTED_VALUES),
            1,
        );
        let few = Vec::from_iter((0..strata.count()).map(|stratum| strata.member(stratum)));
        let few =
            (few.len() < cells.nrows()).then(|| inputs(gather(cells, &few).view())).transpose()?;
        let all = &inputs(cells)?;
        let training = Training {
            schema,
            surveys,
            keys,
            variables: &variables,
            few: few.as_ref().unwrap_or(all),
            all,
        };

        let found = pool.map("relate", 0..width, |feature| {
            (training.numbers(feature), training.levels(feature), training.orders(feature))
        })?;
        let mut own = Self::default();
        for (numbers, levels, orders) in found {
            own.numbers.extend(numbers);
            own.levels.extend(levels);
            own.orders.extend(orders);
        }
        Ok(own)
    }

    pub(super) fn count(&self) -> usize {
        self.numbers.len() + self.levels.len() + self.orders.len()
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = Variable> {
        let of_numbers = self.numbers.iter().flat_map(|relation| {
            let terms = relation.regression.terms.iter().filter_map(|term| match term.source {
                Source::Number(variable) => Some(variable),
                Source::Key(_) => None,
            });
            let dates = relation.latest.iter().map(|&(date, _)| Variable::plain(date));
            terms.chain(dates).chain([relation.regression.target])
        });
        of_numbers
            .chain(self.orders.iter().flat_map(|own| [own.lower, own.upper].map(Variable::plain)))
    }

    /// The place of each key that it uses, as often as it does.
    pub(super) fn keys_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        let terms = self.numbers.iter_mut().flat_map(|relation| &mut relation.regression.terms);
        let of_numbers = terms.filter_map(|term| match &mut term.source {
            Source::Key(key) => Some(key),
            Source::Number(_) => None,
        });
        of_numbers.chain(self.levels.iter_mut().flat_map(|own| [&mut own.target, &mut own.context]))
    }

    pub(super) fn names_only(&self, features: usize) -> bool {
        let mut given = self.numbers.iter().flat_map(|relation| &relation.given);
        self.variables().all(|own| own.feature < features) && given.all(|own| own.0 < features)
    }

    /// Adds to the cells that are odd by themselves, and weakens those that the rest of their row
    /// accounts for.
    pub(super) fn find(&self, keys: &[Key], inputs: &Inputs, found: &mut Vec<OddCell>) {
        let mut vouched = Vec::new();
        for relation in &self.numbers {
            relation.find(inputs, found, |cell| {
                if matches!(cell.oddity, Oddity::High | Oddity::Low | Oddity::Tiny)
                    && !vouched.contains(&(cell.row, cell.feature))
                {
                    vouched.push((cell.row, cell.feature));
                    cell.strength *= ACCOUNTED_WEIGHT;
                }
            });
        }
        self.levels
            .iter()
            .for_each(|own| own.find(&keys[own.target], &keys[own.context], inputs, found));
        self.orders.iter().for_each(|own| own.find(inputs, found));
    }
}

impl Training<'_> {
    fn is_date(&self, feature: usize) -> bool {
        self.schema.features[feature].kind == Kind::Date
    }

    /// The best prediction of a feature; and if that follows a trend, the best that does not.
    fn numbers(&self, feature: usize) -> Vec<NumberRelation> {
        if self.surveys[feature].distinct.len() < LEAST_TARGET_VALUES {
            return Vec::new();
        } else if self.is_date(feature) {
            return Vec::from_iter(self.duration(feature));
        }
        let Some(mut best) = self.regression(feature, true) else {
            return Vec::new();
        };
        let dates =
            best.given.iter().filter(|&&(other, part)| self.is_date(other) && part == Part::Whole);
        best.latest = dates.map(|&(date, _)| (date, self.surveys[date].highest)).collect();
        let lasting = (!best.latest.is_empty()).then(|| self.regression(feature, false));
        [best].into_iter().chain(lasting.flatten()).collect()
    }

    fn regression(&self, feature: usize, with_trends: bool) -> Option<NumberRelation> {
        let is_allowed = |other, part| {
            other != feature && (with_trends || !self.is_date(other) || part != Part::Whole)
        };
        let numbers = self.variables.iter().filter(|own| is_allowed(own.feature, Part::Whole));
        let keys = (0..self.keys.len())
            .filter(|&key| is_allowed(self.keys[key].feature, self.keys[key].part));
        let candidates =
            Vec::from_iter(numbers.map(|&own| Source::Number(own)).chain(keys.map(Source::Key)));
        let fitted =
            self.variables.iter().filter(|own| own.feature == feature).filter_map(|&target| {
                let mut regression = Regression::select(target, &candidates, self.keys, self.few)?;
                // Classes that were too small among the few rows may not be among all.
                let tables = regression
                    .terms
                    .iter_mut()
                    .filter(|term| matches!(term.source, Source::Key(_)));
                tables
                    .flat_map(|term| &mut term.weights)
                    .filter(|own| own.is_nan())
                    .for_each(|own| *own = 0.0);
                regression.fit(self.keys, self.all, true);
                NumberRelation::fit(regression, self.surveys[feature].grain(), self.keys, self.all)
            });
        fitted.min_by(|a, b| a.looseness.total_cmp(&b.looseness))
    }

    /// A date is predicted only as another date and a while, which stays true as time goes on.
    fn duration(&self, feature: usize) -> Option<NumberRelation> {
        let others =
            self.variables.iter().filter(|own| own.feature != feature && self.is_date(own.feature));
        let fitted = others.filter_map(|&other| {
            let terms = vec![Term { source: Source::Number(other), weights: vec![1.0] }];
            let mut regression =
                Regression { target: Variable::plain(feature), intercept: 0.0, terms };
            let whiles = regression.misses(self.all).into_iter().filter(|miss| miss.is_finite());
            regression.intercept = median(&mut Vec::from_iter(whiles));
            NumberRelation::fit(regression, self.surveys[feature].grain(), self.keys, self.all)
        });
        fitted.min_by(|a, b| a.looseness.total_cmp(&b.looseness))
    }

    fn levels(&self, feature: usize) -> Vec<LevelRelation> {
        let most = match self.surveys[feature].kind {
            Kind::Date => 0,
            Kind::Number => LEAST_TARGET_VALUES - 1,
            _ => MOST_TARGET_LEVELS,
        };
        let is_target = |key: &Key| {
            key.feature == feature && !key.is_binned && (2..=most).contains(&key.values.len())
        };
        let Some(target) = self.keys.iter().position(is_target) else {
            return Vec::new();
        };
        let contexts = (0..self.keys.len()).filter(|&key| self.keys[key].feature != feature);
        let found =
            contexts.filter_map(|context| LevelRelation::fit(target, context, self.keys, self.all));
        strongest(found, |own| own.power)
    }

    fn orders(&self, feature: usize) -> Vec<Order> {
        let is_ordered =
            |own: usize| self.surveys[own].sorted.len() > 1 && self.surveys[own].distinct.len() > 2;
        let is_like = |&other: &usize| {
            other != feature && is_ordered(other) && self.is_date(other) == self.is_date(feature)
        };
        let others = (0..self.surveys.len()).filter(|other| is_ordered(feature) && is_like(other));
        strongest(others.filter_map(|other| Order::fit(feature, other, self.all)), |own| own.power)
    }
}

fn strongest<T>(found: impl Iterator<Item = T>, power: impl Fn(&T) -> f64) -> Vec<T> {
    let mut found = Vec::from_iter(found);
    found.sort_by(|a, b| power(b).total_cmp(&power(a)));
    found.truncate(MOST_KEPT);
    found
}
