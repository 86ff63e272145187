//! Training rows that need not fit in memory.

use ndarray::Array2;

use crate::rows::push_row;
use crate::{Categories, Error, Rows};

/// Takes one batch of a [`Source`]: its rows, and their categories if there are any.
pub type Visit<'a> = dyn FnMut(&Rows, Option<&Categories>) -> Result<(), Error> + 'a;

/// Rows that can be gone through more than once, a batch at a time. A model depends on the rows and
/// their order, and not on where the batches end.
pub trait Source {
    /// What reading can fail with.
    type Error: From<Error>;

    /// Hands every batch to `visit`, in order.
    fn pass(&mut self, visit: &mut Visit) -> Result<(), Self::Error>;
}

/// Rows in memory are a single batch.
impl Source for (&Rows<'_>, Option<&Categories>) {
    type Error = Error;

    fn pass(&mut self, visit: &mut Visit) -> Result<(), Error> {
        visit(self.0, self.1)
    }
}

/// The rows of one batch that one group trains on.
pub(crate) struct Share<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) len: usize,
    /// Gives the batch's row for each number below `len`.
    pub(crate) row: &'a dyn Fn(usize) -> usize,
}

/// Hands `visit` the usable rows of each group that has any.
pub(crate) fn each_share(
    rows: &Rows,
    categories: Option<&Categories>,
    mut visit: impl FnMut(Share) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(categories) = categories else {
        let population = rows.population()?;
        let share =
            Share { name: &[], len: population.len(), row: &|member| population.row(member) };
        return if share.len > 0 { visit(share) } else { Ok(()) };
    };
    let mut groups = rows.by_category(categories).into_iter();
    groups.try_for_each(|(name, members)| {
        visit(Share { name, len: members.len(), row: &|member| members[member] })
    })
}

/// Copies chosen members of a group as its rows go by.
pub(crate) struct Collector {
    /// Ascending, and counted over the whole pass.
    wanted: std::iter::Peekable<Box<dyn Iterator<Item = usize> + Send>>,
    seen: usize,
    values: Vec<f64>,
    features: usize,
}

impl Collector {
    pub(crate) fn new(
        wanted: impl ExactSizeIterator<Item = usize> + Send + 'static,
        features: usize,
    ) -> Result<Self, Error> {
        let mut values = Vec::new();
        let room = wanted.len().saturating_mul(features);
        values
            .try_reserve_exact(room)
            .map_err(|_| Error::OutOfMemory { rows: wanted.len(), features })?;
        let wanted: Box<dyn Iterator<Item = usize> + Send> = Box::new(wanted);
        Ok(Self { wanted: wanted.peekable(), seen: 0, values, features })
    }

    pub(crate) fn take(&mut self, rows: &Rows, share: &Share) {
        let matrix = rows.matrix();
        while let Some(member) = self.wanted.next_if(|&member| member < self.seen + share.len) {
            push_row(&mut self.values, matrix.row((share.row)(member - self.seen)));
        }
        self.seen += share.len;
    }

    /// The rows, if the pass had as many as were `counted` before.
    pub(crate) fn finish(self, counted: usize) -> Result<Array2<f64>, Error> {
        let shape = (self.values.len() / self.features, self.features);
        let rows = Array2::from_shape_vec(shape, self.values).ok();
        rows.filter(|_| self.seen == counted).ok_or(Error::SourceChanged)
    }
}
