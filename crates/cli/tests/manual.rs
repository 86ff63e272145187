//! The manual's commands work, and its links lead somewhere.
#![cfg(unix)]

mod common;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use common::Folder;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let folders = [".", "docs", "datasets", "benchmark/peers"].map(|folder| root().join(folder));
    let files = folders.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The files that the manual takes a reader to have.
fn readers_folder() -> Folder {
    let folder = Folder::new();
    for name in ["datasets", "more"] {
        fs::create_dir(folder.path(name)).unwrap();
    }
    for example in ["datasets/small_gaussian.csv", "datasets/orders.csv"] {
        fs::copy(root().join(example), folder.path(example)).unwrap();
    }
    let names = ["data", "old", "new", "january", "february", "orders", "labelled", "more/other"];
    for (seed, name) in names.iter().enumerate() {
        folder.run(&format!("generate -rows 1000 -features 3 -seed {seed} -output {name}.csv"));
    }
    let rows = |header: &str, cells: fn(u32) -> [u32; 2]| {
        let lines = (1..500).map(cells).map(|[first, second]| format!("{first},{second}\n"));
        String::from_iter(iter::once(format!("{header}\n")).chain(lines))
    };
    folder.write("rivers.csv", rows("rainfall,runoff", |i| [i, i + i * 37 % 200]));
    folder.write("plants.csv", rows("height,species", |i| [i % 3 * 50 + i % 40, i % 3]));
    folder.write("people.csv", rows("calls_in,calls_out", |i| [1 + 40 / (1 + i % 41), i * i % 7]));
    folder
}

#[track_caller]
fn run(folder: &Folder, script: &str) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_isogrove")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let hurried =
        script.replace("isogrove bench", "isogrove bench --part 0 --seconds 0.01 --min-runs 2");
    let mut shell = Command::new("bash");
    shell.args(["-ec", &hurried]).env("PATH", path).current_dir(folder.path(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_commands_run() {
    let mut count = 0;
    for (_, page) in pages() {
        // The other blocks build, install, download or need a cluster.
        for block in blocks(&page, "sh").into_iter().filter(|block| block.starts_with("isogrove")) {
            let folder = readers_folder();
            folder.write("sweep.toml", blocks(&page, "toml").concat());
            run(&folder, block);
            count += 1;
        }
    }
    assert!(count >= 12, "only {count} blocks were found");
}

#[test]
fn every_command_has_examples_that_run() {
    let section = |help: &str, heading: &str| -> String {
        help.split_once(heading).expect(heading).1.split("\n\n").next().unwrap().into()
    };
    let folder = readers_folder();
    let commands = section(&folder.run("--help").stdout, "Commands:\n");
    let names = commands.lines().map(|line| line.split_whitespace().next().unwrap());
    for name in names.filter(|&name| name != "help") {
        run(&folder, &section(&folder.run(&format!("{name} --help")).stdout, "Examples:\n"));
    }
}

#[test]
fn the_links_lead_somewhere() {
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    for (name, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { name.clone() } else { name.with_file_name(file) };
            assert!(target.exists(), "{name:?}: {link}");
            if !part.is_empty() {
                let text = fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|heading| anchor(heading) == part), "{name:?}: {link}");
            }
        }
    }
}

#[test]
fn a_wrong_call_gets_a_suggestion() {
    let folder = Folder::new();
    folder.write("data.csv", "1\n");
    folder.fails("data.csv", 2, &["--input"]);
    folder.fails("--input data.csv --model m.iso", 2, &["isogrove score"]);
    folder.fails("--input data.csv --tres 5", 2, &["--trees"]);
    folder.fails("--input data.csv --mode bps", 2, &["bsp"]);
    folder.fails("scor", 2, &["score"]);
}

#[test]
fn completions_know_the_commands_and_the_default_options() {
    let folder = Folder::new();
    folder.write("script", folder.run("completions bash").stdout);
    for (typed, offered) in [
        ("categ", "categorize"),
        ("--tre", "--trees"),
        ("check --wa", "--warn"),
        ("score --mode ra", "rayon"),
    ] {
        let ask = format!(
            "source ./script; COMP_WORDS=(isogrove {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _isogrove isogrove ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}
             echo ${{COMPREPLY[*]}}"
        );
        let mut bash = Command::new("bash");
        bash.args(["-c", &ask]).current_dir(folder.path(""));
        assert_eq!(folder.finish(bash, 0, "").stdout.trim(), offered);
    }
}
