//! The few messages of `onnx.proto` that an export needs, in the wire format of Protocol Buffers.
//! The numbers of the fields are those of that file.

const ML_DOMAIN: &str = "ai.onnx.ml";
/// With these, the first versions that have `TreeEnsemble`.
const IR_VERSION: i64 = 10;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 21), (ML_DOMAIN, 5)];

#[derive(Clone, Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn integers(mut self, field: u64, values: &[i64]) -> Self {
        for value in values {
            self.varint(field << 3);
            self.varint(value.cast_unsigned());
        }
        self
    }

    fn integer(self, field: u64, value: i64) -> Self {
        self.integers(field, &[value])
    }

    fn bytes(mut self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        self.varint(field << 3 | 2);
        self.varint(bytes.as_ref().len() as u64);
        self.0.extend(bytes.as_ref());
        self
    }

    fn each(self, field: u64, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        items.into_iter().fold(self, |message, item| message.bytes(field, item))
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The type of a tensor's elements.
#[derive(Clone, Copy)]
pub(super) enum Element {
    Byte = 2,
    Integer = 7,
    Text = 8,
    Double = 11,
}

/// A constant of one dimension.
pub(super) struct Tensor(Message);

impl Tensor {
    fn new(element: Element, length: usize, data: Vec<u8>) -> Self {
        Self(Message::default().integer(1, length as i64).integer(2, element as i64).bytes(9, data))
    }

    pub(super) fn bytes(values: Vec<u8>) -> Self {
        Self::new(Element::Byte, values.len(), values)
    }

    pub(super) fn doubles(values: &[f64]) -> Self {
        Self::new(
            Element::Double,
            values.len(),
            values.iter().flat_map(|own| own.to_le_bytes()).collect(),
        )
    }

    pub(super) fn integers(values: &[i64]) -> Self {
        Self::new(
            Element::Integer,
            values.len(),
            values.iter().flat_map(|own| own.to_le_bytes()).collect(),
        )
    }
}

pub(super) enum Attribute {
    Integer(i64),
    Tensor(Tensor),
    Integers(Vec<i64>),
    Texts(Vec<String>),
}

impl Attribute {
    fn named(self, name: &str) -> Message {
        let message = Message::default().bytes(1, name);
        match self {
            Self::Integer(value) => message.integer(3, value).integer(20, 2),
            Self::Tensor(tensor) => message.bytes(5, tensor.0).integer(20, 4),
            Self::Integers(values) => message.integers(8, &values).integer(20, 7),
            Self::Texts(texts) => message.each(9, texts).integer(20, 8),
        }
    }
}

/// A graph in the making. Each step gives the name of its result.
#[derive(Default)]
pub(super) struct Graph {
    message: Message,
    results: usize,
}

impl Graph {
    fn add(&mut self, field: u64, part: Message) {
        self.message = std::mem::take(&mut self.message).bytes(field, part);
    }

    fn new_name(&mut self) -> String {
        self.results += 1;
        format!("t{}", self.results)
    }

    pub(super) fn input(&mut self, name: &str, element: Element, columns: usize) {
        self.add(11, rows_of(name, element, Some(columns)));
    }

    pub(super) fn constant(&mut self, tensor: Tensor) -> String {
        let name = self.new_name();
        self.add(5, tensor.0.bytes(8, &name));
        name
    }

    pub(super) fn doubles(&mut self, values: &[f64]) -> String {
        self.constant(Tensor::doubles(values))
    }

    pub(super) fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, Vec::new())
    }

    pub(super) fn apply_with(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<(&str, Attribute)>,
    ) -> String {
        let name = self.new_name();
        self.node(operator, inputs, attributes, &name);
        name
    }

    fn node(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<(&str, Attribute)>,
        output: &str,
    ) {
        let domain =
            if matches!(operator, "TreeEnsemble" | "LabelEncoder") { ML_DOMAIN } else { "" };
        let attributes = attributes.into_iter().map(|(name, value)| value.named(name));
        let node = Message::default().each(1, inputs).bytes(2, output).bytes(4, operator);
        self.add(1, node.each(5, attributes).bytes(7, domain));
    }

    /// The model file. Its one output, called `name`, is the single column of `result`.
    pub(super) fn finish(
        mut self,
        result: &str,
        name: &str,
        metadata: &[(&str, String)],
    ) -> Vec<u8> {
        let shape = self.constant(Tensor::integers(&[-1]));
        self.node("Reshape", &[result, &shape], Vec::new(), name);
        self.add(12, rows_of(name, Element::Double, None));
        let sets = OPERATOR_SETS
            .map(|(domain, version)| Message::default().bytes(1, domain).integer(2, version));
        let metadata =
            metadata.iter().map(|(key, value)| Message::default().bytes(1, key).bytes(2, value));
        let model = Message::default().integer(1, IR_VERSION).bytes(2, "isogrove");
        model.bytes(7, self.message.bytes(2, "isolation forest")).each(8, sets).each(14, metadata).0
    }
}

/// Describes an input or output of any number of rows.
fn rows_of(name: &str, element: Element, columns: Option<usize>) -> Message {
    let new = Message::default;
    let columns = columns.map(|count| new().integer(1, count as i64));
    let shape = new().bytes(1, new().bytes(2, "N")).each(1, columns);
    let tensor = new().integer(1, element as i64).bytes(2, shape);
    new().bytes(1, name).bytes(2, new().bytes(1, tensor))
}
