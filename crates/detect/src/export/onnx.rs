//! An ONNX graph that encodes the cells and then applies `TreeEnsemble`, all in doubles.

mod graph;

use std::collections::BTreeMap;

use isogrove_data::{Column, Kind, Schema};
use isogrove_forest::{Forest, Node};
use isogrove_table::GapSpellings;
use serde_json::json;

use self::graph::{Attribute, Element, Graph, Tensor};
use super::{Scoring, name_of, text};
use crate::calendar::{DAY, Part};
use crate::encoder::{Encoding, Form};
use crate::{Error, Missing};

/// The inputs: the features that are numbers, booleans or dates; and the others, with any column
/// of categories last.
const NUMBERS: &str = "X";
const TEXTS: &str = "text";
/// `LabelEncoder` compares bytes, so a gap's spelling is listed in every case that its first so
/// many letters can have.
const CASED_LETTERS: usize = 12;

pub(super) fn write(
    schema: &Schema,
    missing: Missing,
    groups: &[Scoring],
) -> Result<Vec<u8>, Error> {
    let (mut numbers, mut texts, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for column in &schema.features {
        let input = if column.kind == Kind::Category { &mut texts } else { &mut numbers };
        places.push(input.len());
        input.push(column);
    }
    texts.extend(&schema.category);
    let (mut graph, mut metadata) = (Graph::default(), Vec::new());
    for (name, element, columns) in
        [(NUMBERS, Element::Double, &numbers), (TEXTS, Element::Text, &texts)]
    {
        if !columns.is_empty() {
            graph.input(name, element, columns.len());
            metadata.push((
                name,
                json!(Vec::from_iter(columns.iter().map(|own| name_of(own)))).to_string(),
            ));
        }
    }

    let mut writer = Writer { graph, features: &schema.features, places, missing };
    let scores: Result<Vec<_>, _> = groups.iter().map(|group| writer.score(group)).collect();
    let mut scores = scores?;
    if schema.category.is_some() {
        let names: Result<Vec<_>, _> = groups.iter().map(|group| text(group.category)).collect();
        let names = names?.into_iter().map(String::from).zip(0..).collect();
        let group = writer.look_up(texts.len() - 1, names, groups.len());
        let unscored = writer.times(&scores[0], f64::NAN);
        scores.push(unscored);
        let all = writer.side_by_side(&scores);
        scores = vec![writer.graph.apply_with("GatherElements", &[&all, &group], along_rows())];
    }
    let file = writer.graph.finish(&scores[0], "AnomalyScore", &metadata);
    let why = "ONNX allows 2 GiB; fit it with fewer trees or a smaller sample";
    i32::try_from(file.len()).map(|_| file).map_err(|_| Error::CannotExport(why.into()))
}

struct Writer<'a> {
    graph: Graph,
    features: &'a [Column],
    /// Of each feature, in its input.
    places: Vec<usize>,
    missing: Missing,
}

impl Writer<'_> {
    fn score(&mut self, group: &Scoring) -> Result<String, Error> {
        // The plain numbers go through the graph together, and come first.
        let mut order = Vec::from_iter(0..group.columns.len());
        let is_plain = |&column: &usize| matches!(group.columns[column].form, Form::Number);
        order.sort_by_key(|column| !is_plain(column));
        let columns = Vec::from_iter(order.iter().map(|&column| &group.columns[column]));
        let (plain, others) = columns.split_at(order.partition_point(is_plain));
        let mut parts = Vec::new();
        for columns in [plain].into_iter().chain(others.chunks(1)).filter(|own| !own.is_empty()) {
            parts.push(self.encode(group, columns)?);
        }
        let rows = self.side_by_side(&parts);

        let mut places = vec![0; order.len()];
        (0..).zip(order).for_each(|(place, column)| places[column] = place);
        let mut units =
            self.graph.apply_with("TreeEnsemble", &[&rows], trees(group.forest, &places));
        if self.missing == Missing::Skip {
            // Zero times a value is NaN unless the value is finite.
            let (zeros, axes) =
                (self.times(&rows, 0.0), self.graph.constant(Tensor::integers(&[1])));
            let zero = self.graph.apply("ReduceSum", &[&zeros, &axes]);
            units = self.graph.apply("Add", &[&units, &zero]);
        }
        let (base, exponent) =
            (self.graph.doubles(&[2.0]), self.times(&units, group.exponent_per_unit()));
        Ok(self.graph.apply("Pow", &[&base, &exponent]))
    }

    /// What [`Encoding::fill`] does, for some plain numbers or for one other column.
    fn encode(&mut self, group: &Scoring, columns: &[&Encoding]) -> Result<String, Error> {
        let gap = |own: &&Encoding| match self.missing {
            Missing::Skip => f64::NAN,
            missing => own.stand_ins(missing).0,
        };
        let (gaps, first) = (Vec::from_iter(columns.iter().map(gap)), columns[0]);
        if let Form::Levels(_, codes) = &first.form {
            let mut places =
                BTreeMap::from_iter(group.levels(first)?.into_iter().map(String::from).zip(0..));
            let spellings = GapSpellings::of(&self.features[first.feature]);
            let cased = spellings.any_case.iter().flat_map(|word| in_every_case(word));
            let words = cased.chain(spellings.exact.iter().map(|&word| word.into()));
            places.extend(words.map(|word| (word, codes.len() as i64)));
            let place = self.look_up(self.places[first.feature], places, codes.len() - 1);
            let codes = self.graph.doubles(&[&codes[..], &gaps].concat());
            return Ok(self.graph.apply("Gather", &[&codes, &place]));
        }

        let cells =
            self.columns(NUMBERS, columns.iter().map(|own| self.places[own.feature]).collect());
        let mut is_gap = self.graph.apply("IsNaN", &[&cells]);
        let added = Vec::from_iter(
            columns.iter().map(|own| GapSpellings::of(&self.features[own.feature]).values),
        );
        for place in 0..added.iter().map(Vec::len).max().unwrap_or(0) {
            let values = added.iter().map(|own| own.get(place).copied().unwrap_or(f64::NAN));
            let values = self.graph.doubles(&Vec::from_iter(values));
            let is_equal = self.graph.apply("Equal", &[&cells, &values]);
            is_gap = self.graph.apply("Or", &[&is_gap, &is_equal]);
        }
        let values = match first.form {
            Form::Until(latest) => {
                let (is_later, typical) =
                    (self.with("Greater", &cells, latest), self.graph.doubles(&[first.typical]));
                self.graph.apply("Where", &[&is_later, &typical, &cells])
            }
            Form::Part(Part::Weekday) => {
                let days = self.whole(&cells, DAY);
                let from_monday = self.with("Add", &days, 3.0);
                self.remainder(&from_monday, 7.0)
            }
            Form::Part(Part::Hour) => {
                let hours = self.whole(&cells, 3600.0);
                self.remainder(&hours, 24.0)
            }
            Form::Part(Part::HourAndWeekend) => {
                return Err(Error::Damaged("a date has an unknown part".into()));
            }
            _ => cells,
        };
        let gaps = self.graph.doubles(&gaps);
        Ok(self.graph.apply("Where", &[&is_gap, &gaps, &values]))
    }

    /// The number that `known` gives each cell of a column of text, or else `other`.
    fn look_up(&mut self, column: usize, known: BTreeMap<String, i64>, other: usize) -> String {
        let (cells, (keys, values)) =
            (self.columns(TEXTS, vec![column]), known.into_iter().unzip());
        let attributes = vec![
            ("keys_strings", Attribute::Texts(keys)),
            ("values_int64s", Attribute::Integers(values)),
            ("default_int64", Attribute::Integer(other as i64)),
        ];
        self.graph.apply_with("LabelEncoder", &[&cells], attributes)
    }

    fn columns(&mut self, input: &str, places: Vec<usize>) -> String {
        let places = Vec::from_iter(places.into_iter().map(|place| place as i64));
        let places = self.graph.constant(Tensor::integers(&places));
        self.graph.apply_with("Gather", &[input, &places], along_rows())
    }

    fn side_by_side(&mut self, parts: &[String]) -> String {
        self.graph.apply_with(
            "Concat",
            &Vec::from_iter(parts.iter().map(String::as_str)),
            along_rows(),
        )
    }

    fn with(&mut self, operator: &str, values: &str, constant: f64) -> String {
        let constant = self.graph.doubles(&[constant]);
        self.graph.apply(operator, &[values, &constant])
    }

    fn times(&mut self, values: &str, factor: f64) -> String {
        self.with("Mul", values, factor)
    }

    /// How many whole times `unit` goes into each value.
    fn whole(&mut self, values: &str, unit: f64) -> String {
        let quotients = self.with("Div", values, unit);
        self.graph.apply("Floor", &[&quotients])
    }

    fn remainder(&mut self, values: &str, unit: f64) -> String {
        let whole = self.whole(values, unit);
        let multiples = self.times(&whole, unit);
        self.graph.apply("Sub", &[values, &multiples])
    }
}

fn along_rows() -> Vec<(&'static str, Attribute)> {
    vec![("axis", Attribute::Integer(1))]
}

fn in_every_case(word: &str) -> Vec<String> {
    let mut all = vec![word.to_owned(), word.to_ascii_uppercase()];
    for (at, _) in
        word.match_indices(|letter: char| letter.is_ascii_lowercase()).take(CASED_LETTERS)
    {
        let mut raised = all.clone();
        raised.iter_mut().for_each(|word| word[at..=at].make_ascii_uppercase());
        all.extend(raised);
    }
    all
}

/// The attributes of a `TreeEnsemble` that adds up the units of a row's leaves. It finds each of the
/// forest's features at its place among `places`.
fn trees(forest: &Forest, places: &[i64]) -> Vec<(&'static str, Attribute)> {
    let (mut roots, mut features, mut thresholds, mut units) = (vec![], vec![], vec![], vec![]);
    // For each side of each split: whether a leaf follows, and its number among the leaves or splits.
    let [mut ends, mut next] = [(); 2].map(|()| [Vec::new(), Vec::new()]);
    for tree in forest.trees() {
        let mut nodes = Vec::from_iter(tree.nodes());
        if let [leaf] = nodes[..] {
            // A root must be a split.
            nodes = vec![Node::Split { feature: 0, threshold: 0.0, left: 1 }, leaf, leaf];
        }
        roots.push(features.len() as i64);
        let numbers = Vec::from_iter(nodes.iter().map(|node| match *node {
            Node::Split { feature, threshold, .. } => {
                features.push(places[feature]);
                thresholds.push(threshold);
                (false, features.len() - 1)
            }
            Node::Leaf { units: own, .. } => {
                units.push(f64::from(own));
                (true, units.len() - 1)
            }
        }));
        for node in nodes {
            let Node::Split { left, .. } = node else { continue };
            for (side, &(is_leaf, number)) in numbers[left..left + 2].iter().enumerate() {
                ends[side].push(i64::from(is_leaf));
                next[side].push(number as i64);
            }
        }
    }
    let ([left_ends, right_ends], [lefts, rights]) = (ends, next);
    vec![
        ("n_targets", Attribute::Integer(1)),
        ("tree_roots", Attribute::Integers(roots)),
        // Mode 0 takes the true branch if the value is at most the threshold.
        ("nodes_modes", Attribute::Tensor(Tensor::bytes(vec![0; features.len()]))),
        ("nodes_featureids", Attribute::Integers(features)),
        ("nodes_splits", Attribute::Tensor(Tensor::doubles(&thresholds))),
        ("nodes_trueleafs", Attribute::Integers(left_ends)),
        ("nodes_truenodeids", Attribute::Integers(lefts)),
        ("nodes_falseleafs", Attribute::Integers(right_ends)),
        ("nodes_falsenodeids", Attribute::Integers(rights)),
        ("leaf_targetids", Attribute::Integers(vec![0; units.len()])),
        ("leaf_weights", Attribute::Tensor(Tensor::doubles(&units))),
    ]
}
