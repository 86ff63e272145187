//! Sends a strip of points down a tree.
//!
//! Each level has a slot for every node at that depth and for every leaf above it. A slot holds a
//! cut and the next level's slot for the points that go left; the others take the one after. Most
//! levels have so few slots that a look-up is one shuffle.

use std::ops::Range;

use fearless_simd::prelude::*;
use isogrove_data::simd::MAX_LANES;

use super::lanes::project;
use super::tree::{LEAST_TO_SPLIT, Shape, Tree};
use crate::path::LeafValues;
use crate::sliced::lookup::{gather, lookup};

/// A node, or a leaf that is carried down to the last level.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaf {
    pub(super) depth: u32,
    /// Where its rows start in [`Tree::members`].
    pub(super) first: u32,
    pub(super) rows: u32,
}

impl Leaf {
    #[inline(always)]
    pub(super) fn members(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.rows as usize
    }
}

/// A number for each slot of a level.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    /// In [`Routes::numbers`].
    start: usize,
    /// A power of two.
    entries: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Routes {
    /// The cuts of each level, and the bits of its next slots.
    levels: Vec<[Table; 2]>,
    /// Each leaf's path length without the correction.
    pub(super) units: Table,

    numbers: Vec<f32>,
    /// The slots below the last level.
    pub(super) leaves: Vec<Leaf>,
}

impl Routes {
    /// `None` if the tree has too many or too few splits, or one sends left more rows than it has.
    pub(super) fn new(tree: &Tree, shape: &Shape, values: &LeafValues) -> Option<Self> {
        let mut numbers = Vec::with_capacity(4 * MAX_LANES * shape.levels);
        let mut table = |entries: &mut dyn ExactSizeIterator<Item = f32>| {
            let (start, padded) = (numbers.len(), entries.len().next_power_of_two());
            numbers.extend(entries);
            numbers.resize(start + padded, 0.0);
            Table { start, entries: padded }
        };
        let mut splits = tree.cuts.iter().zip(&tree.left);
        let mut slots = vec![Leaf { depth: 0, first: 0, rows: shape.sample as u32 }];
        let (mut levels, mut steps, mut below) = (Vec::new(), Vec::new(), Vec::new());
        for depth in 1..=shape.levels as u32 {
            for slot in slots.drain(..) {
                let next = f32::from_bits(below.len() as u32);
                if (slot.rows as usize) < LEAST_TO_SPLIT {
                    steps.push([f32::INFINITY, next]);
                    below.push(slot);
                    continue;
                }
                let (&cut, &left) = splits.next()?;
                let right = slot.rows.checked_sub(left)?;
                let sides = [(slot.first, left), (slot.first + left, right)];
                steps.push([cut, next]);
                below.extend(sides.map(|(first, rows)| Leaf { depth, first, rows }));
            }
            levels.push([0, 1].map(|part| table(&mut steps.iter().map(|step| step[part]))));
            steps.clear();
            std::mem::swap(&mut slots, &mut below);
        }
        let units = |leaf: &Leaf| values.units(leaf.depth, leaf.rows as usize) as f32;
        let units = table(&mut slots.iter().map(units));
        // A look-up reads a whole vector, however short its table.
        numbers.extend([0.0; MAX_LANES]);
        splits.next().is_none().then_some(Self { levels, units, numbers, leaves: slots })
    }

    /// The cut at `slot` of `level`, and the next level's slot for the points below it.
    #[inline(always)]
    pub(super) fn split(&self, level: usize, slot: usize) -> (f32, usize) {
        let [cuts, next] = self.levels[level];
        (self.numbers[cuts.start + slot], self.numbers[next.start + slot].to_bits() as usize)
    }

    /// The path length of a leaf, without the correction.
    #[inline(always)]
    pub(super) fn plain_units(&self, leaf: usize) -> f32 {
        self.numbers[self.units.start + leaf]
    }

    /// The leaf of each point of `strip`.
    #[inline(always)]
    pub(super) fn descend<S: Simd, const N: usize>(
        &self,
        simd: S,
        tree: &Tree,
        shape: &Shape,
        strip: &[f32],
    ) -> [S::u32s; N] {
        let mut slots = [S::u32s::splat(simd, 0); _];
        for (level, &tables) in self.levels.iter().enumerate() {
            let projections = project::<S, N>(simd, strip, tree.normal(level, shape));
            let [cuts, next] = self.look_up::<S, N, 2>(simd, tables, &slots);
            for vector in 0..N {
                let left: S::u32s = next[vector].bitcast();
                let goes_left = projections[vector].simd_lt(cuts[vector]);
                slots[vector] = goes_left.select(left, left + 1);
            }
        }
        slots
    }

    /// What `tables`, which are of one level, hold for `slots`.
    #[inline(always)]
    pub(super) fn look_up<S: Simd, const N: usize, const T: usize>(
        &self,
        simd: S,
        tables: [Table; T],
        slots: &[S::u32s; N],
    ) -> [[S::f32s; N]; T] {
        let lanes = S::f32s::LEN;
        let mut found = [[S::f32s::splat(simd, 0.0); _]; T];
        macro_rules! each {
            ($entries:expr, |$numbers:ident, $slots:ident| $look_up:expr) => {
                for table in 0..T {
                    let $numbers = &self.numbers[tables[table].start..][..$entries];
                    for vector in 0..N {
                        let $slots = slots[vector];
                        found[table][vector] = $look_up;
                    }
                }
            };
        }
        match tables[0].entries {
            n if n <= lanes => each!(lanes, |all, at| lookup(simd, all, all.len(), at)),
            n if n == 2 * lanes => each!(2 * lanes, |all, at| lookup(simd, all, all.len(), at)),
            n if n == 4 * lanes => each!(4 * lanes, |all, at| lookup(simd, all, all.len(), at)),
            n if n == 8 * lanes => each!(8 * lanes, |all, at| lookup(simd, all, all.len(), at)),
            n => each!(n, |all, at| gather(simd, all, at)),
        }
        found
    }
}
