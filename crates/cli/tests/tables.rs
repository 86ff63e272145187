//! Tables as people save them give the scores of the clean file, and their text stays text.

mod common;

use common::{Folder, cells};

const DETECT: &str = "--label label --trees 10 --output - --input";
const SCORE: &str = "score --model m.iso --label label --input";

/// The clean table, with `price` writing the cents of its first feature.
fn table(price: impl Fn(u32) -> String) -> String {
    let row = |row: u32| {
        format!("t{row},{},{},{}\n", price(row * row * 7 % 900), row * 13 % 17, u8::from(row == 9))
    };
    "town,price,size,label\n".to_owned() + &(0..20).map(row).collect::<String>()
}

fn dollars(cents: u32) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

#[test]
fn every_form_gives_the_scores_of_the_clean_file() {
    let clean = table(dollars);
    let (header, body) = clean.split_once('\n').unwrap();
    let total = dollars((0..20).map(|row| row * row * 7 % 900).sum());
    let full_width = |c| char::from_u32(u32::from(c) + 0xfee0).unwrap();
    let forms = [
        ("semicolons and decimal commas", clean.replace(',', ";").replace('.', ",")),
        ("tabs", clean.replace(',', "\t")),
        ("pipes", clean.replace(',', "|")),
        ("runs of spaces", clean.replace(',', "   ")),
        ("byte-order mark", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("quotes", table(|cents| format!("\"{}\"", dollars(cents)))),
        ("padding", clean.replace(',', " , ")),
        ("blank rows", clean.replace('\n', "\n\n")),
        ("title", format!("Prices by town\n# exported today\n{clean}")),
        ("trailing separator", clean.replace('\n', ",\n")),
        ("upper case", clean.to_uppercase()),
        ("scientific notation", table(|cents| format!("{cents}E-2"))),
        ("currency", table(|cents| format!("${}", dollars(cents)))),
        ("currency behind", table(|cents| format!("{} €", dollars(cents)))),
        ("percentages", table(|cents| format!("{cents}%"))),
        ("full-width digits", table(|cents| dollars(cents).chars().map(full_width).collect())),
        ("units", format!("{header}\n,$,m²,-\n{body}")),
        ("totals", format!("{clean}Total,{total},,1\n")),
        ("Markdown", format!("```csv\n{clean}```\n")),
        ("dates as days", clean.replace("town", "Date").replace("\nt", "\n453")),
        ("index", clean.replace("town", "").replace("\nt", "\n")),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = clean
        .replace("\nt", "\n~")
        .bytes()
        .map(|byte| if byte == b'~' { 0xe9 } else { byte })
        .collect();
    let forms = forms.map(|(name, text)| (name, text.into_bytes())).into_iter();

    let folder = Folder::new();
    folder.write("clean.csv", &clean);
    folder.run("fit --input clean.csv --model m.iso --trees 10");
    let outputs = |file| [DETECT, SCORE].map(|line| folder.run(&format!("{line} {file}")).stdout);
    let expected = outputs("clean.csv");
    assert_eq!(cells(&expected[0]).len(), 21);
    for (name, bytes) in forms.chain([("UTF-16", utf16), ("Latin-1", latin1)]) {
        folder.write("form.csv", bytes);
        assert_eq!(outputs("form.csv"), expected, "{name}");
    }
    assert_eq!(
        folder.finish(folder.command(&format!("{DETECT} -")), 0, &clean).stdout,
        expected[0]
    );
}

#[test]
fn an_ambiguous_number_names_the_option_that_settles_it() {
    let folder = Folder::new();
    folder.write("in.csv", "a;b\n1,234;1\n2,500;2\n");
    folder.fails("--input in.csv", 1, &["column \"a\"", "--decimal"]);
}

#[test]
fn an_array_gives_the_scores_of_the_same_text() {
    let folder = Folder::new();
    folder.write("in.npz", include_bytes!("../../table/tests/data/labelled-fortran.npz"));
    folder.write("in.csv", "f0,f1,f2,label\n1,20,3,0\n4,50,6,0\n7,80,9,1\n0,110,2,0\n");
    let [array, text] =
        ["npz", "csv"].map(|kind| folder.run(&format!("{DETECT} in.{kind}")).stdout);
    assert_eq!(array, text);
}

#[test]
fn parquet_output_holds_the_rows_of_csv_output() {
    let folder = Folder::new();
    folder.write("in.csv", table(dollars) + "Köln,NA,1,0\n");
    for output in ["out.csv", "out.parquet"] {
        folder.run(&format!("--input in.csv --keep town --label label --output {output}"));
    }
    let back = folder.run("--input out.parquet --keep PointID,AnomalyScore,town --features PointID --format %n,%v --output -");
    let mut back = cells(&back.stdout);
    back.sort_by_key(|row| row[0].parse::<u32>().unwrap());
    assert_eq!(back.len(), 21);
    for (parquet, csv) in back.iter().zip(&folder.table("out.csv")[1..]) {
        let score = parquet[2].parse().map_or(String::new(), |score: f64| format!("{score:.6}"));
        assert_eq!([&parquet[1], &score, &parquet[3]], [&csv[0], &csv[1], &csv[7]]);
    }
}

const HOSTILE: &str = "=name\x1b[2J,x\n=1+1,1\n-1,2\n\"<b>\"\"\x1b[31m\",9\n";

#[test]
fn kept_text_stays_text_in_every_format() {
    let folder = Folder::new();
    folder.write("in.csv", HOSTILE);
    let written = |format: &str| {
        folder
            .run(&format!("--input in.csv --features x --keep 0 --output - --format {format}"))
            .stdout
    };
    let csv = written("csv");
    assert!([",'=name", ",'=1+1\n", ",-1\n"].iter().all(|cell| csv.contains(cell)), "{csv}");
    assert!(written("%v").contains("'=1+1"));
    assert!(written("<p>%v</p>").contains("<p>&lt;b&gt;&quot;\\u{1b}[31m</p>"));
    for (format, key) in [("jsonl", "=name\x1b[2J"), (r#"{"v":"%v"}"#, "v")] {
        let top: serde_json::Value =
            serde_json::from_str(written(format).lines().next().unwrap()).unwrap();
        assert_eq!(top[key], "<b>\"\x1b[31m");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_no_control_characters_from_a_table() {
    let folder = Folder::new();
    folder.write("in.csv", HOSTILE);
    for options in ["--output -", "--output - --format %v", "--output /dev/tty", "--output out.csv"]
    {
        let line = format!(
            "'{}' --input in.csv --features x --keep 0 {options}",
            env!("CARGO_BIN_EXE_isogrove")
        );
        let mut script = std::process::Command::new("script");
        script.current_dir(folder.path("")).args(["-qec", &line, "/dev/null"]);
        let shown = folder.finish(script, 0, "").stdout;
        assert!(
            shown.contains("\\u{1b}[31m")
                && !shown.contains("\x1b[31m")
                && !shown.contains("\x1b[2J"),
            "{shown}"
        );
    }
}
