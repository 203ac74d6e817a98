"""From documents to a corpus: function words, limits, phrases, and new text in old words."""

from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warploom
from tests.topics.texts import SUBJECTS, about, corpus_of, documents, kept, spelt
from warploom.errors import InputError
from warploom.gpu_kernels.text import cpu, cpu_cutting
from warploom.params.text import Language, TokenParams
from warploom.text import scanning
from warploom.text.corpus import build_corpus, encode
from warploom.text.languages import function_words
from warploom.text.tokenising import normalise
from warploom.values.inputs import Documents

ENGLISH = "The man would not die in the war, but his son and their hat were lost"
GERMAN = "Die Stadt war nicht groß, und der Hafen hat auch keine Schiffe für uns"


def words_of(corpus):
    return set(corpus.vocabulary.to_pylist())


def in_small_parts(monkeypatch, size):
    monkeypatch.setattr(cpu_cutting, "BATCH_BYTES", size)
    monkeypatch.setattr(cpu_cutting, "PART_BYTES", 0)


def test_english_keeps_what_other_lists_drop():
    assert kept([ENGLISH, "computer system fire interest research bill"]) == [
        ["man", "die", "war", "son", "hat", "lost"],
        ["computer", "system", "fire", "interest", "research", "bill"],
    ]


def test_titles_do_not_pass_for_german():
    assert kept(["Die Hard", "Iron Man", "War Horse", "Top Hat"])[0] == ["die", "hard"]


def test_each_document_loses_its_own_function_words():
    german, english, _ = kept([GERMAN, ENGLISH, GERMAN + " The Wall"])
    assert german == ["stadt", "groß", "hafen", "schiffe"]
    assert english == ["man", "die", "war", "son", "hat", "lost"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Le but de la ville est dans les rues et sur l'eau", "but ville rues eau"),
        ("Los perros de la casa son para el niño y su madre", "perros casa niño madre"),
        ("Il cane della casa è con gli amici che non sono qui", "cane casa amici"),
        ("O gato não está em uma casa com seu dono ou ela", "gato casa dono"),
        ("De hond is niet in het huis van een vriend maar bij ons", "hond huis vriend"),
        ("Это не город, а деревня, и она была у реки", "город деревня реки"),
        ("私は猫と犬が好きですが、これは図書館の本です", "猫 犬 好き 図書館 本"),
        ("我们的老师在学校和他们的学生", "老师 学校 学生"),
    ],
)
def test_other_languages(text, words):
    assert kept([text]) == [words.split()]


def test_the_lists_are_spelt_as_tokens_are():
    assert tuple(function_words()) == get_args(Language)
    listed = [word for both in function_words().values() for words in both for word in words]
    assert normalise(pa.array(listed), TokenParams()).to_pylist() == listed


def test_real_languages_are_told_apart(real_data):
    table = pq.read_table(real_data("text/xquad-12-languages.parquet")).to_pydict()
    assert set(corpus_of(table["text"]).notes["languages"]) == set(table["lang"])
    for code in set(table["lang"]):
        texts = [t for t, lang in zip(table["text"], table["lang"], strict=True) if lang == code]
        assert corpus_of(texts).notes["languages"] == list(dict.fromkeys([code, "en"]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "war ended covid19 came"),
        ({"languages": "none"}, "the us war ended in and covid19 came"),
        ({"languages": "de"}, "the us ended and covid19 came"),
        ({"keep_case": True}, "US war ended Covid19 came"),
        ({"keep_numbers": True}, "war ended 1945 covid19 came"),
        ({"min_length": 1, "max_length": 4}, "war x came"),
        ({"stop_words": ["WAR", "covid19"]}, "ended came"),
    ],
)
def test_settings(options, words):
    assert kept(["The US war ended in 1945, x, and Covid19 came"], **options) == [words.split()]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_stop_words_from_a_file(tmp_path, encoding):
    (tmp_path / "stop.txt").write_text("Café\r\n# tea is fine\r\nmilk, sugar jam\r\n", encoding)
    assert kept(["café tea milk sugar jam"], stop_words=tmp_path / "stop.txt") == [["tea"]]
    with pytest.raises(InputError, match="cannot be read"):
        kept(["tea"], stop_words=tmp_path / "absent.txt")


def test_own_tokens_stay_as_written():
    lists = [["C++", "the", "New York", "x", "42"], [], None, ["C++", None, ""]]
    assert kept(lists) == [["C++", "New York", "x", "42"], [], [], ["C++"]]


def test_a_counted_corpus_is_taken_as_it_is(caplog):
    vocabulary = pa.array(["unused", "the", "rare"])
    tokens = pa.ListArray.from_arrays(
        [0, 2, 3], pa.DictionaryArray.from_arrays([2, 1, 1], vocabulary)
    )
    batch = pa.record_batch({"words": tokens})
    corpus = build_corpus(Documents(lambda: iter([batch])), TokenParams(max_words=1))
    assert (corpus.words.tolist(), corpus.vocabulary) == ([2, 1, 1], vocabulary)
    assert "ignoring max_words" in caplog.text


def test_default_limits_and_the_account_of_what_they_drop():
    texts = about(*SUBJECTS, each=100)
    for word, times in {"twice": 2, "thrice": 3, "quarter": 150, "common": 151}.items():
        texts[:times] = [f"{text} {word}" for text in texts[:times]]
    corpus = corpus_of([*texts, None, ""])
    assert words_of(corpus) == {"thrice", "quarter", *" ".join(SUBJECTS.values()).split()}
    assert corpus.notes["dropped"] == {"too_rare": 2, "too_common": 151}
    assert corpus.documents == 602
    assert np.all(np.diff(np.bincount(corpus.words)) <= 0)


@pytest.mark.parametrize("each", [1, 5, 30, 400])
@pytest.mark.parametrize("subjects", [1, 2, 4])
def test_limits_are_eased_where_they_would_leave_little(subjects, each):
    texts = about(*list(SUBJECTS)[:subjects], each=each)
    assert spelt(corpus_of(texts)) == [text.split() for text in texts]


def test_limits_that_the_user_set_are_never_eased():
    texts = ["apple pear", "apple plum", "apple plum fig"]
    assert words_of(corpus_of(texts, min_documents=2, max_share=0.7)) == {"plum"}
    assert words_of(corpus_of(texts, max_words=2)) == {"apple", "plum"}
    with pytest.raises(InputError, match=r"vocabulary is empty.*too rare: 7.*--min-documents"):
        corpus_of(texts, min_documents=4)


@pytest.mark.parametrize("texts", [[], [None, ""], ["of the and ?!"]])
def test_nothing_to_model(texts):
    with pytest.raises(InputError, match=r"no documents|no words"):
        corpus_of(texts)


def test_a_pattern_that_matches_nothing_is_named():
    with pytest.raises(InputError, match=r"nothing matches \[A-Z\]\+") as raised:
        corpus_of(["NASA and ESA"], token_pattern="[A-Z]+")
    assert "--keep-case" in raised.value.hint


def test_too_many_spellings_are_refused_before_the_rest_is_read(monkeypatch):
    monkeypatch.setattr(scanning, "MAX_SPELLINGS", 1000)
    monkeypatch.setattr(scanning, "_MERGE_WORDS", 100)
    in_small_parts(monkeypatch, 1000)
    batches = (pa.record_batch({"text": [f"a{n} b{n} c{n}"]}) for n in range(100_000))
    with pytest.raises(InputError, match="more than 1,000 different words"):
        build_corpus(Documents(lambda: batches), TokenParams())
    assert int(next(batches)["text"][0].as_py().split()[0][1:]) < 20_000


def phrased():
    texts = about(*SUBJECTS, each=20)
    texts[:20] = [f"Machine learning, {text} bread. Cheese" for text in texts[:20]]
    texts[20:40] = [f"{text} salt and pepper, machine" for text in texts[20:40]]
    texts[40] += " red herring" * 9  # frequent, but in too few documents
    return texts


def test_phrases_span_no_stop_function_word_or_document():
    corpus = corpus_of(phrased(), phrases=True)
    assert {word for word in words_of(corpus) if " " in word} == {"machine learning"}
    assert spelt(corpus)[0][0] == "machine learning"
    assert spelt(corpus)[20][-3:] == ["salt", "pepper", "machine"]
    assert "machine learning" not in words_of(corpus_of(phrased()))


def test_phrases_where_there_are_none():
    assert kept(["", "wheat", "soil"], phrases=True) == [[], ["wheat"], ["soil"]]


@pytest.mark.parametrize("phrases", [False, True])
def test_batches_leave_no_trace_and_encoding_repeats_training(monkeypatch, phrases):
    texts = [*phrased(), *[GERMAN, ENGLISH, None] * 4]
    whole = corpus_of(texts, phrases=phrases)
    in_small_parts(monkeypatch, 2000)
    monkeypatch.setattr(scanning, "_MERGE_WORDS", 100)
    monkeypatch.setattr(cpu, "_TOKENS_PER_ROW", 1)
    for rows in (1, 50):
        pieced = build_corpus(documents(texts, rows), TokenParams(phrases=phrases))
        assert (spelt(pieced), pieced.vocabulary) == (spelt(whole), whole.vocabulary)
        assert pieced.documents == len(texts)
    params = TokenParams(phrases=phrases, languages=whole.notes["languages"])
    parts = list(encode(documents(texts), params, whole.vocabulary))
    assert len(parts) > 5
    assert [words for part in parts for words in spelt(part.corpus)] == spelt(whole)


def test_unknown_words_are_content_words():
    texts = documents(["The wheat and 12 zebras, zebras", "of the", None])
    (part,) = encode(texts, TokenParams(), pa.array(["soil", "wheat", "of"]))
    assert (part.corpus.words.tolist(), part.unknown.tolist()) == ([1, 2], [2, 0, 0])


def test_words_that_do_not_repeat_are_counted_before_they_are_merged(monkeypatch):
    monkeypatch.setattr(scanning, "MAX_SPELLINGS", 3000)
    monkeypatch.setattr(scanning, "_MERGE_WORDS", 100)
    in_small_parts(monkeypatch, 200)
    absorb, merged = scanning._absorb, []
    monkeypatch.setattr(scanning, "_absorb", lambda *a: merged.append(absorb(*a)) or merged[-1])
    texts = [f"a{n} b{n} c{n}" for n in range(1001)]
    with pytest.raises(InputError, match="more than 3,000 different words"):
        corpus_of(texts)
    assert max(map(len, merged)) < 300
    assert kept(texts[:1000] * 3) == [text.split() for text in texts[:1000] * 3]


def test_far_more_word_ids_than_tokens_are_refused():
    corpus = warploom.Corpus.from_tokens([0, 2], [0, 9_999_990], 9_999_991)
    with pytest.raises(InputError, match="9,999,991 word ids for only 2 tokens"):
        warploom.fit_topics(corpus)


def test_stop_words_are_cut_as_the_text_is():
    stop_words = ["John's", "#tag", "well-known"]
    assert kept(["John's known #tag, John"], stop_words=stop_words) == [["known"]]
    assert kept([["John's", "john", "tag"]], stop_words=stop_words) == [["john", "tag"]]
