"""Both twins give the same tokens, however the text is split and whatever the memory."""

import re
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.topics.texts import SUBJECTS, about, documents, spelt
from warploom.gpu_kernels.memory import PeakMeter
from warploom.gpu_kernels.text import cpu_cutting, room
from warploom.gpu_kernels.text.room import HOST, Room, on_host
from warploom.params.text import TokenParams
from warploom.text import scanning, token_loops
from warploom.text.corpus import build_corpus, corpus_from, encode
from warploom.values.arrays import on_gpu

PIECES = "a B w 7 é Ж 😀 « www. :// .com/ .ly amp; &lt; <b> </ <script <style x= the die und"
PIECES += " ễ भ 홍 ᄀ <![CDATA[ .uk/ .Be .js/ .."
SCRAPS = [*"<>&@/.:;#!?=\"'-_+% \n\x00", *PIECES.split()]
GERMAN = "Die Stadt war nicht groß, und der Hafen hat auch keine Schiffe für uns"
ENGLISH = "The man would not die in the war, but his son's hat was lost @sea"
MIXED = [*about(*SUBJECTS, each=4, length=45), *[GERMAN, None, ENGLISH, ""] * 4]


def scraps(count, seed=0):
    random = np.random.default_rng(seed)
    picks = (random.integers(len(SCRAPS), size=random.integers(40)) for _ in range(count))
    return ["".join(SCRAPS[at] for at in each) for each in picks]


def arrays(corpus):
    corpus = on_host(corpus)
    lots = None if corpus.lots is None else corpus.lots.tolist()
    listed = corpus.offsets.tolist(), corpus.words.tolist(), corpus.vocabulary.to_pylist()
    return *listed, lots, corpus.notes


def tokens(texts, where, rows=None, **options):
    parts = scanning.scan(documents(texts, rows), TokenParams(**options), where)
    return scanning.merge(parts, where).corpus


@pytest.fixture
def small_batches(monkeypatch, device):
    monkeypatch.setattr(cpu_cutting, "BATCH_BYTES", 300)
    monkeypatch.setattr(cpu_cutting, "PART_BYTES", 1000)
    monkeypatch.setattr(cpu_cutting, "_TABLE_BITS", 2)
    monkeypatch.setattr(cpu_cutting, "cores", lambda: 3)
    if device.kind == "cuda":
        monkeypatch.setattr("warploom.gpu_kernels.text.cuda_cutting.BATCH_BYTES", 512)
        monkeypatch.setattr("warploom.gpu_kernels.text.cuda._TALLIED", 100)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("rows", [1, 70])
def test_words_are_numbered_in_order_of_appearance(device, rows):
    random = np.random.default_rng(0)
    lengths = [*random.integers(12, size=60), 300, 0, *random.integers(12, size=60)]
    texts = [" ".join(f"W{n}" * (n % 4) for n in random.zipf(1.2, size)) for size in lengths]
    expected = [re.findall(r"\w+", text.lower()) for text in texts]
    corpus = on_host(tokens(texts, Room(device), rows))
    assert spelt(corpus) == expected
    assert corpus.vocabulary.to_pylist() == list(dict.fromkeys(sum(expected, [])))  # noqa: RUF017


@pytest.mark.parametrize("texts", [[None], ["", "?!"], ["a"]])
def test_next_to_nothing(device, texts):
    assert spelt(on_host(tokens(texts, Room(device)))) == [["a"] * (t == "a") for t in texts]


@pytest.mark.parametrize(
    "options",
    [{}, {"phrases": True, "keep_case": True}, {"keep_markup": True}, {"keep_mentions": True}],
)
def test_twins_agree_on_scraps_of_markup(gpu, options):
    texts = scraps(600)
    assert arrays(tokens(texts, Room(gpu), **options)) == arrays(tokens(texts, HOST, **options))


@pytest.mark.parametrize("options", [{}, {"phrases": True}, {"languages": "none"}])
def test_a_corpus_is_the_same_on_any_device_and_in_any_batches(device, request, options):
    params = TokenParams(**options)
    expected = build_corpus(documents(MIXED), params)
    request.getfixturevalue("small_batches")
    corpus = build_corpus(documents(MIXED, 7), params, Room(device))
    assert arrays(corpus) == arrays(expected)
    assert on_gpu(corpus.words) == (device.kind == "cuda" and not params.phrases)
    params = TokenParams(**options | {"languages": expected.notes["languages"]})
    parts = list(encode(documents([*MIXED, "zebra"]), params, corpus.vocabulary, Room(device)))
    assert [each for part in parts for each in spelt(on_host(part.corpus))][:-1] == spelt(expected)
    assert parts[-1].unknown[-1] == 1


@pytest.mark.parametrize("options", [{}, {"phrases": True}])
def test_rows_that_are_left_out_leave_no_trace(device, options):
    rows = np.array([text != GERMAN and at % 3 > 0 for at, text in enumerate(MIXED)])
    params, where = TokenParams(**options), Room(device)
    corpus = corpus_from(
        scanning.scan(documents(MIXED), params, where), params, where, lambda: rows
    )
    assert arrays(corpus) == arrays(build_corpus(documents(list(compress(MIXED, rows))), params))


def test_tokens_that_outgrow_the_gpu_go_on_to_the_host(gpu, monkeypatch):
    monkeypatch.setattr(room, "free_bytes", lambda _: 40_000)
    corpus = build_corpus(documents(MIXED), TokenParams(), Room(gpu))
    assert not on_gpu(corpus.words)
    assert arrays(corpus) == arrays(build_corpus(documents(MIXED), TokenParams()))


@pytest.mark.slow
def test_a_memory_limit_is_held(gpu, monkeypatch):
    from warploom.gpu_kernels.text import cuda_cutting

    class Inline(cuda_cutting.ThreadPoolExecutor):
        """The meter sees only its own thread."""

        def submit(self, work, *arguments):
            (done := cuda_cutting.Future()).set_result(work(*arguments))
            return done

    monkeypatch.setattr(cuda_cutting, "ThreadPoolExecutor", Inline)
    texts, limit = ["a b c d e f g h i j k l m n o p'q " * 9, "", "x"] * 130_000, 16 << 20
    with PeakMeter(gpu) as meter:
        corpus = tokens(texts, Room(gpu, limit))
    assert 0 < meter.peak_bytes <= limit < corpus.words.nbytes / 4
    assert np.array_equal(corpus.words, tokens(texts, HOST).words)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["20newsgroups", "airline-posts", "xquad-12-languages"])
def test_twins_agree_on_real_text(gpu, real_data, name):
    texts = pq.read_table(real_data(f"text/{name}.parquet"))["text"].to_pylist()
    built = (build_corpus(documents(texts), TokenParams(), where) for where in (Room(gpu), HOST))
    assert arrays(next(built)) == arrays(next(built))


def test_copies_of_a_text_draw_different_lots():
    lots = token_loops.draw_lots(np.array([5, 90, 5, 700, 5], np.uint64))
    assert lots.tolist() == token_loops.draw_lots(np.array([5, 90, 6, 700, 7], np.uint64)).tolist()
    assert len(set(lots.tolist())) == 5


def test_a_slice_with_nulls(device):
    texts = pa.array(["one", None, "two three", "four"], pa.large_string())[1:3]
    (corpus,) = scanning.cut([texts], TokenParams(), Room(device))
    assert spelt(on_host(corpus)) == [[], ["two", "three"]]
