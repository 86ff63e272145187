//! The libraries state a cause; this adds the option that deals with it.

use isogrove_table::{Error, Notice, ReadFault};

const ENCODING: &str = "; to read it, give --encoding, such as windows-1252";

/// An error and its causes on one line, with any advice.
pub fn message(error: &anyhow::Error) -> String {
    let causes = error.chain().map(|cause| {
        let advised = cause.downcast_ref().and_then(for_table_error);
        advised
            .or_else(|| for_model_error(cause.downcast_ref()?))
            .unwrap_or_else(|| cause.to_string())
    });
    Vec::from_iter(causes).join(": ")
}

fn for_model_error(error: &isogrove_detect::Error) -> Option<String> {
    use isogrove_detect::Error::*;
    let flag = |name: &str| format!("--{}", name.replace('_', "-"));
    let advice = match error {
        Table(error) => return for_table_error(error),
        Setting { name, rule, value } => {
            let rule = rule.replace("the share that fails", "--fail");
            return Some(format!("{} must be {rule}, not {value}", flag(name)));
        }
        UnknownOption(name, "ONNX") => return Some(format!("{} applies only to SQL", flag(name))),
        UnknownOption(name, detector) => {
            return Some(format!("{} does not apply to --detector {detector}", flag(name)));
        }
        Unsupported { job: "explain", .. } => return Some(format!("--{error}")),
        Unsupported { job: "map", .. } => "use --plot with detect or fit",
        OutOfMemory(cause) if cause.to_string().contains(" trees on ") => {
            "lower --trees or --sample"
        }
        NotExportable(_) => return Some(format!("{error}, with --detector iforest")),
        NoSample => "fit it again with --updatable",
        NoCategories => "fit it with --category",
        CategoriesTooSmall(_) => "check --category",
        NotAPair(_) => "choose them with --features",
        NotCells => "if each row is one entity, give --entities",
        OneClass { .. } => "check --label and --anomaly-label",
        Gap(..) => {
            "mend it, or leave out --missing error to score such rows; see also --missing skip and --missing median"
        }
        WouldReplace(_) => "choose another path for --model",
        _ => return None,
    };
    Some(format!("{error}; {advice}"))
}

/// The whole message, if there is advice to add to it.
pub fn for_table_error(error: &Error) -> Option<String> {
    let advice = match error {
        Error::BadRecipe { .. } => {
            return Some(format!("--{error}").replace("this s,", "this --s,"));
        }
        Error::OtherEnding(ending) => match &ending[..] {
            "html" | "htm" => "for a page of findings, give --report to detect, score or check",
            "gz" => "or write to - and pipe that through gzip",
            _ => return None,
        },
        Error::SheetIsFull(_, "rows") => {
            "write .csv or .parquet, or fewer rows: detect and score have --only-anomalies"
        }
        Error::SheetIsFull(..) => "write .csv or .parquet",
        Error::UnknownLabel { .. } => "give the label that does with --anomaly-label",
        Error::MissingLabel { .. } => {
            "fill it in, or copy the column with --keep in place of --label"
        }
        Error::Read { fault, .. } => {
            let cause = fault.to_string();
            let message = error.to_string().replacen(&cause, &for_fault(fault), 1);
            return Some(
                message + if cause.contains(char::REPLACEMENT_CHARACTER) { ENCODING } else { "" },
            );
        }
        _ => return None,
    };
    Some(format!("{error}; {advice}"))
}

fn for_fault(fault: &ReadFault) -> String {
    let advice = match fault {
        ReadFault::UnknownColumn { .. } | ReadFault::NotOneColumn { .. } => {
            return format!("--{fault}");
        }
        ReadFault::OutOfMemory | ReadFault::TooManyRows { .. } => {
            "`fit` and `score` read it piece by piece"
        }
        ReadFault::AmbiguousNumber { .. } => {
            "say which mark is decimal with --decimal point or --decimal comma"
        }
        ReadFault::AmbiguousComma { .. } => {
            "give --decimal comma if that is one number, or --delimiter comma if it is two"
        }
        ReadFault::NotAFeature { .. } => "take it out of --features",
        ReadFault::AmbiguousDate { .. } => "say which with --date-order dmy or --date-order mdy",
        ReadFault::NoFeatures { .. } => "check --features and --delimiter",
        _ => return fault.to_string(),
    };
    format!("{fault}; {advice}")
}

/// The whole message, if there is advice to add to it.
pub fn for_notice(notice: &Notice) -> Option<String> {
    let advice = match notice {
        Notice::NoHeader => " (--header overrides this)",
        Notice::NumberedHeader => " (--header=false overrides this)",
        Notice::DecimalComma => " (--decimal overrides this)",
        Notice::CostlyColumn(_) => "; leave it out with --ignore",
        Notice::Sheet(_) => " (--sheet chooses another)",
        Notice::LikelyDateOrder(..) => " (--date-order overrides this)",
        Notice::NotUtf8 => ENCODING,
        _ => return None,
    };
    Some(format!("{notice}{advice}"))
}

/// A notice, with any advice.
pub fn note(notice: &Notice) -> String {
    for_notice(notice).unwrap_or_else(|| notice.to_string())
}
