//! `score_stream OLD NEW` fits on one table and prints the flagged rows of another, in bounded memory.
//! `NEW` may be `-`, for standard input.

use std::error::Error;

use isogrove_detect::table::ReadOptions;
use isogrove_detect::{Auto, Files, Mode, Pool};

fn main() -> Result<(), Box<dyn Error>> {
    let [old, new] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: score_stream OLD NEW".into());
    };
    let pool = &Pool::builder(Mode::WorkStealing).build()?;
    let training = Files::new([old], ReadOptions::default()).open(pool)?;
    let model = Auto::new().fit_on(&training, pool)?;

    Files::new([new], ReadOptions::default()).for_model(&model).stream(pool, |_, batch| {
        let block = batch.block();
        let scored = model.assess(&block, None, pool)?;
        for reason in model.reasons(&block, &scored, &Vec::from_iter(scored.flagged()), pool)? {
            println!(
                "row {}: {}",
                batch.first_row() + reason.row as u64,
                reason.values[0].sentence
            );
        }
        Ok(())
    })
}
