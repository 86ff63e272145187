//! Rows with a schema, from wherever they come.

use std::borrow::Cow;

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, aview2};

use crate::{Block, Schema, Sparse};

/// Why a dataset could not be read, or its reader stopped.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Takes one block of a [`Dataset`].
pub type Visit<'a> = dyn FnMut(&Block) -> Result<(), BoxError> + 'a;

/// Rows that can be gone through more than once, a block at a time. No result depends on where the
/// blocks end.
pub trait Dataset {
    /// The columns of every block.
    fn schema(&self) -> Cow<'_, Schema>;

    /// Hands every block to `visit`, in order, and returns its first error unchanged.
    fn for_each_block(&self, pool: &Pool, visit: &mut Visit) -> Result<(), BoxError>;

    /// All the rows, if they are in memory. They are then used in place.
    fn whole(&self) -> Option<Block<'_>> {
        None
    }

    /// How many times each row counts in fitting, as [`Weights`](crate::Weights) describes.
    fn weights(&self) -> Option<&[f64]> {
        None
    }
}

/// A dataset, and a weight for each of its rows.
#[derive(Debug)]
pub struct Weighted<'a, D: ?Sized>(pub &'a D, pub &'a [f64]);

impl<D: Dataset + ?Sized> Dataset for Weighted<'_, D> {
    fn schema(&self) -> Cow<'_, Schema> {
        self.0.schema()
    }

    fn for_each_block(&self, pool: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
        self.0.for_each_block(pool, visit)
    }

    fn whole(&self) -> Option<Block<'_>> {
        self.0.whole()
    }

    fn weights(&self) -> Option<&[f64]> {
        Some(self.1)
    }
}

/// Rows that are all in memory. Whatever implements this is a [`Dataset`].
pub trait InMemory {
    /// All the rows.
    fn block(&self) -> Block<'_>;

    /// Their columns: by default, numbers without names.
    fn columns(&self) -> Cow<'_, Schema> {
        Cow::Owned(Schema::unnamed(self.block().dim().1))
    }
}

impl<T: InMemory + ?Sized> Dataset for T {
    fn schema(&self) -> Cow<'_, Schema> {
        self.columns()
    }

    fn for_each_block(&self, _: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
        visit(&self.block())
    }

    fn whole(&self) -> Option<Block<'_>> {
        Some(self.block())
    }
}

macro_rules! matrices {
    ($($matrix:ty),*) => {$(
        impl InMemory for $matrix {
            fn block(&self) -> Block<'_> {
                Block::new(self.view())
            }
        }
    )*};
}

matrices!(Array2<f64>, Array2<f32>, ArrayView2<'_, f64>, ArrayView2<'_, f32>, Sparse<'_>);

impl<const FEATURES: usize> InMemory for Vec<[f64; FEATURES]> {
    fn block(&self) -> Block<'_> {
        Block::new(aview2(self))
    }
}

impl<const FEATURES: usize, const ROWS: usize> InMemory for [[f64; FEATURES]; ROWS] {
    fn block(&self) -> Block<'_> {
        Block::new(aview2(self))
    }
}

impl InMemory for (&Schema, Block<'_>) {
    fn block(&self) -> Block<'_> {
        self.1.reborrow()
    }

    fn columns(&self) -> Cow<'_, Schema> {
        Cow::Borrowed(self.0)
    }
}
