#!/usr/bin/env python3
"""Fails if lib.rs does not keep some public function that the crate has without features."""

import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent / "src"
MODULES = ["error.rs", "lso.rs", "table", "header", "checksum", "packet", "tunnel", "mad", "nic", "inspect"]
NEEDS_STD = ["mad/transfer", "packet/read/address", "table/owned", "header/dialect/owned"]
SERVES_DIALECTS = ["header/dialect/bth", "header/dialect/refusal"]
SERVES_MACROS = ["array", "bits", "codes", "complaint", "declaration", "layout_macro", "reserved", "writer"]
MACRO_HELPERS = {("Misfit", "in_table"), ("", "write_code"), ("", "write_flags")}
OUTSIDE = {SOURCE / f"{name}.rs" for name in NEEDS_STD + SERVES_DIALECTS + [f"table/{name}" for name in SERVES_MACROS]}
ITEM = re.compile(r"^impl(?:<.*?>)? (\w+)|^(\}|macro_rules)|((?: *#\[.*\n)*) *pub (?:const )?fn (\w+)", re.MULTILINE)


def kept() -> set[tuple[str, str]]:
    """Each type or module that lib.rs names, with each of its functions."""
    text = (HERE / "lib.rs").read_text()
    lists = re.findall(r"\((?:\w+::)*(\w+)\)((?:\s+\w+)+);", text)
    pairs = {(owner, name) for owner, names in lists for name in names.split()}
    calls = re.findall(r"(\w+)(?:::<[^>]*>)?::([a-z_0-9]+)\b|any::<&?(?:\w+::)?(\w+)[^(]*\(\)\.(\w+)", text)
    return pairs | {(call[0] or call[2], call[1] or call[3]) for call in calls}


def missing() -> list[str]:
    pairs, found = kept() | MACRO_HELPERS, []
    for path in sorted(file for name in MODULES for file in [*SOURCE.glob(name), *SOURCE.glob(f"{name}/**/*.rs")]):
        if path.is_dir() or path in OUTSIDE:
            continue
        owner = ""
        for impl, end, attributes, name in ITEM.findall(path.read_text()):
            owner = impl or ("" if end else owner)
            is_kept = (owner, name) in pairs if owner else any(name == own for _, own in pairs)
            if name and not is_kept and "cfg(" not in attributes and "doc(hidden)" not in attributes:
                found.append(f"{path.relative_to(SOURCE)}: {owner}::{name}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(f"lib.rs does not keep {function}" for function in missing()) or 0)
