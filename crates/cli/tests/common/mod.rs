//! Runs the built program in a folder of its own.
#![allow(dead_code, reason = "each test file uses a part")]

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use tempfile::TempDir;

pub struct Folder(TempDir);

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
        Self(TempDir::new().unwrap())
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
