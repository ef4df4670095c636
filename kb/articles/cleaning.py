"""Reduce an article to its prose: no references, navigation, notices or markup."""

import html
import re
import unicodedata
from collections.abc import Iterator

BACK_MATTER = {
    "see also", "references", "notes", "footnotes", "citations", "sources", "bibliography",
    "further reading", "external links", "gallery", "works cited", "notes and references",
    "references and notes", "related pages", "other websites", "navigation menu", "categories",
    "image gallery", "explanatory notes", "general references",
}  # fmt: skip

# Innermost first, and applied until nothing is left, since templates and links nest.
NESTED = re.compile(r"\{\{[^{}]*\}\}|\{\|[^{}]*\|\}|\[\[(?:File|Image|Category):[^\[\]]*\]\]", re.I)
LINK = re.compile(r"\[\[(?!(?:File|Image|Category):)(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]", re.I)
MAX_NESTING = 8
FORMULA = re.compile(r"\{\\(?:display|text)style.*")
HIDDEN = re.compile(
    r"<!--[^<]*?-->|<ref\b[^<>]*/>|<ref\b[^<>]*>(?:(?!<ref\b).)*?</ref>", re.S | re.I
)
OUTSIDE_LINK = re.compile(r"\[https?://[^\s\[\]]*\s?([^\[\]]*)\]|https?://\S+")
TAG_OR_EMPHASIS = re.compile(r"</?[a-z][^<>]*>|'{2,}", re.I)
FOOTNOTE = re.compile(r"\[(?:\d+|[a-z]|(?:note|nb|n) \d+|[a-z ]{1,30}(?:needed|\?))\]", re.I)
LEFTOVER_BRACKETS = re.compile(r" ?\([ ,;]*\)")
EDIT_LINK = re.compile(r"\[(?:edit|change)\b[^\[\]]*\]$")
NOTICE = re.compile(
    r"""^"?(?:
        this\ (?:article|section|page|list)(?:'s|\ (?:is\ about|needs|has|may|does\ not|relies
            |contains|includes))
      | for\ (?:other\ uses|the\ [^.]{1,100},\ see\b) | not\ to\ be\ confused\ with
      | (?:main\ articles?|see\ also|further\ information|categories): | \^
      | from\ (?:simple\ english\ )?wikipedia | jump\ to | retrieved\ from
    ) | \ redirects?\ here\b | Wikimedia\ Commons\ has | \bplease\ help\ improve\b""",
    re.I | re.X,
)
ENDS_A_SENTENCE = re.compile(r"[.!?:;][\"'\u201d\u2019)]*$")
DEFINES = re.compile(r"\w (?:is|are|was|were) \w")
HEADING_WORDS = 5
LABEL_WORDS = 20


def clean_article(text: str) -> str:
    """Paragraphs, one a line. Headings go too: `History` says nothing about a ship."""
    return "\n".join(_paragraphs(_without_markup(text)))


def _without_markup(text: str) -> str:
    text = unicodedata.normalize("NFC", html.unescape(text.encode(errors="ignore").decode()))
    text = HIDDEN.sub("", FORMULA.sub("", text.replace("\0", "")))
    for _ in range(MAX_NESTING):
        text, removed = NESTED.subn("", LINK.sub(r"\1", text))
        if not removed:
            break
    text = OUTSIDE_LINK.sub(lambda link: link[1] or "", text)
    return FOOTNOTE.sub("", TAG_OR_EMPHASIS.sub("", text))


def _paragraphs(text: str) -> Iterator[str]:
    lines = [LEFTOVER_BRACKETS.sub("", " ".join(line.split())) for line in text.splitlines()]
    lines = [line.lstrip("*#: ") for line in lines if line]
    skipping_below = None
    has_begun = False
    for line in lines:
        title, level = _heading(line)
        if skipping_below is not None:
            # Only `==` headings tell where back matter ends; otherwise it runs to the end.
            if not (line.startswith("==") and 0 < level <= skipping_below):
                continue
            skipping_below = None
        if title.casefold() in BACK_MATTER and has_begun:  # Not in a table of contents.
            skipping_below = level or 2
        elif not (level or NOTICE.search(line)) and (len(lines) == 1 or _is_prose(line)):
            has_begun = True
            yield line


def _heading(line: str) -> tuple[str, int]:
    """A line's text as a title, and its level if it is marked as a heading."""
    if line.startswith("==") and line.endswith("=="):
        return line.strip("= "), len(line) - len(line.lstrip("="))
    if EDIT_LINK.search(line):
        return EDIT_LINK.sub("", line).strip(), 2
    return line.rstrip(".:"), 0


def _is_prose(line: str) -> bool:
    """Not a caption, a row of an infobox, or a heading that a dump wrote as a short sentence."""
    most_in_a_label = HEADING_WORDS if ENDS_A_SENTENCE.search(line) else LABEL_WORDS
    return len(line.split()) > most_in_a_label or bool(DEFINES.search(line))
