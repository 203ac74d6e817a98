"""Users' text stays text in Markdown, by an independent parser."""

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from warploom.report.markdown import escaped, topics_table

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def shown(markdown):
    """The text of each paragraph or cell, which must hold no markup."""
    spans = [token.children for token in PARSER.parse(markdown) if token.type == "inline"]
    assert {part.type for span in spans for part in span} <= {"text"}
    return ["".join(part.content for part in span) for span in spans]


@settings(derandomize=True, deadline=None)
@given(st.text("ab1 \n\\`*_[]()<>#+-.!|~&;:=/", max_size=12).filter(str.strip))
@example("<script>alert(1)</script> ![x](http://x/y.png) &lt; a|b")
def test_text_comes_out_as_it_went_in(text):
    plain = " ".join(text.split())
    topic = {"id": 3, "label": text, "status": None, "share": 0.5, "words": [text]}
    assert shown(escaped(text)) == [plain]
    assert shown(topics_table({"topics": {"topics": [topic]}}))[3:] == [
        f"3 {plain}",
        "50.0%",
        plain,
    ]
