//! Faults leave earlier files whole, and work that is too large is refused.
#![cfg(target_os = "linux")]

mod common;

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::{fs, thread, time::Duration};

use common::Folder;

fn with_model() -> Folder {
    let folder = Folder::new();
    folder.run("generate --rows 2000 --features 2 --output in.csv");
    folder.run("fit --input in.csv --model m.iso --updatable");
    folder
}

/// Runs a shell script in which `$0` is the program, and gives its standard error.
fn shell(folder: &Folder, script: &str, status: i32) -> String {
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path("")).args(["-c", script, env!("CARGO_BIN_EXE_isogrove")]);
    folder.finish(shell, status, "").stderr
}

fn draft_bytes(folder: &Folder) -> Option<u64> {
    let mut files = folder.path("").read_dir().unwrap().flatten();
    let draft = files.find(|file| file.file_name().to_string_lossy().ends_with(".tmp"))?;
    Some(draft.metadata().ok()?.len())
}

#[test]
fn a_write_that_fails_midway_leaves_the_earlier_file() {
    let folder = with_model();
    folder.write("out.csv", "earlier");
    folder.write("out.parquet", "earlier");
    for (line, file) in
        [("--output", "out.csv"), ("--output", "out.parquet"), ("update --model", "m.iso")]
    {
        let earlier = fs::read(folder.path(file)).unwrap();
        let message = shell(
            &folder,
            &format!("trap '' XFSZ; ulimit -f 8; \"$0\" {line} {file} --input in.csv"),
            1,
        );
        assert!(message.contains(&format!("cannot write {file}")), "{message}");
        assert_eq!(fs::read(folder.path(file)).unwrap(), earlier);
        assert_eq!(draft_bytes(&folder), None);
    }
    folder.fails("--input in.csv --output /dev/full", 1, &["No space left"]);
}

#[test]
fn an_unwritable_output_is_noticed_before_the_input_is_read() {
    let folder = with_model();
    folder.fails("--input absent.csv --output in.csv/out.csv", 1, &["cannot write"]);
    folder.fails("fit --input absent.csv --model absent/m.iso", 1, &["cannot write"]);
    folder.fails("score --input in.csv --model m.iso --output ./m.iso", 2, &["same file"]);
}

#[test]
fn a_signal_in_mid_write_leaves_the_earlier_file_and_only_a_kill_leaves_a_draft() {
    let folder = with_model();
    folder.write("out.csv", "earlier");
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        // A test run in the background inherits an ignored SIGINT.
        let mut command = Command::new("env");
        command
            .args(["--default-signal", env!("CARGO_BIN_EXE_isogrove")])
            .current_dir(folder.path(""));
        command.args("score --model m.iso --input - --output out.csv".split(' '));
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(folder.read("in.csv").as_bytes()).unwrap();
        while draft_bytes(&folder).unwrap_or(0) == 0 {
            assert!(child.try_wait().unwrap().is_none());
            thread::sleep(Duration::from_millis(5));
        }
        shell(&folder, &format!("kill -{signal} {}", child.id()), 0);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.read("out.csv"), "earlier");
        assert_eq!(draft_bytes(&folder).is_some(), signal == libc::SIGKILL);
    }
}

#[test]
fn devices_and_named_pipes_are_used_as_they_are() {
    let folder = with_model();
    folder.run("--input in.csv --output /dev/null");
    folder.run("--input in.csv --output plain.csv");
    let script = "mkfifo from to; cat in.csv > from & cat to > piped.csv & \"$0\" --input from --output to && wait && test -p to";
    shell(&folder, script, 0);
    assert_eq!(folder.read("piped.csv"), folder.read("plain.csv"));
}

#[test]
fn what_cannot_fit_in_memory_is_refused_with_the_way_out() {
    let folder = with_model();
    folder.write("long.csv", "1,2\n".repeat(8_000_000));
    let capped = |line| shell(&folder, &format!("ulimit -v 300000; \"$0\" --workers 1 {line}"), 1);
    assert!(capped("--input long.csv").contains("`fit` and `score`"));
    assert!(capped("--input in.csv --trees 1000000").contains("lower --trees or --sample"));
    assert!(folder.run("--input in.csv --verbose").stderr.contains("bytes a row"));
}

#[test]
fn each_limit_is_named_when_it_is_passed() {
    let folder = with_model();
    folder.fails("--input in.csv --trees 1000001", 2, &["trees"]);
    folder.fails("--input in.csv --sample 100000001", 2, &["sample"]);
    folder.fails("--input in.csv --workers 4097", 2, &["4096"]);
    folder.write("wide.csv", "1,".repeat(300_000));
    folder.fails("--input wide.csv", 1, &["250000 columns"]);
    folder.write("line.csv", "x".repeat(9 << 20));
    folder.fails("--input line.csv", 1, &["8 MiB"]);
}

#[test]
fn a_command_that_fails_changes_none_of_its_outputs() {
    let folder = with_model();
    folder.run("fit --input in.csv --model m.iso --updatable");
    folder.write("out.csv", "earlier");
    let model = fs::read(folder.path("m.iso")).unwrap();
    for call in
        ["update --model m.iso", "detect --output out.csv", "score --model m.iso --output out.csv"]
    {
        folder.fails(&format!("{call} --input in.csv --summary /dev/full"), 1, &["/dev/full"]);
        let mut command = folder.command(&format!("{call} --input in.csv --summary new.json"));
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        assert_eq!(command.stdout(full).output().unwrap().status.code(), Some(1));
    }
    for call in [
        "--input in.csv --output m.iso",
        "--input in.csv --summary m.iso",
        "generate --output m.iso",
    ] {
        folder.fails(call, 2, &["m.iso is a model"]);
    }
    assert_eq!(fs::read(folder.path("m.iso")).unwrap(), model);
    assert_eq!(folder.read("out.csv"), "earlier");
    assert!(!folder.path("new.json").exists() && draft_bytes(&folder).is_none());
}

#[test]
fn a_second_update_waits_for_the_first() {
    let folder = with_model();
    folder.run("fit --input in.csv --model m.iso --updatable");
    fs::copy(folder.path("m.iso"), folder.path("twice.iso")).unwrap();
    let held = fs::File::open(folder.path("m.iso")).unwrap();
    held.lock().unwrap();
    let waiting = [(); 2].map(|()| {
        let mut command = folder.command("update --input in.csv --model m.iso");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut note = String::new();
        let mut notes = std::io::BufReader::new(child.stderr.as_mut().unwrap());
        std::io::BufRead::read_line(&mut notes, &mut note).unwrap();
        assert!(note.contains("waiting"), "{note}");
        child
    });
    drop(held);
    for mut child in waiting {
        assert!(child.wait().unwrap().success());
        folder.run("update --input in.csv --model twice.iso");
    }
    assert!(fs::read(folder.path("m.iso")).unwrap() == fs::read(folder.path("twice.iso")).unwrap());
}

#[test]
fn a_summary_outlives_the_reader_of_the_table() {
    let folder = with_model();
    folder.run("generate --rows 30000 --output long.csv");
    let mut command = folder.command("--input long.csv --output - --summary s.json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.json("s.json")["rows"], 30000);
}
