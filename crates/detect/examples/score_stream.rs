//! `score_stream OLD NEW` fits on one table and prints the flagged rows of another, in bounded memory.
//! `NEW` may be `-`, for standard input.

use std::error::Error;

use isogrove_detect::table::ReadOptions;
use isogrove_detect::{Files, IsolationForest, Mode, Pool};

fn main() -> Result<(), Box<dyn Error>> {
    let [old, new] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: score_stream OLD NEW".into());
    };
    let pool = &Pool::builder(Mode::WorkStealing).build()?;
    let training = Files::new([old], ReadOptions::default()).open(pool)?;
    let model = IsolationForest::new().fit_on(&training, pool)?;

    Files::new([new], ReadOptions::default()).for_model(&model).stream(pool, |_, batch| {
        let scored = model.assess(&batch.block(), None, pool)?;
        for row in scored.flagged() {
            println!("row {} scores {:.3}", batch.first_row() + row as u64, scored.scores[row]);
        }
        Ok(())
    })
}
