//! Seeded, labelled synthetic tables.

use std::fmt;
use std::str::FromStr;

use isogrove_scheduler::{Pipeline, Pool};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::write::{csv, push_fixed};
use crate::{Error, MAX_COLUMNS, Output};

const DECIMALS: u8 = 6;
/// Each block of about this many values draws from its own stream.
const BLOCK_VALUES: usize = 16_384;
const CLUSTERS: usize = 5;

/// How the normal rows lie, and where the anomalies are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// One standard normal cloud, with anomalies scattered around it.
    #[default]
    Gaussian,
    /// Five clouds, with anomalies scattered between and around them.
    Clusters,
    /// Five clouds of unequal size and spread. An anomaly is scattered, lies in the fringe of a
    /// cloud, is odd in one feature only, or takes each feature from a cloud of its own.
    Mixed,
    /// Two clouds on a diagonal of the plane.
    Blobs,
    /// The outline of a square.
    Square,
    /// One ring.
    Ring,
    /// Two rings around one centre.
    NestedRings,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 7] = [
        Self::Gaussian,
        Self::Clusters,
        Self::Mixed,
        Self::Blobs,
        Self::Square,
        Self::Ring,
        Self::NestedRings,
    ];

    /// The name that [`FromStr`] takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Clusters => "clusters",
            Self::Mixed => "mixed",
            Self::Blobs => "blobs",
            Self::Square => "square",
            Self::Ring => "ring",
            Self::NestedRings => "nested-rings",
        }
    }

    /// Whether the shape has exactly two features.
    pub fn is_planar(self) -> bool {
        !matches!(self, Self::Gaussian | Self::Clusters | Self::Mixed)
    }

    /// How far a point of the plane is from the centres or the line of a planar shape.
    fn distance(self, x: f64, y: f64) -> f64 {
        let norm = |x: f64, y: f64| (x * x + y * y).sqrt();
        match self {
            Self::Blobs => norm(x - 4.0, y - 4.0).min(norm(x + 4.0, y + 4.0)),
            Self::Square => (x.abs().max(y.abs()) - 6.0).abs(),
            Self::Ring => (norm(x, y) - 6.0).abs(),
            _ => (norm(x, y) - 3.0).abs().min((norm(x, y) - 8.0).abs()),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_lowercase().replace([' ', '_'], "-");
        let found = Self::ALL.into_iter().find(|shape| shape.name() == name);
        found.ok_or_else(|| format!("the shapes are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// What to generate. A recipe gives the same values on every platform and pool.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// The number of rows, anomalies included.
    pub rows: usize,
    /// The number of features; 2 for a [planar](Shape::is_planar) shape.
    pub features: usize,
    /// The share of anomalies, rounded to a whole number of rows.
    pub anomaly_ratio: f64,
    /// How the rows lie.
    pub shape: Shape,
    /// The seed of every draw.
    pub seed: u64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { rows: 10_000, features: 10, anomaly_ratio: 0.01, shape: Shape::Gaussian, seed: 42 }
    }
}

/// A generated table in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Synthetic {
    /// The rows, equal to what reading [`Recipe::write_csv`]'s output gives.
    pub matrix: Array2<f64>,
    /// Whether each row is an anomaly.
    pub labels: Vec<bool>,
}

impl Recipe {
    /// Generates the table in memory.
    pub fn generate(&self, pool: &Pool) -> Result<Synthetic, Error> {
        let generator = Generator::new(self)?;
        let mut matrix = Array2::zeros((self.rows, self.features));
        let mut labels = vec![false; self.rows];
        let values = matrix.as_slice_mut().expect("a new array is contiguous");
        let blocks = values
            .chunks_mut(generator.block_rows * self.features)
            .zip(labels.chunks_mut(generator.block_rows));
        pool.map("generate", blocks.enumerate(), |(block, (values, labels))| {
            generator.fill(block, values, labels);
        })?;
        Ok(Synthetic { matrix, labels })
    }

    /// Writes the table as CSV with the header `f0,f1,...,label`, in bounded memory, and commits it.
    pub fn write_csv(&self, mut output: Output, pool: &Pool) -> Result<(), Error> {
        let generator = Generator::new(self)?;
        let names = (0..self.features).map(|feature| format!("f{feature}"));
        output.write_bytes(&csv::header(names.chain(["label".into()])))?;
        Pipeline::<(Vec<f64>, Vec<bool>), Vec<u8>>::default().run(
            pool,
            "write generated rows",
            self.rows.div_ceil(generator.block_rows),
            |(values, labels), block, text| {
                let rows = generator.block_rows.min(self.rows - block * generator.block_rows);
                values.resize(rows * self.features, 0.0);
                labels.resize(rows, false);
                generator.fill(block, values, labels);
                text.clear();
                for (row, &label) in values.chunks(self.features).zip(&*labels) {
                    for &value in row {
                        push_fixed(text, value, DECIMALS);
                        text.push(b',');
                    }
                    text.extend([b'0' + u8::from(label), b'\n']);
                }
            },
            |_, _, text| output.write_bytes(text),
            |_, ()| (),
        )?;
        output.commit()
    }

    fn check(&self) -> Result<(), Error> {
        let refuse = |option, rule: &str, value: &dyn fmt::Display| {
            Err(Error::BadRecipe { option, rule: rule.into(), value: value.to_string() })
        };
        if self.rows == 0 {
            refuse("rows", "at least 1", &self.rows)
        } else if self.shape.is_planar() && self.features != 2 {
            refuse("features", &format!("2 for the shape {}", self.shape), &self.features)
        } else if !(1..MAX_COLUMNS).contains(&self.features) {
            refuse("features", &format!("from 1 to {}", MAX_COLUMNS - 1), &self.features)
        } else if !(0.0..=1.0).contains(&self.anomaly_ratio) {
            refuse("anomaly-ratio", "from 0 to 1", &self.anomaly_ratio)
        } else {
            Ok(())
        }
    }
}

struct Generator<'a> {
    recipe: &'a Recipe,
    block_rows: usize,
    /// One row for each cluster.
    centres: Array2<f64>,
    first_stream: u64,
}

impl<'a> Generator<'a> {
    fn new(recipe: &'a Recipe) -> Result<Self, Error> {
        recipe.check()?;
        let mut draws = Draws::new(recipe.seed);
        Ok(Self {
            recipe,
            block_rows: BLOCK_VALUES.div_ceil(recipe.features),
            first_stream: draws.rng.random(),
            centres: Array2::from_shape_simple_fn((CLUSTERS, recipe.features), || {
                draws.within(8.0)
            }),
        })
    }

    fn fill(&self, block: usize, values: &mut [f64], labels: &mut [bool]) {
        let mut draws = Draws::new(self.first_stream.wrapping_add(block as u64));
        let anomalies_before = |row: usize| (row as f64 * self.recipe.anomaly_ratio).round();
        let (first, rows) = (block * self.block_rows, labels.len());
        let mut anomalies_left = anomalies_before(first + rows) - anomalies_before(first);
        for (index, row) in values.chunks_mut(self.recipe.features).enumerate() {
            labels[index] = draws.unit() * ((rows - index) as f64) < anomalies_left;
            if labels[index] {
                anomalies_left -= 1.0;
                self.anomaly(&mut draws, row);
            } else {
                self.normal(&mut draws, row);
            }
        }
        let scale = f64::from(10_u32.pow(DECIMALS.into()));
        for value in values {
            *value = (*value * scale).round() / scale;
        }
    }

    fn normal(&self, draws: &mut Draws, row: &mut [f64]) {
        match self.recipe.shape {
            Shape::Gaussian => row.fill_with(|| draws.normal()),
            Shape::Clusters | Shape::Mixed => self.in_cluster(draws, 1.0, row),
            Shape::Blobs => {
                let centre = 4.0 * draws.sign();
                row.fill_with(|| centre + 0.8 * draws.normal());
            }
            shape => {
                let blur = 0.25 * draws.normal();
                row.copy_from_slice(&match shape {
                    Shape::Square => {
                        let (along, across) = (draws.within(6.0), (6.0 + blur) * draws.sign());
                        if draws.unit() < 0.5 { [along, across] } else { [across, along] }
                    }
                    Shape::Ring => draws.on_circle(6.0 + blur),
                    // In proportion to their lengths, so that the rings are equally dense.
                    _ if draws.unit() < 3.0 / 11.0 => draws.on_circle(3.0 + blur),
                    _ => draws.on_circle(8.0 + blur),
                });
            }
        }
    }

    fn anomaly(&self, draws: &mut Draws, row: &mut [f64]) {
        match self.recipe.shape {
            Shape::Gaussian => loop {
                row.fill_with(|| draws.within(6.0));
                if row.iter().any(|value| value.abs() > 4.0) {
                    break;
                }
            },
            Shape::Clusters => row.fill_with(|| draws.within(12.0)),
            Shape::Mixed => match draws.below(4) {
                0 => row.fill_with(|| draws.within(12.0)),
                1 => self.in_cluster(draws, 2.5, row),
                2 => {
                    self.in_cluster(draws, 1.0, row);
                    row[draws.below(row.len())] += (6.0 + 4.0 * draws.unit()) * draws.sign();
                }
                _ => {
                    for (feature, value) in row.iter_mut().enumerate() {
                        *value = self.centres[[draws.below(CLUSTERS), feature]] + draws.normal();
                    }
                }
            },
            shape => loop {
                row.fill_with(|| draws.within(11.0));
                if shape.distance(row[0], row[1]) > if shape == Shape::Blobs { 4.0 } else { 1.25 } {
                    break;
                }
            },
        }
    }

    fn in_cluster(&self, draws: &mut Draws, widening: f64, row: &mut [f64]) {
        let mut cluster = draws.below(CLUSTERS);
        let mut spread = widening;
        if self.recipe.shape == Shape::Mixed {
            // Later clusters are rarer and wider.
            cluster = cluster.min(draws.below(CLUSTERS));
            spread *= 0.6 + 0.2 * cluster as f64;
        }
        for (value, centre) in row.iter_mut().zip(self.centres.row(cluster)) {
            *value = centre + spread * draws.normal();
        }
    }
}

/// Random numbers from IEEE arithmetic and `libm` alone, which agree on every platform.
struct Draws {
    rng: Pcg64Mcg,
    spare_normal: Option<f64>,
}

impl Draws {
    fn new(seed: u64) -> Self {
        Self { rng: Pcg64Mcg::seed_from_u64(seed), spare_normal: None }
    }

    fn unit(&mut self) -> f64 {
        self.rng.random()
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    fn within(&mut self, reach: f64) -> f64 {
        (2.0 * self.unit() - 1.0) * reach
    }

    fn sign(&mut self) -> f64 {
        if self.unit() < 0.5 { -1.0 } else { 1.0 }
    }

    /// A point of the unit disc and the square of its radius.
    fn in_disc(&mut self) -> ([f64; 2], f64) {
        loop {
            let (x, y) = (self.within(1.0), self.within(1.0));
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                return ([x, y], square);
            }
        }
    }

    fn on_circle(&mut self, radius: f64) -> [f64; 2] {
        let (point, square) = self.in_disc();
        point.map(|coordinate| coordinate * radius / square.sqrt())
    }

    /// Marsaglia's polar method.
    fn normal(&mut self) -> f64 {
        self.spare_normal.take().unwrap_or_else(|| {
            let ([x, y], square) = self.in_disc();
            let scale = (-2.0 * libm::log(square) / square).sqrt();
            self.spare_normal = Some(y * scale);
            x * scale
        })
    }
}
