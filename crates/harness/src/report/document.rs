//! A report's content, and its three forms: for a terminal, as Markdown, and as one HTML page.
//!
//! Any text may hold a user's file name, so each form escapes all of it.

use comfy_table::{CellAlignment, presets};
use isogrove_plot::Picture;
use isogrove_table::printable;

pub const TITLE: &str = "isogrove scaling study";
const STYLE: &str = "\
body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:62rem;margin:2rem auto;padding:0 1rem}\
h2{margin-top:2.5rem;border-top:1px solid #ccc;padding-top:1rem}h2,p{overflow-wrap:anywhere}\
div{overflow-x:auto;margin:1rem 0}table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}\
td,th{padding:.2rem .5rem;text-align:left;border-bottom:1px solid #e0e0e0}.n{text-align:right}td.n{white-space:nowrap}\
.warning{background:#fdf3dc;border-left:4px solid #e69f00;padding:.4rem .8rem}\
summary{cursor:pointer;color:#0b5394}details{margin:1rem 0}a{color:#0b5394}li{margin:.3rem 0;overflow-wrap:anywhere}\
nav ul{columns:2 20rem}nav li{margin:0;break-inside:avoid}figure{margin:1.5rem 0}svg{max-width:100%;height:auto}";

pub enum Block {
    Heading(String),
    Text(String),
    Warning(String),
    Table(Table),
    /// With the stem of its files.
    Figure(String, Picture),
    List(Vec<String>),
    /// The headings that follow. Only the page has it.
    Contents,
    /// A timeline for Perfetto: the stem of its file, and its JSON.
    Trace(String, String),
    /// Blocks that the page shows on request, under a title.
    Fold(String, Vec<Block>),
}

/// Every block, with those of each fold in its place.
pub fn unfolded(blocks: &[Block]) -> Vec<&Block> {
    let each = blocks.iter().map(|block| match block {
        Block::Fold(_, inner) => unfolded(inner),
        _ => vec![block],
    });
    each.flatten().collect()
}

/// The graphs and traces that a report's Markdown links to, and so that were written with it.
pub fn linked_files(markdown: &str) -> Vec<String> {
    let files = |line: &str| {
        let (stem, target) = line.trim_start_matches('!').strip_prefix('[')?.split_once("](")?;
        let endings: &[_] = match target.strip_prefix(stem)? {
            ".svg)" => &["svg", "png"],
            ".json)" if stem.starts_with("trace-") => &["json"],
            _ => return None,
        };
        let is_plain = stem.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c));
        is_plain.then(|| Vec::from_iter(endings.iter().map(|ending| format!("{stem}.{ending}"))))
    };
    let own = markdown.strip_prefix(&format!("# {TITLE}\n")).unwrap_or_default();
    own.lines().filter_map(files).flatten().collect()
}

pub struct Table {
    pub header: Vec<String>,
    /// How many columns at the left are text. The rest are numbers.
    pub labels: usize,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        labels: usize,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), labels, rows: rows.collect() }
    }

    fn plain(&self) -> String {
        let safe =
            |row: &Vec<String>| Vec::from_iter(row.iter().map(|cell| printable(cell).into_owned()));
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(safe(&self.header))
            .add_rows(self.rows.iter().map(safe));
        for column in table.column_iter_mut().skip(self.labels) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        table.trim_fmt()
    }

    fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |", Vec::from_iter(row.iter().map(|cell| as_markdown(cell))).join(" | "))
        };
        let rule = format!(
            "|{}{}",
            "---|".repeat(self.labels),
            "--:|".repeat(self.header.len() - self.labels)
        );
        Vec::from_iter([line(&self.header), rule].into_iter().chain(self.rows.iter().map(line)))
            .join("\n")
    }

    fn html(&self) -> String {
        let line = |row: &Vec<String>, tag: &str| {
            let cell = |(column, text): (usize, &String)| {
                let class = if column < self.labels { "" } else { " class=n" };
                format!("<{tag}{class}>{}</{tag}>", as_html(text))
            };
            format!("<tr>{}</tr>\n", String::from_iter(row.iter().enumerate().map(cell)))
        };
        let body = String::from_iter(self.rows.iter().map(|row| line(row, "td")));
        format!("<div><table>\n{}{body}</table></div>", line(&self.header, "th"))
    }
}

fn as_html(text: &str) -> String {
    html_escape::encode_text(&printable(text)).into_owned()
}

fn as_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        escaped.extend(r"\`*_[]<>|&~#$@/".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

pub fn plain(blocks: &[Block]) -> String {
    let form = |block: &Block| match block {
        Block::Heading(text) => Some(format!("\n{}\n", printable(text))),
        Block::Text(text) => Some(format!("{}\n", printable(text))),
        Block::Warning(text) => Some(format!("Warning: {}\n", printable(text))),
        Block::Table(table) => Some(format!("\n{}\n\n", table.plain())),
        Block::List(items) => {
            Some(items.iter().map(|item| format!("- {}\n", printable(item))).collect())
        }
        Block::Figure(..) | Block::Contents | Block::Trace(..) | Block::Fold(..) => None,
    };
    unfolded(blocks).into_iter().filter_map(form).collect()
}

pub fn markdown(blocks: &[Block]) -> String {
    let form = |block: &Block| match block {
        Block::Heading(text) => format!("\n## {}\n", as_markdown(text)),
        Block::Text(text) => format!("\n{}\n", as_markdown(text)),
        Block::Warning(text) => format!("\n**Warning:** {}\n", as_markdown(text)),
        Block::Table(table) => format!("\n{}\n", table.markdown()),
        Block::Figure(stem, _) => format!("\n![{stem}]({stem}.svg)\n"),
        Block::List(items) => {
            String::from_iter(items.iter().map(|item| format!("\n- {}", as_markdown(item)))) + "\n"
        }
        Block::Trace(stem, _) => format!("\n[{stem}]({stem}.json)\n"),
        Block::Contents | Block::Fold(..) => String::new(),
    };
    format!("# {TITLE}\n{}", String::from_iter(unfolded(blocks).into_iter().map(form)))
}

pub fn html(blocks: &[Block]) -> Result<String, isogrove_plot::Error> {
    Ok(format!(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport content=\"width=device-width\">\n\
         <title>{TITLE}</title>\n<style>{STYLE}</style>\n<h1>{TITLE}</h1>\n{}",
        body(blocks)?
    ))
}

fn body(blocks: &[Block]) -> Result<String, isogrove_plot::Error> {
    let entry = |(place, block): (usize, &Block)| match block {
        Block::Heading(text) => {
            Some(format!("<li><a href=\"#s{place}\">{}</a></li>\n", as_html(text)))
        }
        _ => None,
    };
    let mut page = String::new();
    for (place, block) in blocks.iter().enumerate() {
        page += &match block {
            Block::Heading(text) => format!("<h2 id=s{place}>{}</h2>\n", as_html(text)),
            Block::Text(text) => format!("<p>{}</p>\n", as_html(text)),
            Block::Warning(text) => format!("<p class=warning>{}</p>\n", as_html(text)),
            Block::Table(table) => table.html() + "\n",
            Block::Figure(_, picture) => format!("<figure>{}</figure>\n", picture.svg()?),
            Block::List(items) => {
                let items = items.iter().map(|item| format!("<li>{}</li>\n", as_html(item)));
                format!("<ul>\n{}</ul>\n", String::from_iter(items))
            }
            Block::Contents => {
                let entries = blocks.iter().enumerate().skip(place).filter_map(entry);
                format!("<nav><h2>Contents</h2><ul>\n{}</ul></nav>\n", String::from_iter(entries))
            }
            Block::Trace(stem, _) => {
                format!("<p>To zoom into the timeline, open {stem}.json in Perfetto.</p>\n")
            }
            Block::Fold(title, inner) => {
                format!(
                    "<details><summary>{}</summary>\n{}</details>\n",
                    as_html(title),
                    body(inner)?
                )
            }
        };
    }
    Ok(page)
}
