//! Compiles trees into a [`CompiledTrees`]: ranks their thresholds, and puts their splits in order.
//!
//! Those two are tasks that run side by side. So a circuit is assembled with each split's number in
//! place of its test, and is linked with the tests afterwards.

use std::collections::VecDeque;

use isogrove_scheduler::{Cancelled, Pool};

use super::assemble::Assembler;
use super::circuit::{Circuit, Split};
use super::digits::{Digits, Test};
use super::mask::Slot;
use super::search::Thresholds;
use super::{Column, CompiledTrees};
use crate::{Node, Tree, order};

/// Splits kept ready to run, so that none comes right after its parent and has to wait for it.
const READY_SPLITS: usize = 5;

/// A tree, with the number of its first split. The others follow by half their left child's index.
#[derive(Clone, Copy)]
struct Numbered<'a> {
    tree: &'a Tree,
    first: usize,
}

/// Descends several trees at once, breadth first.
struct Descent<'a> {
    assembler: Assembler,
    /// Splits, each by its left child, with the rows that reach it.
    ready: VecDeque<(Numbered<'a>, usize, Slot)>,
}

impl<'a> Descent<'a> {
    #[inline(always)]
    fn reach(&mut self, numbered: Numbered<'a>, node: usize, rows: Slot) {
        match numbered.tree.node(node) {
            Node::Split { left, .. } => self.ready.push_back((numbered, left, rows)),
            Node::Leaf { units, .. } => self.assembler.add(rows, units.into()),
        }
    }

    fn split_until_ready(&mut self, ready: usize) {
        while self.ready.len() > ready
            && let Some((numbered, left, rows)) = self.ready.pop_front()
        {
            let (left_rows, right_rows) = self.assembler.split(rows, numbered.first + left / 2);
            self.reach(numbered, left, left_rows);
            self.reach(numbered, left + 1, right_rows);
        }
    }
}

/// One [`CompiledTrees`] for each of `groups`.
pub(super) fn compile(
    groups: &[&[Tree]],
    features: usize,
    pool: &Pool,
) -> Result<Vec<CompiledTrees>, Cancelled> {
    let mut halves = Vec::from_iter(groups.iter().map(|_| (None, None)));
    let tasks = groups.iter().zip(&mut halves).flat_map(|(&trees, (circuit, ranked))| {
        [(trees, Half::Circuit(circuit)), (trees, Half::Columns(ranked))]
    });
    pool.map("compile", tasks, |(trees, half)| match half {
        Half::Circuit(place) => *place = Some(assemble(trees)),
        Half::Columns(place) => *place = Some(columns(trees, features)),
    })?;
    let halves = halves.into_iter().filter_map(|(circuit, ranked)| circuit.zip(ranked));
    pool.map("link", halves, |(mut circuit, (mut columns, tests))| {
        let tables = circuit.link(&tests, columns.last().map_or(0, |last| last.digits.end()));
        columns.iter_mut().for_each(|column| column.digits.move_up(tables));
        CompiledTrees { columns, circuit }
    })
}

/// Where a task puts its half of a group.
enum Half<'a> {
    Circuit(&'a mut Option<Circuit>),
    Columns(&'a mut Option<(Vec<Column>, Vec<Test>)>),
}

fn assemble(trees: &[Tree]) -> Circuit {
    let assembler = Assembler::new(trees.iter().map(Tree::splits).sum());
    let (mut descent, mut first) = (Descent { assembler, ready: VecDeque::new() }, 0);
    for tree in trees {
        descent.reach(Numbered { tree, first }, 0, Slot::ALL);
        descent.split_until_ready(READY_SPLITS);
        first += tree.splits();
    }
    descent.split_until_ready(0);
    descent.assembler.finish()
}

/// The features in use, and the tests of all the splits, tree after tree. Their tables start at
/// slot zero.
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
        let start = columns.last().map_or(0, |last| last.digits.end());
        let digits = Digits::new(start, splits.len());
        for (rank, &(_, split)) in (1..).zip(&splits) {
            tests[split] = digits.at_least(rank);
        }
        let sorted = splits.iter().map(|&(key, _)| order::value(key));
        columns.push(Column { feature, thresholds: Thresholds::new(sorted.collect()), digits });
    }
    (columns, tests)
}
