//! Predicts one number from the rest of its row, by a sum of a few terms: multiples of other numbers,
//! and an amount for each class of a key.

use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Variable};
use super::key::Key;
use crate::survey::{quantile, sort};

const MOST_TERMS: usize = 7;
const MOST_TABLES: usize = 3;
/// A class with fewer rows predicts nothing.
const LEAST_CLASS_ROWS: usize = 3;
/// A term must leave a prediction for this share of the rows that had one.
const LEAST_COVER: f64 = 0.6;
/// A slope is preferred to a table that is hardly better, since it holds between and beyond the classes.
const TABLE_HANDICAP: f64 = 1.05;
/// A term must leave no more than this share of the squared misses.
const MOST_LEFT: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Source {
    Number(Variable),
    Key(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Term {
    pub(super) source: Source,
    /// The slope of a number, or the amount for each class, which is NaN where it is unknown.
    pub(super) weights: Vec<f64>,
}

impl Term {
    fn add(&self, sums: &mut [f64], sign: f64, inputs: &Inputs) {
        match self.source {
            Source::Number(variable) => {
                let slope = sign * self.weights.first().unwrap_or(&f64::NAN);
                sums.iter_mut()
                    .zip(inputs.values(variable))
                    .for_each(|(sum, value)| *sum += slope * value);
            }
            Source::Key(key) => {
                for (sum, &class) in sums.iter_mut().zip(&inputs.classes[key]) {
                    *sum += sign * self.weights.get(class as usize).unwrap_or(&f64::NAN);
                }
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Regression {
    pub(super) target: Variable,
    pub(super) intercept: f64,
    /// The most telling first.
    pub(super) terms: Vec<Term>,
}

impl Regression {
    /// The target less its prediction, or NaN where either is unknown.
    pub(super) fn misses(&self, inputs: &Inputs) -> Vec<f64> {
        let mut misses =
            Vec::from_iter(inputs.values(self.target).iter().map(|y| y - self.intercept));
        self.terms.iter().for_each(|term| term.add(&mut misses, -1.0, inputs));
        misses
    }

    /// Adds the best of `candidates`, one at a time, for as long as that pays. `None` if none does.
    pub(super) fn select(
        target: Variable,
        candidates: &[Source],
        keys: &[Key],
        inputs: &Inputs,
    ) -> Option<Self> {
        let mut own = Self { target, intercept: 0.0, terms: Vec::new() };
        // Each number, less what those that were chosen already tell of it.
        let mut remainders: Vec<Option<Vec<f64>>> = vec![None; candidates.len()];
        let mut first_spread = None;
        while own.terms.len() < MOST_TERMS {
            let misses = centred(&own.misses(inputs));
            let known = Vec::from_iter(misses.iter().map(|miss| f64::from(!miss.is_nan())));
            let (misses, rows) = (clipped(misses), dot(&known, &known));
            let total = dot(&misses, &misses);
            if rows < 20.0 || total <= 1e-20 * *first_spread.get_or_insert(total) {
                break;
            }
            let tables =
                own.terms.iter().filter(|term| matches!(term.source, Source::Key(_))).count();
            let left = |(source, remainder): (&Source, &Option<Vec<f64>>)| match *source {
                _ if own.terms.iter().any(|term| term.source == *source) => 1.0,
                Source::Key(_) if tables == MOST_TABLES => 1.0,
                Source::Key(key) => {
                    TABLE_HANDICAP
                        * left_by_table(&misses, &known, &keys[key], &inputs.classes[key])
                        / total
                        + 0.002
                }
                Source::Number(variable) => {
                    left_by_slope(&misses, &known, inputs.values(variable), remainder.as_deref())
                        / total
                        + 4.0 / rows
                }
            };
            let shares = candidates.iter().zip(&remainders).map(left).enumerate();
            let best =
                shares.filter(|(_, left)| *left < MOST_LEFT).min_by(|a, b| a.1.total_cmp(&b.1));
            let Some((best, _)) = best else { break };
            if let Source::Number(_) = candidates[best] {
                remove_shared_part(best, candidates, &mut remainders, inputs);
            }
            own.terms.push(Term { source: candidates[best], weights: Vec::new() });
            own.fit(keys, inputs, false);
        }
        (!own.terms.is_empty()).then_some(own)
    }

    /// Sets the weights by least squares, each kind of term in turn, without the rows that miss most.
    /// To `finish`, it goes on for longer, and takes the median of each class.
    pub(super) fn fit(&mut self, keys: &[Key], inputs: &Inputs, finish: bool) {
        for term in self.terms.iter_mut().filter(|term| term.weights.is_empty()) {
            term.weights =
                vec![0.0; if let Source::Key(key) = term.source { keys[key].classes() } else { 1 }];
        }
        let rounds = if finish { 4 } else { 2 };
        for round in 0..rounds {
            let mut misses = self.misses(inputs);
            if round > 0 {
                let limit = trimming_limit(&misses);
                misses
                    .iter_mut()
                    .filter(|miss| miss.abs() > limit)
                    .for_each(|miss| *miss = f64::NAN);
            }
            self.fit_slopes(&misses, inputs);
            let mut misses = self.misses(inputs);
            for term in &mut self.terms {
                if let Source::Key(key) = term.source {
                    let weights = class_centres(&misses, &keys[key], &inputs.classes[key], finish);
                    let change = Term { source: term.source, weights };
                    change.add(&mut misses, -1.0, inputs);
                    term.weights
                        .iter_mut()
                        .zip(change.weights)
                        .for_each(|(weight, more)| *weight += more);
                }
            }
        }
    }

    fn fit_slopes(&mut self, misses: &[f64], inputs: &Inputs) {
        let shift = mean(misses);
        let mut numbers = Vec::new();
        for term in &mut self.terms {
            if let Source::Number(variable) = term.source {
                let masked =
                    inputs.values(variable).iter().zip(misses).map(|(x, miss)| x + 0.0 * miss);
                let masked = Vec::from_iter(masked);
                numbers.push((&mut term.weights[0], mean(&masked), zeroed(centred(&masked))));
            }
        }
        let misses = zeroed(centred(misses));
        let equation = |(.., x): &(_, _, Vec<f64>)| {
            Vec::from_iter(numbers.iter().map(|(.., other)| dot(x, other)).chain([dot(x, &misses)]))
        };
        let changes = solve(numbers.iter().map(equation).collect());
        self.intercept += shift;
        for ((slope, centre, _), change) in numbers.into_iter().zip(changes) {
            *slope += change;
            self.intercept -= change * centre;
        }
    }
}

/// The sum of squares that is left of `misses` after the best multiple of a number.
fn left_by_slope(misses: &[f64], known: &[f64], values: &[f64], remainder: Option<&[f64]>) -> f64 {
    let offset = values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
    let x = |at: usize| remainder.map_or(values[at] - offset, |own| own[at]);
    let [rows, sum, squares, products, all] = sums(misses.len(), |at| {
        let (weight, x) =
            if values[at].is_nan() { (0.0, 0.0) } else { (known[at], x(at) * known[at]) };
        [weight, x, x * x, x * misses[at], known[at]]
    });
    let spread = squares - sum * sum / rows;
    let explained =
        if rows >= LEAST_COVER * all && spread > 0.0 { products * products / spread } else { 0.0 };
    dot(misses, misses) - explained
}

/// The same after a mean for each class, as it would be on new rows.
fn left_by_table(misses: &[f64], known: &[f64], key: &Key, classes: &[u16]) -> f64 {
    let mut totals = vec![[0.0; 2]; key.classes() + 1];
    for ((miss, known), &class) in misses.iter().zip(known).zip(classes) {
        let total = &mut totals[(class as usize).min(key.classes())];
        *total = [total[0] + miss, total[1] + known];
    }
    let all: f64 = totals.iter().map(|total| total[1]).sum();
    let filled = totals[..key.classes()].iter().filter(|total| total[1] > 0.0);
    let [explained, classes, covered] =
        filled.fold([0.0; 3], |[explained, classes, covered], &[sum, rows]| {
            [
                explained + sum * sum / rows,
                classes + 1.0,
                covered + if rows >= 2.0 { rows } else { 0.0 },
            ]
        });
    let left = (dot(misses, misses) - explained).max(0.0) * (all + classes) / (all - classes);
    if covered >= LEAST_COVER * all { left } else { f64::MAX }
}

fn remove_shared_part(
    chosen: usize,
    candidates: &[Source],
    remainders: &mut [Option<Vec<f64>>],
    inputs: &Inputs,
) {
    for (source, remainder) in candidates.iter().zip(&mut *remainders) {
        if let Source::Number(variable) = *source {
            remainder.get_or_insert_with(|| zeroed(centred(inputs.values(variable))));
        }
    }
    let basis = remainders[chosen].clone().unwrap_or_default();
    let size = dot(&basis, &basis);
    for remainder in remainders.iter_mut().flatten() {
        let (before, shared) = (dot(remainder, remainder), dot(remainder, &basis));
        // What rounding leaves of a copy of the chosen number must not pass for news.
        let kept = f64::from(shared * shared < (1.0 - 1e-10) * before * size);
        remainder
            .iter_mut()
            .zip(&basis)
            .for_each(|(own, other)| *own = kept * (*own - shared / size * other));
    }
}

/// The mean or the median of each class, or NaN for one that is too small.
fn class_centres(misses: &[f64], key: &Key, classes: &[u16], by_median: bool) -> Vec<f64> {
    let known = misses
        .iter()
        .zip(classes)
        .filter(|&(miss, &class)| !miss.is_nan() && (class as usize) < key.classes());
    if by_median {
        let mut members = vec![Vec::new(); key.classes()];
        known.for_each(|(&miss, &class)| members[class as usize].push(miss));
        let centre = |mut own: Vec<f64>| {
            if own.len() < LEAST_CLASS_ROWS { f64::NAN } else { isogrove_data::median(&mut own) }
        };
        return members.into_iter().map(centre).collect();
    }
    let mut totals = vec![(0.0, 0); key.classes()];
    for (miss, &class) in known {
        let total = &mut totals[class as usize];
        *total = (total.0 + miss, total.1 + 1);
    }
    totals
        .into_iter()
        .map(|(sum, rows)| if rows < 2 { f64::NAN } else { sum / f64::from(rows) })
        .collect()
}

/// What all but two in a hundred misses are within, judged by a few hundred of them.
fn trimming_limit(misses: &[f64]) -> f64 {
    let some = misses.iter().step_by((misses.len() / 400) | 1).filter(|miss| !miss.is_nan());
    quantile(&sort(some.map(|miss| miss.abs())), 0.98)
}

/// With zero for NaN, and no value so large that it alone would choose a term.
fn clipped(misses: Vec<f64>) -> Vec<f64> {
    let limit = 1.5 * trimming_limit(&misses);
    zeroed(centred(&Vec::from_iter(
        misses.into_iter().map(|miss| if miss.abs() > limit { limit.copysign(miss) } else { miss }),
    )))
}

/// Gaussian elimination on normal equations. An unknown that the others determine is zero.
fn solve(mut equations: Vec<Vec<f64>>) -> Vec<f64> {
    let count = equations.len();
    let sizes = Vec::from_iter((0..count).map(|at| equations[at][at]));
    for at in 0..count {
        let (pivot, is_new) = (equations[at][at], equations[at][at] > 1e-12 * sizes[at]);
        let row = Vec::from_iter(
            equations[at].iter().map(|value| if is_new { value / pivot } else { 0.0 }),
        );
        for equation in &mut equations {
            let factor = equation[at];
            equation.iter_mut().zip(&row).for_each(|(value, own)| *value -= factor * own);
        }
        equations[at] = row;
    }
    equations.into_iter().map(|equation| equation[count]).collect()
}

/// `N` sums over `0..count`, in eight lanes each, so that they vectorise and are the same on any CPU.
#[inline(always)]
fn sums<const N: usize>(count: usize, terms: impl Fn(usize) -> [f64; N]) -> [f64; N] {
    let mut lanes = [[0.0; 8]; N];
    let mut add = |first: usize, width: usize| {
        for lane in 0..width {
            lanes.iter_mut().zip(terms(first + lane)).for_each(|(sum, term)| sum[lane] += term);
        }
    };
    (0..count / 8).for_each(|group| add(8 * group, 8));
    add(count / 8 * 8, count % 8);
    lanes.map(|sum| sum.iter().sum())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let b = &b[..a.len()];
    sums(a.len(), |at| [a[at] * b[at]])[0]
}

/// Of the values that are numbers.
fn mean(values: &[f64]) -> f64 {
    let [sum, count] =
        sums(values.len(), |at| if values[at].is_nan() { [0.0; 2] } else { [values[at], 1.0] });
    sum / count.max(1.0)
}

fn centred(values: &[f64]) -> Vec<f64> {
    let mean = mean(values);
    values.iter().map(|value| value - mean).collect()
}

fn zeroed(values: Vec<f64>) -> Vec<f64> {
    values.into_iter().map(|value| if value.is_nan() { 0.0 } else { value }).collect()
}
