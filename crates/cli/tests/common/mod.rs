//! Runs the built program in a folder of its own.
#![allow(dead_code, reason = "each test file uses a part")]

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use assert_cmd::Command;
use tempfile::TempDir;

/// Far beyond what any test takes on a busy machine.
const DEADLINE: Duration = Duration::from_secs(600);

/// Also ends the test run if it is still there at the deadline, whatever its test waits for.
pub struct Folder(TempDir, mpsc::Sender<()>);

pub struct Run {
    pub stdout: String,
    pub stderr: String,
}

/// A CSV table, header first.
pub fn cells(text: &str) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

impl Folder {
    pub fn new() -> Self {
        let (alive, dropped) = mpsc::channel();
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        std::thread::spawn(move || {
            if dropped.recv_timeout(DEADLINE) == Err(RecvTimeoutError::Timeout) {
                // The test harness would swallow `eprintln!`.
                let message = format!("{test} has passed its deadline\n");
                let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
                std::process::exit(1);
            }
        });
        Self(TempDir::new().unwrap(), alive)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn table(&self, name: &str) -> Vec<Vec<String>> {
        cells(&self.read(name))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The program, with `line` split at spaces for its arguments.
    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_isogrove"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    pub fn finish(&self, command: std::process::Command, status: i32, stdin: &str) -> Run {
        let finished = Command::from_std(command).write_stdin(stdin).assert().code(status);
        let output = finished.get_output();
        Run {
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn run(&self, line: &str) -> Run {
        self.finish(self.command(line), 0, "")
    }

    /// Checks that `line` exits with `status` and one message, which holds each of `words`.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let stderr = self.finish(self.command(line), status, "").stderr;
        assert_eq!(stderr.matches("error:").count(), 1, "{line}: {stderr}");
        let message = &stderr[stderr.find("error:").unwrap()..];
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {stderr}");
    }
}
