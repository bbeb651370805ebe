"""The tile sources that the README and the manual show are ones that compile."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)
SOURCE = re.compile(r"(#.*\n)*(import|const|fn|kernel) [\w\"./]+( =|[;(<])(?s:.*)[;}]\n")


def examples():
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]):
        blocks = FENCED.findall(page.read_text("utf-8"))
        for number, text in enumerate(filter(SOURCE.fullmatch, blocks), 1):
            yield pytest.param(text, id=f"{page.stem}-{number}")


def test_the_examples_are_found():
    assert {"language-1", "language-2"} <= {example.id for example in examples()}


@pytest.mark.parametrize("text", list(examples()))
def test_an_example_compiles(tilec, text):
    Path("example.tile").write_text(text, "utf-8")
    assert ".entry" in tilec("compile", "example.tile").stdout


def test_non_ascii_paths_and_windows_text_change_nothing(tilec):
    folder = Path("größe 核")
    folder.mkdir()
    text = '# größe\nimport "ü.tile";\n' + Path("gemm.tile").read_text("utf-8")
    (folder / "ü.tile").write_text("const UNUSED = 1;\n", "utf-8-sig", newline="\r\n")
    (folder / "é.tile").write_text(text.replace("    ", "\t"), "utf-8-sig", newline="\r\n")
    odd, plain = (tilec("compile", path).stdout for path in (folder / "é.tile", "gemm.tile"))
    assert re.sub("//.*", "", odd) == re.sub("//.*", "", plain)
