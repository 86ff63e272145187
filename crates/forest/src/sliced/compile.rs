//! Compiles trees into a [`CompiledTrees`]: ranks their thresholds, and puts their splits in order.

use std::collections::VecDeque;

use super::assemble::Assembler;
use super::circuit::Split;
use super::digits::{Digits, Test};
use super::mask::Slot;
use super::search::Thresholds;
use super::{Column, CompiledTrees};
use crate::{Node, Tree, order};

/// Splits kept ready to run, so that none comes right after its parent and has to wait for it.
const READY_SPLITS: usize = 5;

/// A tree, with the test of each split at half the index of its left child.
#[derive(Clone, Copy)]
struct Tested<'a> {
    tree: &'a Tree,
    tests: &'a [Test],
}

/// Descends several trees at once, breadth first.
struct Descent<'a> {
    assembler: Assembler,
    /// Splits, each by its left child, with the rows that reach it.
    ready: VecDeque<(Tested<'a>, usize, Slot)>,
}

impl<'a> Descent<'a> {
    #[inline(always)]
    fn reach(&mut self, tested: Tested<'a>, node: usize, rows: Slot) {
        match tested.tree.node(node) {
            Node::Split { left, .. } => self.ready.push_back((tested, left, rows)),
            Node::Leaf { units, .. } => self.assembler.add(rows, units.into()),
        }
    }

    fn split_until_ready(&mut self, ready: usize) {
        while self.ready.len() > ready
            && let Some((tested, left, rows)) = self.ready.pop_front()
        {
            let (left_rows, right_rows) = self.assembler.split(rows, tested.tests[left / 2]);
            self.reach(tested, left, left_rows);
            self.reach(tested, left + 1, right_rows);
        }
    }
}

pub(super) fn compile(trees: &[Tree], features: usize) -> CompiledTrees {
    let (columns, tests) = columns(trees, features);
    let tables_end = columns.last().map_or(Slot::RESERVED, |c| c.digits.end());
    let mut descent =
        Descent { assembler: Assembler::new(tables_end, tests.len()), ready: VecDeque::new() };
    let mut later_tests = &tests[..];
    for tree in trees {
        let tests;
        (tests, later_tests) = later_tests.split_at(tree.splits());
        descent.reach(Tested { tree, tests }, 0, Slot::ALL);
        descent.split_until_ready(READY_SPLITS);
    }
    descent.split_until_ready(0);
    CompiledTrees { columns, circuit: descent.assembler.finish() }
}

/// The features in use, and the tests of all the splits, tree after tree.
fn columns(trees: &[Tree], features: usize) -> (Vec<Column>, Vec<Test>) {
    let mut by_feature = vec![Vec::new(); features];
    let mut splits = 0;
    for tree in trees {
        for node in tree.nodes() {
            if let Node::Split { feature, threshold, left } = node {
                by_feature[feature].push((order::key(threshold), splits + left / 2));
            }
        }
        splits += tree.splits();
    }

    let mut tests = vec![Split::IDLE.test; splits];
    let mut columns: Vec<Column> = Vec::new();
    for (feature, mut splits) in by_feature.into_iter().enumerate() {
        if splits.is_empty() {
            continue;
        }
        splits.sort_unstable_by_key(|&(threshold, _)| threshold);
        let start = columns.last().map_or(Slot::RESERVED, |c| c.digits.end());
        let digits = Digits::new(start, splits.len());
        for (rank, &(_, split)) in (1..).zip(&splits) {
            tests[split] = digits.at_least(rank);
        }
        let sorted = splits.iter().map(|&(key, _)| order::value(key));
        columns.push(Column { feature, thresholds: Thresholds::new(sorted.collect()), digits });
    }
    (columns, tests)
}
