//! A grid of rows over two features, on which a model can be drawn.

use isogrove_data::{Block, Kind, column_ranges, incomplete_rows, median, merge_ranges};
use isogrove_scheduler::Pool;
use ndarray::Array2;

use crate::reason::{quoted, show_value};
use crate::rows::ensure_room;
use crate::{BestFit, Error, Model, Threshold};

/// The most points on a side of a [`Grid`].
const MAX_RESOLUTION: usize = 4096;
/// The most values in the points of one task.
const TASK_VALUES: usize = 1 << 18;

/// Evenly spaced points over two features, with every other feature at its median or its commonest level.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The two features, across and up.
    pub features: [usize; 2],
    /// The values of each, ascending, both ends included.
    pub axes: [Vec<f64>; 2],
    typical: Vec<f64>,
    held: Vec<String>,
}

impl Grid {
    /// An error if the model's detector cannot be mapped.
    pub fn suits(model: &Model) -> Result<(), Error> {
        model.allow("map")
    }

    /// Covers the training rows of `groups`, and `margin` times their range more.
    pub fn over(
        model: &Model,
        groups: &[usize],
        features: [usize; 2],
        margin: f64,
        resolution: usize,
        pool: &Pool,
    ) -> Result<Self, Error> {
        Self::suits(model)?;
        let width = model.schema.features.len();
        let is_number =
            |&at: &usize| at < width && model.schema.features[at].kind != Kind::Category;
        let are_two = features[0] != features[1] && features.iter().all(is_number);
        let rule = "two different features of the model that are not categories";
        Error::check_setting(are_two, "features", rule, format_args!("{features:?}"))?;
        let is_sound = (0.0..=1e6).contains(&margin);
        Error::check_setting(is_sound, "margin", "from 0 to 1000000", format_args!("{margin:?}"))?;
        let rule = format_args!("from 2 to {MAX_RESOLUTION}");
        let is_sound = (2..=MAX_RESOLUTION).contains(&resolution);
        Error::check_setting(is_sound, "resolution", rule, resolution)?;
        // Besides its score, a point is drawn or written.
        ensure_room(resolution * resolution, 8, "for the map")?;

        let groups = Vec::from_iter(groups.iter().filter_map(|&own| model.groups.get(own)));
        let profiles = groups.iter().map(|group| Ok(model.columns(group, pool)?.0));
        let profiles = profiles.collect::<Result<Vec<_>, Error>>()?;
        let first = profiles.first().ok_or(Error::NoRows)?;
        // A model that keeps rows has their exact range, and the others a rounded one.
        let ranges = groups.iter().zip(&profiles).map(|(group, all)| match group.sample() {
            Some(rows) if incomplete_rows(rows).next().is_none() => column_ranges(rows),
            _ => all.iter().map(|own| own.range).collect(),
        });
        let ranges = merge_ranges(width, ranges);
        let typical = |feature: usize| match first[feature].levels.first() {
            Some(_) => first[feature].typical(),
            None => median(&mut Vec::from_iter(profiles.iter().map(|all| all[feature].median))),
        };
        let held = |feature: usize| {
            let (column, level) = (&model.schema.features[feature], first[feature].levels.first());
            let value =
                level.map_or_else(|| show_value(column, typical(feature)), |own| quoted(&own.name));
            format!("{column} = {value}")
        };
        Ok(Self {
            held: (0..width).filter(|feature| !features.contains(feature)).map(held).collect(),
            features,
            axes: features.map(|feature| axis(ranges[feature], margin, resolution)),
            typical: (0..width).map(typical).collect(),
        })
    }

    /// Each feature that is not one of the two, with its value, as in `depth = 3.5`.
    pub fn held(&self) -> &[String] {
        &self.held
    }

    /// The score of each point in one of the model's groups. Points run across first, from the
    /// bottom up.
    pub fn scores(&self, model: &Model, group: usize, pool: &Pool) -> Result<Vec<f64>, Error> {
        let group = &model.groups[group];
        let score = |points: Array2<f64>| model.score_cells(group, points.view(), &|_| None, pool);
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
