//! The outcomes as JUnit's XML.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::conform::{Finding, Outcome, Summary};

pub fn write(out: impl Write, summary: &Summary) -> io::Result<()> {
    let name = format!("ibpack.conform.{}", summary.role.name());
    let count = |verdict: &str| {
        summary.outcomes.iter().filter(|it| verdict_of(summary, it) == verdict).count().to_string()
    };
    let counts = [
        ("tests", summary.outcomes.len().to_string()),
        ("failures", count("failure")),
        ("skipped", count("skipped")),
    ];
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attribute(("name", name.as_str()));
        let suite = suite.with_attributes(counts.iter().map(|(key, count)| (*key, count.as_str())));
        suite
            .write_inner_content(|xml| {
                summary
                    .outcomes
                    .iter()
                    .try_for_each(|it| write_case(xml, &name, it, verdict_of(summary, it)))
            })
            .map(drop)
    })?;
    xml.get_mut().write_all(b"\n")
}

/// If nothing could be tested, every case fails.
fn verdict_of(summary: &Summary, outcome: &Outcome) -> &'static str {
    let is_unsupported = |it: &Outcome| matches!(it.finding, Finding::Unsupported(_));
    match outcome.finding {
        _ if outcome.is_news() || summary.outcomes.iter().all(is_unsupported) => "failure",
        Finding::Pass => "pass",
        _ => "skipped",
    }
}

fn write_case(
    xml: &mut Writer<impl Write>,
    suite: &str,
    outcome: &Outcome,
    kind: &str,
) -> io::Result<()> {
    let case = xml
        .create_element("testcase")
        .with_attributes([("classname", suite), ("name", outcome.case.name)]);
    let message = match &outcome.finding {
        Finding::Pass if !outcome.is_news() => return case.write_empty().map(drop),
        Finding::Fail(failure) => format!("{}: {}", failure.rule_name(), failure.message),
        _ => outcome.to_string(),
    };
    let written = case.write_inner_content(|xml| {
        let detail = xml.create_element(kind).with_attribute(("message", message.as_str()));
        detail.write_text_content(BytesText::new(&outcome.to_string())).map(drop)
    });
    written.map(drop)
}
