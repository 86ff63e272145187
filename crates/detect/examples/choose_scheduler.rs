//! Fits and scores in each of the five modes. They differ in time, and in nothing else.

use std::error::Error;
use std::time::Instant;

use isogrove_detect::table::Recipe;
use isogrove_detect::{IsolationForest, Mode, Pool};

fn main() -> Result<(), Box<dyn Error>> {
    let x = Recipe { rows: 100_000, ..Recipe::default() }.generate(&Pool::sequential())?.matrix;
    for mode in Mode::ALL {
        let pool = Pool::builder(mode).workers(2).build()?;
        let start = Instant::now();
        let scores = IsolationForest::new().fit_on(&x, &pool)?.score_on(&x, &pool)?;
        println!(
            "{:<13}{:>10.2?}  sum {}",
            mode.name(),
            start.elapsed(),
            scores.iter().sum::<f64>()
        );
    }
    Ok(())
}
