//! A forest as a sum of nested `CASE`s.

use isogrove_forest::{Forest, Node, Tree};

use super::literal::{double, number};

/// The terms in one pair of brackets. A longer sum is too deep an expression for SQLite and DuckDB,
/// and can overflow their integers.
const TERMS: usize = 32;

/// The units of a row's leaves, added up. Its features are the columns `x0`, `x1` and so on.
pub(super) fn sum(forest: &Forest) -> String {
    let mut terms = Vec::from_iter(forest.trees().iter().map(cases));
    loop {
        terms = terms.chunks(TERMS).map(|terms| double(&terms.join("\n  + "))).collect();
        if terms.len() == 1 {
            return terms.remove(0);
        }
    }
}

/// The parser of SQLite before 3.46 can nest only about a dozen `CASE`s. So each split nests the side
/// that nests less, and the other goes on as the next `WHEN`.
fn cases(tree: &Tree) -> String {
    let (nodes, mut sql) = (Vec::from_iter(tree.nodes()), String::new());
    push_cases(&nodes, &nesting(&nodes), 0, &mut sql);
    sql
}

fn push_cases(nodes: &[Node], nesting: &[u8], mut node: usize, sql: &mut String) {
    let first = node;
    loop {
        match nodes[node] {
            Node::Leaf { units, .. } if node == first => return sql.push_str(&units.to_string()),
            Node::Leaf { units, .. } => return sql.push_str(&format!(" ELSE {units} END")),
            Node::Split { feature, threshold, left } => {
                let start = if node == first { "CASE" } else { "" };
                let (sign, inner, next) = match nesting[left] <= nesting[left + 1] {
                    true => ("<=", left, left + 1),
                    false => (">", left + 1, left),
                };
                sql.push_str(&format!(
                    "{start} WHEN x{feature} {sign} {} THEN ",
                    number(threshold)
                ));
                push_cases(nodes, nesting, inner, sql);
                node = next;
            }
        }
    }
}

/// How deeply the `CASE`s of each node nest: its Strahler number.
fn nesting(nodes: &[Node]) -> Vec<u8> {
    let mut levels = vec![0; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Node::Split { left, .. } = *node {
            let (left, right) = (levels[left], levels[left + 1]);
            levels[index] = left.max(right).max(left.min(right) + 1);
        }
    }
    levels
}

/// How deeply the `CASE`s of any tree nest.
pub(super) fn deepest(forest: &Forest) -> u8 {
    let of_tree = |tree: &Tree| nesting(&Vec::from_iter(tree.nodes()))[0];
    forest.trees().iter().map(of_tree).max().unwrap_or(0)
}
