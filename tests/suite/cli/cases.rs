//! Small inputs, each with its right answer in the `cases.jsonl` beside it.

use serde_json::Value as Json;

use super::ibpack_in;
use crate::support::*;

/// Whether `actual` has at least these keys, and at least these elements in this order.
fn holds(actual: &Json, expected: &Json) -> bool {
    match expected {
        Json::Object(keys) => keys.iter().all(|(key, value)| holds(&actual[key], value)),
        Json::Array(elements) if !elements.is_empty() => {
            let mut found = actual.as_array().into_iter().flatten();
            elements.iter().all(|expected| found.any(|actual| holds(actual, expected)))
        }
        _ => actual == expected,
    }
}

fn run_cases(folder: &str, topic: Option<&str>) {
    let mut cases = jsonl(&format!("{folder}/cases.jsonl"));
    cases.retain(|case| case["topic"].as_str() == topic);
    assert!(!cases.is_empty());
    let mut wrong = Vec::new();
    for case in cases {
        let text = |key: &str| case[key].as_str();
        let arguments = format!("{} {}", text("args").unwrap(), text("file").unwrap_or(""));
        let run = ibpack_in(&testdata(folder), &arguments, "");
        let said = format!("{}{}", run.text(), run.stderr);
        let is_right = case["exit"].as_array().unwrap().contains(&run.status.into())
            && (case["json"].is_null() || holds(&run.json().into(), &case["json"]))
            && text("says").is_none_or(|words| said.contains(words))
            && text("never_says").is_none_or(|words| !said.contains(words));
        if !is_right {
            wrong.push(format!("{arguments}: status {}: {said}\n", run.status));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn flows() {
    run_cases("cases", Some("flows"));
}

#[test]
fn forms_of_input() {
    run_cases("inputs", None);
}

#[test]
fn verdicts() {
    run_cases("cases", Some("verdicts"));
}

#[test]
fn text() {
    run_cases("cases", Some("text"));
}
