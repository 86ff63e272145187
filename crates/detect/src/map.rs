//! A grid of rows over two features, on which a model can be drawn.

use isogrove_data::{Block, column_ranges, median, merge_ranges};
use isogrove_scheduler::Pool;
use ndarray::Array2;

use crate::rows::ensure_room;
use crate::{BestFit, Error, Model, Threshold};

/// The most points on a side of a [`Grid`].
const MAX_RESOLUTION: usize = 4096;
/// The most values in the points of one task.
const TASK_VALUES: usize = 1 << 18;

/// Evenly spaced points over two features, with every other feature at its median.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The two features, across and up.
    pub features: [usize; 2],
    /// The values of each, ascending, both ends included.
    pub axes: [Vec<f64>; 2],
    typical: Vec<f64>,
}

impl Grid {
    /// An error if the model's detector cannot be mapped.
    pub fn suits(model: &Model) -> Result<(), Error> {
        model.allow("map")
    }

    /// Covers the rows that `model` keeps for `groups`, and `margin` times their range more.
    pub fn over(
        model: &Model,
        groups: &[usize],
        features: [usize; 2],
        margin: f64,
        resolution: usize,
    ) -> Result<Self, Error> {
        Self::suits(model)?;
        let width = model.schema.features.len();
        let are_two = features[0] != features[1] && features.iter().all(|&feature| feature < width);
        let rule = "two different features of the model";
        Error::check_setting(are_two, "features", rule, format_args!("{features:?}"))?;
        let is_sound = (0.0..=1e6).contains(&margin);
        Error::check_setting(is_sound, "margin", "from 0 to 1000000", format_args!("{margin:?}"))?;
        let rule = format_args!("from 2 to {MAX_RESOLUTION}");
        let is_sound = (2..=MAX_RESOLUTION).contains(&resolution);
        Error::check_setting(is_sound, "resolution", rule, resolution)?;
        // Besides its score, a point is drawn or written.
        ensure_room(resolution * resolution, 8, "for the map")?;

        let kept = Vec::from_iter(groups.iter().filter_map(|&own| model.groups.get(own)?.sample()));
        if kept.is_empty() {
            return Err(Error::NoSample);
        }
        let ranges = merge_ranges(width, kept.iter().map(|&rows| column_ranges(rows)));
        let values =
            |feature| Vec::from_iter(kept.iter().flat_map(|rows| rows.column(feature)).copied());
        Ok(Self {
            features,
            axes: features.map(|feature| axis(ranges[feature], margin, resolution)),
            typical: (0..width).map(|feature| median(&mut values(feature))).collect(),
        })
    }

    /// The value of each feature where it is not one of the two.
    pub fn typical(&self) -> &[f64] {
        &self.typical
    }

    /// The score of each point in one of the model's groups. Points run across first, from the
    /// bottom up.
    pub fn scores(&self, model: &Model, group: usize, pool: &Pool) -> Result<Vec<f64>, Error> {
        let group = &model.groups[group];
        let score = |points: Array2<f64>| group.score(points.view(), model.missing(), pool);
        Ok(self.visit(pool, score)?.concat())
    }

    /// [`Model::categorize`] for each point.
    pub fn categorize(
        &self,
        model: &Model,
        limit: Option<Threshold>,
        pool: &Pool,
    ) -> Result<BestFit, Error> {
        let parts =
            self.visit(pool, |points| model.categorize(&Block::new(points), limit, pool))?;
        Ok(BestFit {
            groups: parts.iter().flat_map(|part| &part.groups).copied().collect(),
            scaled_scores: parts.into_iter().flat_map(|part| part.scaled_scores).collect(),
        })
    }

    fn visit<T: Send>(
        &self,
        pool: &Pool,
        work: impl Fn(Array2<f64>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let ([across, up], width) = (&self.axes, self.typical.len());
        let (count, task_points) = (across.len() * up.len(), TASK_VALUES.div_ceil(width).min(2048));
        pool.try_map("map", (0..count).step_by(task_points), |first| {
            let shape = (task_points.min(count - first), width);
            work(Array2::from_shape_fn(shape, |(point, feature)| match feature {
                _ if feature == self.features[0] => across[(first + point) % across.len()],
                _ if feature == self.features[1] => up[(first + point) / across.len()],
                _ => self.typical[feature],
            }))
        })
    }
}

fn axis([low, high]: [f64; 2], margin: f64, points: usize) -> Vec<f64> {
    // Halves, because a range can overflow. A constant feature still needs some width.
    let half_range = if low < high { high / 2.0 - low / 2.0 } else { 0.5f64.max(low.abs() * 1e-6) };
    let reach = half_range * (1.0 + margin);
    let point = |index| {
        low.midpoint(high) + reach.min(f64::MAX) * (2.0 * index as f64 / (points - 1) as f64 - 1.0)
    };
    (0..points).map(|index| point(index).clamp(f64::MIN, f64::MAX)).collect()
}
