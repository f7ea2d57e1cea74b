"""The examples in the manual, and the testbench."""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ibpack
from support import DATA, ROOT

RELEASES = DATA / "releases"


def upgraded(page: Path) -> str:
    """The text of a page, with the changes that breaks.txt lists for it."""
    text = page.read_text()
    for entry in (RELEASES / "breaks.txt").read_text().split("\n\n"):
        if RELEASES / entry.strip().partition("\n")[0] == page:
            old, new = ("\n".join(re.findall(f"^[{mark}] (.*)", entry, re.MULTILINE)) for mark in "-+")
            text = text.replace(old, new)
    return text


PAGES = [ROOT / "README.md", ROOT / "docs/python.md"]
PAGES += [page for page in sorted(RELEASES.rglob("*.md")) if "```python" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```python\n(.*?)```", upgraded(page), re.DOTALL), {}
    assert blocks
    for block in blocks:
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed == 0
            names = example.globs
        elif "def test_" in block:
            (tmp_path / "test_page.py").write_text(block)
            for bless in "10":
                monkeypatch.setenv("IBPACK_BLESS", bless)
                subprocess.run([sys.executable, "-m", "pytest", "-q"], check=True)
        else:
            exec(block, names)  # noqa: S102 - it is our own manual


def test_everything_has_a_docstring():
    assert doctest.testmod(ibpack).failed == 0
    public = [getattr(ibpack, name) for name in ibpack.__all__]
    public += [member for it in (ibpack.Packet, ibpack.Table) for name, member in vars(it).items() if name[0] != "_"]
    assert [it for it in public if not it.__doc__] == []


def test_the_testbench_passes_and_finds_its_planted_bug(tmp_path, monkeypatch):
    monkeypatch.delenv("IBPACK_BLESS", raising=False)
    folder = shutil.copytree(ROOT / "python/example", tmp_path / "example")
    result = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, text=True, check=False)
    assert (result.returncode, "2 passed" in result.stdout) == (0, True), result.stdout
