//! A detector of your own: the distance from the mean row. Thresholds, categories, gaps, explanations,
//! updates, checks and streams need nothing more from it.

use isogrove_detect::extend::{Detector, Rows, Scorer};
use isogrove_detect::ndarray::{Array1, ArrayView2, Axis};
use isogrove_detect::{Error, Pool, Settings};

#[derive(Debug)]
struct DistanceFromMean;

#[derive(Debug)]
struct Mean(Array1<f64>);

impl Detector for DistanceFromMean {
    fn name(&self) -> &'static str {
        "distance"
    }

    fn fit_rows(&self, rows: &Rows, _: &Pool) -> Result<Box<dyn Scorer>, Error> {
        Ok(Box::new(Mean(rows.matrix()?.mean_axis(Axis(0)).ok_or(Error::NoRows)?)))
    }
}

impl Scorer for Mean {
    fn score(&self, rows: ArrayView2<f64>, _: &Pool) -> Result<Vec<f64>, Error> {
        let distances = rows.outer_iter().map(|row| (&row - &self.0).pow2().sum().sqrt());
        Ok(distances
            .map(|distance| if distance.is_finite() { distance } else { f64::NAN })
            .collect())
    }
}

fn main() -> Result<(), Error> {
    let x = Vec::from_iter((0..200).map(|row| [f64::from(row % 5), f64::from(row % 7)]));
    let model = Settings::new(DistanceFromMean).fit(&x)?;
    let scored = model.flag(&[[2.0, 3.0], [60.0, 3.0]])?;
    println!("flagged rows: {:?}", Vec::from_iter(scored.flagged()));
    Ok(())
}
