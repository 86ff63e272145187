//! Times the library on a table, warm, as `benchmark/peers` times its rivals.
//!
//! `time TABLE DETECTOR WORKERS [SETTINGS]` prints the median seconds of fitting and of scoring.
//! `SETTINGS` is JSON, such as `{"trees": 1000}`.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use isogrove_detect::{Detector, Rows};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::ReadOptions;
use serde_json::{Map, Value, json};

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: isogrove_detect::HugePages = isogrove_detect::HugePages;

type Outcome<T> = Result<T, Box<dyn Error>>;

const SPELL: Duration = Duration::from_millis(300);
const LEAST_RUNS: usize = 3;

fn main() -> Outcome<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [path, name, workers, changes @ ..] = &words[..] else {
        return Err("usage: time TABLE DETECTOR WORKERS [SETTINGS]".into());
    };
    let usual = Detector::all().into_iter().find(|detector| detector.name() == name);
    let mut settings = json!(usual.ok_or("unknown detector")?);
    for change in changes {
        for (key, value) in serde_json::from_str::<Map<String, Value>>(change)? {
            settings[name][key] = value;
        }
    }
    let pool = Pool::new(Mode::WorkStealing, workers.parse()?)?;
    let table = isogrove_table::read(path, &ReadOptions::default(), &pool)?;
    let rows = Rows::with_unusable(table.matrix(), table.unusable());

    let (mut fitting, mut scoring, start) = (Vec::new(), Vec::new(), Instant::now());
    while fitting.len() < LEAST_RUNS || start.elapsed() < SPELL {
        // With one seed, every fit would draw the same rows and find them in the cache.
        settings[name]["seed"] = fitting.len().into();
        let detector: Detector = serde_json::from_value(settings.clone())?;
        let clock = Instant::now();
        let fitted = detector.fit(&rows, &pool)?;
        fitting.push(clock.elapsed());
        let clock = Instant::now();
        black_box(fitted.score(table.matrix(), &pool)?);
        scoring.push(clock.elapsed());
    }
    let [fit, score] = [fitting, scoring].map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64()
    });
    println!("{}", json!({ "fit": fit, "score": score }));
    Ok(())
}
