"""The docs against the product: the manual's commands run, links lead somewhere, and flags exist."""

import re
import sys
from pathlib import Path

import pytest
from harness import BIN, CHECKOUT, Command, column

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", CHECKOUT / "examples/README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"--[a-z][a-z-]*")


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def links_of(page):
    """Each as the file that it leads to, and the heading there."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, heading = target.partition("#")
        yield (page.parent / path).resolve() if path else page, heading


def headings_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_manual_works_from_top_to_bottom(search):
    env = {**search.env, "PATH": f"{BIN}:{Path(sys.executable).parent}:{search.env['PATH']}"}
    for language, text in BLOCK.findall((DOCS / "README.md").read_text()):
        if language == "sh":
            Command(["-exc", text], search.folder, env, program="bash").finish()
        else:
            (search.folder / text.splitlines()[0].removeprefix("# ")).write_text(text)

    search.dir = search.folder / "perdure-runs/demo"
    assert len(search.trials()) == 24
    assert set(column(search.trials(), "state")) <= {"completed", "stopped"}
    assert sum(bool(trial["checkpoints"]) for trial in search.trials()) == 3
    assert (search.folder / "demo.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    broken = [
        (file.name, heading)
        for file, heading in links_of(page)
        if not file.exists() or (heading and heading not in headings_of(file))
    ]
    assert broken == []


def test_the_manual_leads_to_every_page():
    manual = DOCS / "README.md"
    assert set(DOCS.glob("*.md")) - {file for file, _ in links_of(manual)} == set()


def test_each_command_is_documented_with_the_flags_that_it_has(search):
    documented = {}
    for language, text in BLOCK.findall((DOCS / "commands.md").read_text()):
        for name, rest in re.findall(
            r"^perdure (\w+)(.*(?:\n +.*)*)", "" if language else text, re.MULTILINE
        ):
            documented.setdefault(name, set()).update(FLAG.findall(rest))

    def flags_of(name):
        options = re.findall(r"^  -\S+", search.perdure(name, "--help").out, re.MULTILINE)
        return set(FLAG.findall(" ".join(options))) - {"--help"}

    names = re.findall(r"^  ([a-z]+) ", search.perdure("--help").out, re.MULTILINE)
    assert "run" in names
    assert documented == {name: flags_of(name) for name in names}
