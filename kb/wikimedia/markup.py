"""The text that a browser shows for a fragment of HTML, such as a credit on Commons."""

import re
from html.parser import HTMLParser

import nh3

# Elements that part the words on either side of them.
BLOCKS = {
    "blockquote", "br", "caption", "center", "dd", "div", "dl", "dt", "figcaption", "h1", "h2",
    "h3", "h4", "h5", "h6", "hr", "li", "ol", "p", "pre", "table", "td", "th", "tr", "ul",
}  # fmt: skip
VOID = {"area", "br", "col", "hr", "img", "wbr"}
INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def visible_text(markup: str) -> str:
    """The text on one line, without hidden elements, scripts and styles."""
    parser = _VisibleTextParser()
    # nh3 drops scripts and styles, and closes every element as a browser would.
    parser.feed(nh3.clean(markup, attributes={"*": {"style", "hidden"}}))
    parser.close()
    return " ".join("".join(parser.pieces).split())


class _VisibleTextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        is_hidden = "hidden" in attributes or INVISIBLE.search(attributes.get("style") or "")
        if self._hidden_depth or is_hidden:
            self._hidden_depth += tag not in VOID
        elif tag in BLOCKS:
            self.pieces.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if self._hidden_depth:
            self._hidden_depth -= 1
        elif tag in BLOCKS:
            self.pieces.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden_depth:
            self.pieces.append(data)
