//! The output that the manual shows is what the program prints.

use std::fs;

use ibpack::golden::Golden;
use ibpack::packet::Link;

use super::ibpack;
use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(testdata("..").join(name)).unwrap().replace("\r\n", "\n")
}

#[test]
fn each_console_block_is_real() {
    for page in ["README.md", "docs/command-line.md", "docs/tunnels-and-dialects.md"].map(page) {
        let block = page.split("```console\n$ ").nth(1).unwrap().split("```").next().unwrap();
        let (pipeline, shown) = block.split_once('\n').unwrap();
        let run = |input: String, command: &str| match command.strip_prefix("ibpack ") {
            Some(arguments) => ibpack(arguments, input).ok(),
            None => command.strip_prefix("echo ").unwrap().trim_matches('\'').into(),
        };
        assert_eq!(pipeline.split(" | ").fold(String::new(), run).trim_end(), shown.trim_end());
    }
}

#[test]
fn the_codes_of_a_table_are_pairs_in_json() {
    let fields = ibpack("layouts lrh --json", "").json().remove(0)["fields"].take();
    let lnh = fields.as_array().unwrap().iter().find(|field| field["name"] == "lnh").unwrap();
    assert_eq!(lnh["codes"][0], serde_json::json!(["RWH", 0]));
    assert!(lnh["code_docs"]["RWH"].is_string());
}

#[test]
fn the_dialect_file_loads() {
    let page = page("docs/tunnels-and-dialects.md");
    let json = page.split("```json\n").nth(1).unwrap().split("```").next().unwrap();
    let acme =
        ibpack::schema::Schema::default().load_dialect("acme.json", json.as_bytes()).unwrap();
    assert_eq!(acme.dialect().opcode_name(ibpack::header::Opcode(0xd0)), Some("ACME_PING"));
}

#[test]
fn the_golden_diff_in_the_readme_is_real() {
    let write = |psn| {
        let fields = "bth.opcode=RC_RDMA_WRITE_ONLY --payload 68656c6c6f";
        unhex(&ibpack(&format!("build rocev2-ipv4 {fields} bth.psn={psn}"), "").ok())
    };
    let (folder, golden) = (tempfile::tempdir().unwrap(), Golden::packets(Link::Ethernet));
    let path = folder.path().join("write.hex");
    golden.clone().bless(true).assert(&path, &write(7));
    let report = golden.bless(false).check(&path, &write(8)).unwrap_err().to_string();
    let shown = page("README.md");
    let shown = shown.split("```text\n").nth(1).unwrap().split("\n```").next().unwrap();
    assert!(report.contains(shown), "{report}");
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#'));
    let words = headings.map(|line| line.trim_start_matches(['#', ' ']).to_lowercase());
    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    words.map(|words| words.replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut pages = ibpack_testkit::releases::entries(testdata("../docs"));
    pages.retain(|path| path.extension().unwrap() == "md");
    pages.extend(["../README.md", "../CHANGELOG.md", "README.md"].map(testdata));
    for path in pages {
        let text = fs::read_to_string(&path).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{}: {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_members_on_the_porting_page_exist() {
    let page = page("docs/porting-from-linux.md");
    let table = page.split("## Members\n\n").nth(1).unwrap().split("\n\n").next().unwrap();
    for row in table.lines().skip(2) {
        let names = Vec::from_iter(row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2));
        let layout = ibpack::inspect::layout(names[0].split('.').next().unwrap()).unwrap();
        for name in names {
            assert!(layout.row(name.rsplit('.').next().unwrap()).is_some(), "{name}");
        }
    }
}
