"""Addresses, tags, entities and @names, and the forms of a word."""

import pyarrow as pa
import pytest

from tests.topics.texts import corpus_of, documents, kept, spelt
from warploom.gpu_kernels.text.room import Room, on_host
from warploom.params.text import TokenParams
from warploom.text.corpus import encode
from warploom.text.tokenising import cut

CASES = {
    "see https://example.org/a_b?c=1&amp;d=2#e, now": "see now",
    "(HTTP://A.B) ftp://files/x.tar www.example.de/x WWW.Example.com": "",
    "awww.nice www. word": "awww nice www word",
    "bit.ly/2xYz pic.twitter.com/abc amazon.com node.js/express": "amazon com node js express",
    "youtu.be/dQw4 GOO.GL/x bbc.co.uk/news/world spiegel.de/a t.me/b": "",
    "asp.net/mvc socket.io/node to.be or/not .b/c": "asp net mvc socket io node to be or not b c",
    "again...me/my see...youtu.be/x MANIFEST.in/setup": "again me my see manifest in setup",
    "read https://ru.wikipedia.org/wiki/Москва today": "read today",
    "«https://a.org/x»then https://a.org/x…more": "then more",
    "https://a.org/?next=https://b.org/www.c.org/d end": "end",
    "write to first.last+tag@mail.example.co.uk. Or <me@host.org>": "write to or",
    "10@2.50 thanks@you meet @ noon": "10 2 50 thanks you meet noon",
    "@united .@Jet_Blue2 hi @müller @ann.bsky.social @bob@toot.org @x.Thanks": "hi thanks",
    "@nguyễn_văn xin https://vi.wikipedia.org/wiki/Việt_Nam chào": "xin chào",
    "@राम नमस्ते https://hi.wikipedia.org/wiki/भारत @홍길동 안녕": "नमस्ते 안녕",
    "<![CDATA[Rates rise]]> <![CDATA[<p>again</p>]]> <![CDATA[": "rates rise again",
    "#Delayed #flight2": "delayed flight2",
    '<p class="lead">One<br/>two<br />three</P><!-- four --><?xml five?>': "one two three",
    '<a\nhref="https://a.org/x">link</a> <img src=x.png alt="a cat">': "link",
    "if a<b and c>d, or x < y, or 1<2>0, <3 <open": "if a b and c d or x y or 1 2 0 3 open",
    "<style>p { color: red }</style>a<SCRIPT src=x>if (i<n) go()</script>b": "a b",
    "why <script> fails <script>x()</script>": "why fails",
    "fish &amp; chips&nbsp;&gt;&#32;&#x20;peas &amp;amp; &amp;lt;3": "fish chips peas 3",
    "caf&eacute; &Eacute;cole didn&#39;t &#65;&#x42; a&NewLine;b": "café école didn't ab a b",
    "R&D; AT&T cats&dogs; &amp &#99999999999; &;": "r d at t cats dogs amp",
}


def words(texts, device, **options):
    parts = cut([pa.array(texts)], TokenParams(**options), Room(device))
    return [" ".join(each) for part in parts for each in spelt(on_host(part))]


def test_markup_leaves_no_tokens(device):
    assert dict(zip(CASES, words(list(CASES), device), strict=True)) == CASES


def test_markup_ends_with_its_text(device):
    texts = ["a <b", "c> http://x", "y @", "z &am", "p; ww", "w.v", "bit.ly", "/u"]
    assert words(texts, device) == ["a b", "c", "y", "z am", "p ww", "w v", "bit ly", "u"]


def test_each_kind_can_be_kept(device):
    text = ["@ann <b>x</b> &amp; a@b.org"]
    assert words(text, device, keep_markup=True) == ["b x b amp a b org"]
    assert words(text, device, keep_mentions=True) == ["ann x"]
    assert words(text, device, keep_markup=True, keep_mentions=True) == ["ann b x b amp a b org"]


def test_a_token_pattern_sees_the_text_as_it_is():
    assert kept(["@ann <b> #tag"], token_pattern=r"\S+") == [["@ann", "<b>", "#tag"]]


def test_no_phrase_spans_markup():
    texts = [f"machine learning w{n} red <br>wine x{n} big @ann data" for n in range(9)]
    phrases = {word for each in kept(texts, phrases=True) for word in each if " " in word}
    assert phrases == {"machine learning"}


def test_a_model_from_before_cleaning_reads_text_as_it_was_trained():
    now = TokenParams().model_dump(mode="json")
    before = {name: now[name] for name in now.keys() - {"keep_markup", "keep_mentions", "stem"}}
    vocabulary = pa.array(["amp", "united", "bag"])
    for settings, expected in ((before, ["united", "amp", "bag"]), (now, ["bag"])):
        params = TokenParams.of_model({"settings": settings})
        (part,) = encode(documents(["@united &amp; bag"]), params, vocabulary)
        assert spelt(part.corpus) == [expected]


def test_stems_are_shown_as_their_commonest_form():
    texts = ["connected connections flights", "connections connecting flight flights the wills"]
    assert kept(texts, stem=True) == [
        ["connections", "connections", "flights"],
        ["connections", "connections", "flights", "flights", "wills"],
    ]
    assert (
        kept(["connect x1", "connected x2", "connects"], stem=True, min_documents=3)
        == [["connect"]] * 3
    )


def test_a_stop_word_stands_for_its_stem():
    assert kept(["flight flights delays"], stem=True, stop_words=["Flight"]) == [["delays"]]


def test_each_script_is_stemmed_in_its_own_language():
    texts = ["Häuser Häusern Häuser города городами города"]
    assert kept(texts, stem=True, languages="ru,de") == [["häuser"] * 3 + ["города"] * 3]


@pytest.mark.parametrize("phrases", [False, True])
def test_new_text_is_folded_alike(phrases):
    texts = [f"neural networks w{n} trees x{n}" for n in range(9)] + ["neural network tree"]
    options = {"stem": True, "phrases": phrases, "min_documents": 2, "max_share": 1}
    corpus, params = corpus_of(texts, **options), TokenParams(**options)
    (part,) = encode(
        documents([*texts, "neurally networking tree oaks"]), params, corpus.vocabulary
    )
    assert spelt(part.corpus) == [*spelt(corpus), spelt(corpus)[0]]
    assert spelt(corpus)[0] == (["neural networks"] if phrases else ["neural", "networks"]) + [
        "trees"
    ]
    assert part.unknown[-1] == 1
