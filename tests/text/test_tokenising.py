"""Cutting text into words."""

import subprocess
import unicodedata
from itertools import groupby

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.topics.texts import spelt
from warploom.errors import InputError
from warploom.gpu_kernels.text import cpu_cutting
from warploom.params.text import TokenParams
from warploom.text import segmenting, tokenising


def cut(*texts, **options):
    return spelt(tokenising.tokenise(pa.array(texts, pa.string()), TokenParams(**options)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello,world!\tsnake_case\x00well-known", "hello world snake case well known"),
        ("COVID19 mp3, 3D", "covid19 mp3 3d"),
        ("The\u0301a\u0302tre THÉÂTRE", "théâtre théâtre"),
        ("«Ελληνικός»—ΟΔΟΣ\u00a0Москва\u2028x", "ελληνικός οδος москва x"),
        ("किसान। विद्यालय", "किसान विद्यालय"),
        ("We’ve John's dogs' 'quoted' I'd've didn’t", "we john dogs quoted i didn't"),
        ("o'clock O'Brien's Dell's м'ясо", "o'clock o'brien dell м'ясо"),
        ("l’hôpital qu'il jusqu'à dell'arte", "hôpital il à arte"),
        ("İstanbul'da Türkiye'nin", "istanbul türkiye"),
        ("hy\u00adphen \ufeffmark می\u200cرود", "hyphen mark می\u200cرود"),
        ("ארה״ב", "ארה״ב"),
        ("good👍️job \u0301", "good job"),
        ("医生给病人开药，iPhone手机", "医生 给 病人 开 药 iphone 手机"),
        ("東京の大学でコンピューターを勉強", "東京 の 大学 で コンピューター を 勉強"),
        ("ประเทศไทยมีประชากรมาก", "ประเทศไทย มี ประชากร มาก"),
    ],
)
def test_words(text, words):
    assert cut(text) == [words.split()]


def test_long_unspaced_text_is_segmented_alike_in_other_processes(monkeypatch):
    texts = [
        "医生给病人开药，iPhone手机",
        "a\r\nb",
        "東京の大学で\u2028勉強",
        "ประเทศไทยมีประชากรมาก",
    ]
    expected, commands, run = cut(*texts), [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda c, **k: commands.append(c) or run(c, **k))
    monkeypatch.setattr(segmenting, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(tokenising, "_LEAST_BYTES", 1)
    monkeypatch.setattr(tokenising, "cores", lambda: 2)
    assert (cut(*texts), len(commands)) == (expected, 2)


def test_texts_keep_their_rows():
    assert cut(None, "a", "", "b", "。", "天气 c", None) == [
        [],
        ["a"],
        [],
        ["b"],
        [],
        ["天气", "c"],
        [],
    ]
    assert cut("", None) == [[], []]


def test_a_slice_of_an_array():
    texts = pa.array(["one", "two three", "four"], pa.large_string())[1:2]
    assert spelt(tokenising.tokenise(texts, TokenParams())) == [["two", "three"]]


def test_settings():
    assert cut("Öl NASA's", keep_case=True) == [["Öl", "NASA"]]
    assert cut("ﬁre ＡＢＣ", normalise="NFKC") == [["fire", "abc"]]
    assert cut("e\u0301", normalise="none") == [["e\u0301"]]
    assert cut("C++ and #Tags", token_pattern=r"\S+") == [["c++", "and", "#tags"]]


def test_a_bad_pattern_is_refused():
    with pytest.raises(InputError, match=r"no regular expression.*: look-around"):
        TokenParams.checked({"token_pattern": "(?<=#)tag"})


def test_the_hash_table_grows(monkeypatch):
    monkeypatch.setattr(cpu_cutting, "_TABLE_BITS", 2)
    words = [f"w{number % 700}" for number in range(2000)]
    assert cut(" ".join(words)) == [words]


def test_long_words_with_one_hash_stay_apart():
    # The Thue-Morse word and its complement collide under any polynomial hash modulo 2**64.
    first, second = ("".join(two[n.bit_count() % 2] for n in range(2048)) for two in ("ab", "ba"))
    assert cut(f"{first} {second} {first}") == [[first, second, first]]


@pytest.mark.parametrize("form", ["NFC", "NFKC", "none"])
@pytest.mark.parametrize("keep_case", [False, True])
def test_no_letter_escapes_normalising(form, keep_case):
    """Pieces that look settled skip it, but none does with a soft hyphen in it."""
    texts = [f"é{chr(code)}{chr(code)}" for code in range(0x80, 0x3000)]
    options = {"normalise": form, "keep_case": keep_case}
    assert cut(*texts, **options) == cut(*(f"\u00ad{text}" for text in texts), **options)


def oracle(text):
    """Runs of letters and digits, with the marks that follow them."""
    text = unicodedata.normalize("NFC", text).lower()
    runs = groupby(text, lambda char: unicodedata.category(char)[0] in "LNM")
    words = ("".join(run).lstrip("\u0301\u093f") for inside, run in runs if inside)
    return [word for word in words if word]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text('abEZ09 \n\x00.-_"éÉßЖжक\u093f\u0301\u00a0—😀'), max_size=6))
def test_agrees_with_a_plain_oracle(texts):
    assert cut(*texts) == [oracle(text) for text in texts]
