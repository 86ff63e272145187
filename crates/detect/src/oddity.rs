//! The ways in which a cell can be odd.

use crate::calendar::Part;

/// What is odd about a cell.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Oddity {
    High,
    Low,
    /// Positive, but next to nothing beside the others.
    Tiny,
    Sign,
    /// Such as 9999.
    Placeholder,
    Fraction,
    Gap,
    Invalid,
    /// With its number of training rows, if all of them were counted.
    Rare(Part, Option<u32>),
    /// The same, and the id of the common level that it resembles.
    Misspelt(Option<u32>, f64),
    /// The `given` features predict another number, or allow another level.
    Mismatch {
        given: Vec<(usize, Part)>,
        expected: f64,
    },
    /// It is above (or else below) the other feature, which it almost never is.
    Order {
        other: usize,
        is_above: bool,
    },
    /// It counts most in a row that is odd as a whole, and this feature next.
    Combination(Option<usize>),
}

/// An odd cell.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OddCell {
    pub(crate) row: usize,
    pub(crate) feature: usize,
    pub(crate) oddity: Oddity,
    /// Above zero; by about one for each tenfold drop in how often clean rows have such a cell.
    pub(crate) strength: f64,
}

impl OddCell {
    /// The other features that it is odd beside.
    pub(crate) fn others(&self) -> Vec<usize> {
        match &self.oddity {
            Oddity::Mismatch { given, .. } => given.iter().map(|&(feature, _)| feature).collect(),
            Oddity::Order { other, .. } => vec![*other],
            _ => Vec::new(),
        }
    }
}
