//! The two lines that start a golden file.

use std::fmt;

use super::{Error, quote};

const MAGIC: &str = "# ibpack golden ";
const VERSION: &str = "1";

/// What a golden file's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Link,
    Table,
}

impl Subject {
    const fn key(self) -> &'static str {
        match self {
            Self::Link => "# link: ",
            Self::Table => "# table: ",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub subject: Subject,
    /// The link's name or the table's.
    pub name: String,
}

impl Marker {
    /// Looks among the comments before the first byte, so that a licence can go above the marker.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, Error> {
        let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
        let mut comments = lines.take_while(|(_, line)| line.starts_with('#'));
        let found = comments.find_map(|(number, line)| Some((number, line.strip_prefix(MAGIC)?)));
        let Some((line, version)) = found else { return Ok(None) };
        if version != VERSION {
            let message = format!(
                "golden format {} needs a later ibpack: this one reads {VERSION}",
                quote(version)
            );
            return Err(Error { line, message });
        }
        let marker = comments.find_map(|(_, text)| {
            [Subject::Link, Subject::Table].into_iter().find_map(|subject| {
                Some(Self { subject, name: text.strip_prefix(subject.key())?.trim().into() })
            })
        });
        let message = "a golden file needs `# link: ` or `# table: ` after this line".into();
        marker.map(Some).ok_or(Error { line, message })
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{MAGIC}{VERSION}\n{}{}", self.subject.key(), self.name)
    }
}
