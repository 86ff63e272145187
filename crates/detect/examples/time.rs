//! Times the library on a table, warm, as `benchmark/peers` times its rivals.
//!
//! `time TABLE DETECTOR WORKERS [SETTINGS]` prints the median seconds of fitting and of scoring.
//! `SETTINGS` is JSON, such as `{"trees": 1000}`.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use isogrove_detect::Settings;
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::ReadOptions;
use serde_json::{Map, Value, json};

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: isogrove_detect::data::memory::HugePages =
    isogrove_detect::data::memory::HugePages;

type Outcome<T> = Result<T, Box<dyn Error>>;

const SPELL: Duration = Duration::from_millis(300);
const LEAST_RUNS: usize = 3;

fn main() -> Outcome<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [path, name, workers, changes @ ..] = &words[..] else {
        return Err("usage: time TABLE DETECTOR WORKERS [SETTINGS]".into());
    };
    let mut options: Map<String, Value> =
        serde_json::from_str(changes.first().map_or("{}", |all| all))?;
    let pool = Pool::new(Mode::WorkStealing, workers.parse()?)?;
    let table = isogrove_table::read(path, &ReadOptions::default(), &pool)?;

    let (mut fitting, mut scoring, start) = (Vec::new(), Vec::new(), Instant::now());
    while fitting.len() < LEAST_RUNS || start.elapsed() < SPELL {
        // With one seed, every fit would draw the same rows and find them in the cache.
        options.insert("seed".into(), fitting.len().into());
        let settings = Settings::named(name, options.clone())?.keep_sample(false);
        let clock = Instant::now();
        let fitted = settings.fit_on(&table, &pool)?;
        fitting.push(clock.elapsed());
        let clock = Instant::now();
        black_box(fitted.score_on(&table, &pool)?);
        scoring.push(clock.elapsed());
    }
    let [fit, score] = [fitting, scoring].map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64()
    });
    println!("{}", json!({ "fit": fit, "score": score }));
    Ok(())
}
