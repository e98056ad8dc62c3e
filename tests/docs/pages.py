"""Reads as much of Markdown as the manual uses."""

import re
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def code_blocks(text: str) -> list[tuple[str, str]]:
    """The language and the text of each."""
    return _FENCED.findall(text)


def prose(text: str) -> str:
    return _FENCED.sub("", text)


def section(text: str, title: str) -> str:
    return text.split(f"\n## {title}\n")[1].split("\n## ")[0]
