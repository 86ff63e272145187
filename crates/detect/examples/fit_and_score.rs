//! Fits a forest on rows in memory, flags the odd one, and saves the model.

use isogrove_detect::{Error, IsolationForest, Model};

fn main() -> Result<(), Error> {
    let mut x = Vec::from_iter((0..200).map(|row| [f64::from(row % 5), f64::from(row % 7)]));
    x[17] = [60.0, -3.0];

    let model = IsolationForest::new().trees(200).fit(&x)?;
    let scores = model.score(&x)?;
    model.save("m.iso")?;

    for row in Model::load("m.iso")?.flag(&x)?.flagged() {
        println!("row {row} scores {:.3}", scores[row]);
    }
    Ok(())
}
