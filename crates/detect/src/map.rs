//! A grid of rows over two features, on which a model can be drawn.

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};

use crate::medians::median;
use crate::{Error, Job, Model};

/// The most points on a side of a [`Grid`].
pub const MAX_RESOLUTION: usize = 4096;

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
        model.judge.settings.detector.allow(Job::Map)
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
        let width = model.judge.features();
        let are_two = features[0] != features[1] && features.iter().all(|&feature| feature < width);
        Error::check_setting(
            are_two,
            "features",
            "two different features of the model",
            format_args!("{features:?}"),
        )?;
        Error::check_setting(
            (0.0..=1e6).contains(&margin),
            "margin",
            "from 0 to 1000000",
            format_args!("{margin:?}"),
        )?;
        let rule = format_args!("from 2 to {MAX_RESOLUTION}");
        Error::check_setting(
            (2..=MAX_RESOLUTION).contains(&resolution),
            "resolution",
            rule,
            resolution,
        )?;

        let kept: Vec<_> = groups.iter().filter_map(|&group| model.reservoirs.get(group)).collect();
        if kept.is_empty() {
            return Err(Error::NoRows);
        }
        let values =
            |feature| Vec::from_iter(kept.iter().flat_map(|rows| rows.column(feature)).copied());
        Ok(Self {
            features,
            axes: features.map(|feature| axis(&values(feature), margin, resolution)),
            typical: (0..width).map(values).map(median).collect(),
        })
    }

    /// The value of each feature where it is not one of the two.
    pub fn typical(&self) -> &[f64] {
        &self.typical
    }

    /// Hands the points to `work` a band at a time, and returns its results in order. Points run
    /// across first, from the bottom up.
    pub fn visit<T: Send>(
        &self,
        pool: &Pool,
        work: impl Fn(ArrayView2<f64>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let [across, up] = &self.axes;
        pool.try_map("map", up.chunks(2048usize.div_ceil(across.len())), |band| {
            let shape = (band.len() * across.len(), self.typical.len());
            let points = Array2::from_shape_fn(shape, |(point, feature)| match feature {
                _ if feature == self.features[0] => across[point % across.len()],
                _ if feature == self.features[1] => band[point / across.len()],
                _ => self.typical[feature],
            });
            work(points.view())
        })
    }
}

fn axis(values: &[f64], margin: f64, points: usize) -> Vec<f64> {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    // Halves, because a range can overflow. A constant feature still needs some width.
    let half_range = if low < high { high / 2.0 - low / 2.0 } else { 0.5f64.max(low.abs() * 1e-6) };
    let reach = half_range * (1.0 + margin);
    let point = |index| {
        low.midpoint(high) + reach.min(f64::MAX) * (2.0 * index as f64 / (points - 1) as f64 - 1.0)
    };
    (0..points).map(|index| point(index).clamp(f64::MIN, f64::MAX)).collect()
}
