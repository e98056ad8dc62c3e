"""Every relative link in the project's Markdown files leads to a file, and to its heading."""

import os
import re
import unittest
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Iterator
from urllib.parse import unquote, urlsplit

from tests.docs.pages import PROJECT, prose


def pages(root: Path) -> Iterator[Path]:
    for folder, below, files in os.walk(root):
        below[:] = [name for name in below if name != "build" and not name.startswith(".")]
        yield from (Path(folder, name) for name in files if name.endswith(".md"))


def links(page: Path) -> list[str]:
    text = re.sub(r"`[^`]*`", "", prose(page.read_text("utf-8")))
    return re.findall(r"(?:\]\(|^\[[^]]+\]: +)([^\s)]+)", text, re.MULTILINE)


def anchors(page: Path) -> Iterator[str]:
    """As GitHub makes them of headings."""
    seen: Counter[str] = Counter()
    for title in re.findall(r"^#+ (.*)", prose(page.read_text("utf-8")), re.MULTILINE):
        name = re.sub(r"\]\([^)]*\)|[^\w -]", "", title.strip().lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def target_of(page: Path, link: str) -> Path:
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


def broken_links(root: Path) -> Iterator[str]:
    for page in pages(root):
        for link in links(page):
            url, target = urlsplit(link), target_of(page, link)
            if url.scheme:
                continue
            if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
                yield f"{page.relative_to(root)}: {link}"


class Links(unittest.TestCase):
    maxDiff = None

    def test_none_is_broken(self):
        self.assertEqual(list(broken_links(PROJECT)), [])

    def test_the_readme_leads_to_every_page(self):
        readme = PROJECT / "README.md"
        linked = {target_of(readme, link) for link in links(readme)}
        self.assertEqual(set(pages(PROJECT / "docs")) - linked, set())

    def test_a_missing_file_or_heading_is_found(self):
        with TemporaryDirectory() as directory:
            root = Path(directory).resolve()
            (root / "a.md").write_text(
                "# `A` unit's life\n## Twice\n## Twice\n"
                "```sh\n# comment\n[code](no.md)\n```\n`[code](no.md)`\n"
                "[good](#a-units-life) [good](a.md#twice-1) [good](https://example.com/no.md)\n"
                "[bad](b.md) [`bad`](#comment) ![bad](a.md#twice-2)\n\n[bad]: c.md\n")
            self.assertEqual(list(broken_links(root)),
                             ["a.md: b.md", "a.md: #comment", "a.md: a.md#twice-2", "a.md: c.md"])
