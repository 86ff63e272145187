//! What a column's name says about it.

/// A name as lower-case words: `loanID`, `Loan Id` and `loan_id` are alike.
pub(super) struct Name(Vec<String>);

const MEASURES: &str = "age altitude amount amt area assets balance budget bytes cents charge cost count \
    credit day days debit debt depth distance duration earnings elevation energy fare fee frequency gdp height \
    hour hours income km latency length level load mass measure measurement mileage miles minutes month ms odometer \
    paid pay payment pop population power pressure price profit qty quantity rate reading revenue salary sales \
    score seconds size speed spend sum temp temperature total turnover usd eur gbp value views volume wage week \
    weight width year yr";

impl Name {
    pub fn new(name: Option<&str>) -> Self {
        let (mut words, mut before) = (Vec::<String>::new(), ' ');
        for c in name.unwrap_or_default().chars() {
            let is_kept = |c: char| c.is_alphabetic() || c == '#';
            if is_kept(c) {
                if !is_kept(before) || before.is_lowercase() && c.is_uppercase() || c == '#' {
                    words.push(String::new());
                }
                words.last_mut().into_iter().for_each(|word| word.extend(c.to_lowercase()));
            }
            before = c;
        }
        Self(words)
    }

    /// Whether the name could make a column of numbers anything else than a numeric feature.
    pub fn is_telling(&self) -> bool {
        self.is_id() || self.is_label() || self.is_time() || self.is_index() || self.is("y")
    }

    pub fn is_id(&self) -> bool {
        let starts_so = self.0.first().is_some_and(|first| first == "id") && !self.is_measure();
        starts_so || self.ends_with("id ids uid uuid guid identifier")
    }

    /// Such a name is an ID's only if no value repeats.
    pub fn may_be_id(&self) -> bool {
        let is_joined = self.0.last().is_some_and(|word| {
            word.ends_with("id")
                && !["aid", "acid", "bid", "uid", "lid", "pid", "mid", "oid", "grid"]
                    .iter()
                    .any(|end| word.ends_with(end))
        });
        let is_numbered = self.ends_with(
            "# no nr num number code key ref reference serial account acct invoice ticket phone ssn sku isbn iban",
        );
        (is_joined || is_numbered) && !self.is_measure()
    }

    pub fn is_index(&self) -> bool {
        self.is("index idx rowindex rownum rownumber rowno obs seq sno srno slno unnamed")
    }

    pub fn is_label(&self) -> bool {
        let bare: String = self
            .0
            .iter()
            .map(String::as_str)
            .filter(|word| !holds("is has flag label true", word))
            .collect();
        let bare = bare.strip_prefix("is").unwrap_or(&bare);
        self.ends_with("label labels")
            || holds(
                "anomaly anomalous anomalies abnormal outlier fraud fraudulent attack malicious class target truth groundtruth",
                bare,
            )
    }

    pub fn is_measure(&self) -> bool {
        self.has(MEASURES) || self.is_time()
    }

    pub fn is_time(&self) -> bool {
        self.has("date datetime time timestamp ts epoch created updated")
    }

    /// Whether the name, without its spaces, digits and marks, is in the list.
    pub fn is(&self, list: &str) -> bool {
        holds(list, &self.0.concat())
    }

    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| holds(list, word))
    }

    fn ends_with(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| holds(list, word))
    }
}

fn holds(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == word.as_bytes())
}
