"""The examples in the manual, and the testbench."""

import doctest
import re
import shutil
import subprocess
import sys

import pytest

import ibpack
from support import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    assert blocks
    for block in blocks:
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, names, page, page, 0)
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


@pytest.mark.parametrize(
    ("right", "wrong", "shown"),
    [("", "", None), ("ACK, msn + ends_message)", "ACK, msn)", "aeth.msn: 1 -> 0")],
)
def test_the_testbench_passes_and_names_the_field_of_a_bug(right, wrong, shown, tmp_path, monkeypatch):
    monkeypatch.delenv("IBPACK_BLESS", raising=False)
    folder = shutil.copytree(ROOT / "python/example", tmp_path / "example")
    design = folder / "acknowledger.v"
    design.write_text(design.read_text().replace(right, wrong))
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-s"], cwd=folder, capture_output=True, text=True, check=False
    )
    assert (result.returncode, (shown or "PASS=2") in result.stdout) == (1 if shown else 0, True), result.stdout
