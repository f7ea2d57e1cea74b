//! The outcomes as JUnit's XML.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::conform::{Finding, Outcome, Summary};

pub fn write(out: impl Write, summary: &Summary) -> io::Result<()> {
    let name = format!("ibpack.conform.{}", summary.role.name());
    let count = |is_counted: fn(&&Outcome) -> bool| {
        summary.outcomes.iter().filter(is_counted).count().to_string()
    };
    let counts = [
        ("tests", count(|_| true)),
        ("failures", count(|it| it.is_news())),
        ("skipped", count(|it| !it.is_news() && !matches!(it.finding, Finding::Pass))),
    ];
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attribute(("name", name.as_str()));
        let suite = suite.with_attributes(counts.iter().map(|(key, count)| (*key, count.as_str())));
        suite
            .write_inner_content(|xml| {
                summary.outcomes.iter().try_for_each(|it| write_case(xml, &name, it))
            })
            .map(drop)
    })?;
    xml.get_mut().write_all(b"\n")
}

fn write_case(xml: &mut Writer<impl Write>, suite: &str, outcome: &Outcome) -> io::Result<()> {
    let case = xml
        .create_element("testcase")
        .with_attributes([("classname", suite), ("name", outcome.case.name)]);
    let message = match &outcome.finding {
        Finding::Pass if !outcome.is_news() => return case.write_empty().map(drop),
        Finding::Fail(failure) => format!("{}: {}", failure.rule_name(), failure.message),
        _ => outcome.to_string(),
    };
    let kind = if outcome.is_news() { "failure" } else { "skipped" };
    let written = case.write_inner_content(|xml| {
        let detail = xml.create_element(kind).with_attribute(("message", message.as_str()));
        detail.write_text_content(BytesText::new(&outcome.to_string())).map(drop)
    });
    written.map(drop)
}
