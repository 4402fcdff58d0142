"""Every page's examples run, top to bottom, in an empty folder, against the mock endpoint.

A fence with `title="NAME"` writes that file. In `sh` fences, each `judgeflow` line must exit 0, or as its
`# exits N` says. `python` fences are executed. Other fences only illustrate.
"""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("page_path", PAGES, ids=lambda path: path.name)
def test_examples_run(page_path, cli, endpoint, monkeypatch):
    monkeypatch.syspath_prepend(".")
    names = {"__name__": "example"}
    for language, title, text in FENCE.findall(page_path.read_text()):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text)
        elif language == "python":
            exec(compile(text, page_path.name, "exec"), names)
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                if line.startswith("judgeflow"):
                    expected = re.search(r"# exits (\d+)", line)
                    ended = cli(*shlex.split(line, comments=True)[1:])
                    assert ended.code == (int(expected[1]) if expected else 0), f"{line}\n{ended.err}"


def test_links_between_pages_lead_somewhere():
    broken = []
    for page_path in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", FENCE.sub("", page_path.read_text())
        ):
            linked = page_path.parent / target if target else page_path
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{page_path.name}: {target}#{anchor}")
    assert not broken


def anchors(page_path):
    headings = re.findall(r"^#+ (.+)$", page_path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
