//! Replacing files safely.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use isogrove_table::{Error, Output, Recipe};
use tempfile::tempdir;

use crate::pools;

fn replace(path: impl AsRef<Path>, text: &str) {
    let mut output = Output::create(path).unwrap();
    output.write_bytes(text.as_bytes()).unwrap();
    output.commit_durably().unwrap();
}

#[test]
fn an_abandoned_output_leaves_the_earlier_file_and_nothing_else() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("out.csv");
    replace(&path, "earlier");
    let mut output = Output::create(&path).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    output.write_bytes(b"half").unwrap();
    drop(output);
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn permissions_are_those_of_a_plain_write() {
    let folder = tempdir().unwrap();
    let (ours, plain) = (folder.path().join("ours"), folder.path().join("plain"));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    replace(&ours, "new");
    assert_eq!(mode(&ours), mode(&plain));
    fs::set_permissions(&ours, Permissions::from_mode(0o640)).unwrap();
    replace(&ours, "newer");
    assert_eq!(mode(&ours), 0o640);
}

#[test]
fn a_link_stays_a_link() {
    let folder = tempdir().unwrap();
    let link = folder.path().join("link");
    symlink("target", &link).unwrap();
    for text in ["created", "replaced"] {
        replace(&link, text);
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(folder.path().join("target")).unwrap(), text);
    }
}

#[test]
fn a_named_pipe_is_written_in_place() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    std::thread::scope(|scope| {
        scope.spawn(|| replace(&path, "through"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "through");
    });
}

#[test]
fn unwritable_paths_fail_at_once() {
    let folder = tempdir().unwrap();
    for path in ["", "absent/out.csv", "absent/"] {
        assert!(
            matches!(Output::create(folder.path().join(path)), Err(Error::Write { .. })),
            "{path}"
        );
    }
}

#[test]
fn an_input_is_refused_under_any_name() {
    let folder = tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::write(at("in"), "1").unwrap();
    fs::write(at("other"), "1").unwrap();
    symlink("in", at("soft")).unwrap();
    fs::hard_link(at("in"), at("hard")).unwrap();
    for name in ["./in", "soft", "hard"] {
        let output = Output::create_apart_from(at(name), [at("in")]);
        assert!(matches!(output, Err(Error::OutputIsInput { .. })), "{name}");
    }
    assert!(Output::create_apart_from(at("other"), [at("in")]).is_ok());
}

#[test]
fn a_pipe_that_closes_in_mid_table_is_recognised_on_every_pool() {
    for pool in pools() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let output = Output::create(format!("/dev/fd/{}", writer.as_raw_fd())).unwrap();
        std::thread::spawn(move || std::io::Read::read_exact(&mut reader, &mut [0; 1000]));
        let recipe = Recipe { rows: 100_000, ..Recipe::default() };
        assert!(recipe.write_csv(output, &pool).unwrap_err().is_closed_pipe());
    }
}

#[test]
fn writes_of_any_size_arrive_whole_and_take_no_more_room_than_they_need() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut expected) = (folder.path().join("large"), Vec::new());
    let mut output = Output::create(&path).unwrap();
    for length in [0, 1, 65_535, 65_536, 70_000, 3, 2_000_000, 200_001, 0, 17] {
        let bytes = Vec::from_iter((expected.len()..).take(length).map(|at| (at % 251) as u8));
        output.write_bytes(&bytes).unwrap();
        expected.extend(bytes);
    }
    output.commit().unwrap();
    assert!(std::fs::read(&path).unwrap() == expected);
    #[cfg(unix)]
    assert!(std::os::unix::fs::MetadataExt::blocks(&path.metadata().unwrap()) * 512 < 5_000_000);
}

#[test]
fn a_transaction_that_cannot_finish_restores_every_file() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new, blocked] = ["old", "new", "blocked"].map(|name| folder.path().join(name));
    std::fs::write(&old, "earlier").unwrap();
    let transaction = isogrove_table::Transaction::default();
    for path in [&old, &new, &blocked] {
        let mut output = Output::create(path).unwrap().joining(&transaction);
        output.write_bytes(b"later").unwrap();
        output.commit().unwrap();
    }
    std::fs::create_dir(&blocked).unwrap();
    assert!(transaction.commit().unwrap_err().to_string().contains("blocked"));
    assert_eq!(std::fs::read_to_string(old).unwrap(), "earlier");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}
