"""Trains a topic model: from documents in any form, or from a corpus and the version before."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from warploom.access import Access
from warploom.autotune.selection import choose_lda_config, named_lda_config
from warploom.cluster.teams import home_device, open_team
from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.text.room import Room
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.params.timing import Timing
from warploom.pipeline.changing import only_live
from warploom.pipeline.hints import NOTHING, Gathering, Given
from warploom.progress import timed
from warploom.topics import training
from warploom.topics.choosing import choose_topics
from warploom.topics.inference import with_mixtures
from warploom.topics.seeding import Seeding
from warploom.values.corpus import Corpus
from warploom.values.hints import Hints
from warploom.values.inputs import Documents
from warploom.values.topics import Lineage

if TYPE_CHECKING:
    import pyarrow as pa
    from distributed import Client

    from warploom.values.execution import KernelConfig
    from warploom.values.topics import Checkpoints, TopicModel

MAX_UNUSED_WORDS = 2**20  # as many as scikit-learn's HashingVectorizer has columns


class Fitted(NamedTuple):
    model: TopicModel
    records: pa.Table | None  # the documents' ids and kept columns
    access: Access


def fit(
    documents: object,
    reading: TextInput,
    params: LdaParams,
    tokens: TokenParams,
    compute: ComputeParams,
    config: str = "auto",
    client: Client | None = None,
    timing: Timing | None = None,
    given: Given = NOTHING,
) -> Fitted:
    """Read, tokenise and train, with no store and no earlier version."""
    # A missing GPU, or a wrong name, is better refused before a long read.
    room = Room(home_device(compute, client), compute.memory_limit)
    named_lda_config(config)
    if params.merge or params.drop:
        hint = "Give it to `warploom run`, which keeps versions."
        raise InputError(f"{'merge' if params.merge else 'drop'} edits an earlier model.", hint)
    given.check(params)
    params = params.model_copy(update={"use_links": True}) if given.edges else params
    gathering = Gathering(given, params.embed, room.device)
    seconds = {"read": 0.0}
    records, access = None, Access()
    with timed(seconds, "build"):  # files are read while they are tokenised
        read = only_live(documents, reading, timing or Timing(), given.rows)
        if not isinstance(read, Corpus):
            from warploom.text.corpus import build_corpus  # arrays in hand need no tokeniser

            stream = gathering.watched(
                replace(read, batches=partial(_timed_batches, read, seconds))
            )
            corpus, access = build_corpus(stream, tokens, room), read.access | tokens.access
            del stream
            records = read.records() if read.records else None
        elif tokens.model_fields_set:
            raise InputError(
                f"{min(tokens.model_fields_set)} applies to text, but these documents are counts "
                "or word ids, which are taken as they are.",
                hint="Leave it out, or give the texts.",
            )
        else:
            corpus = read
    live = read.live() if not isinstance(read, Corpus) and read.live else None
    place = read.place if not isinstance(read, Corpus) and reading.vectors_column else None
    del read
    seconds["build"] -= seconds["read"]
    records, vectors = gathering.vectors(records, corpus.documents, live, seconds, place)
    del place  # it holds the vectors as they were read
    hints = Hints(gathering.links(records, corpus.documents, compute, seconds), vectors)
    if given.rows:
        given.rows.check()
    model = train_topics(corpus, params, tokens, compute, config=config, client=client, hints=hints)
    # Only versions are compared, and a saved model need not give away passages of the text.
    model = replace(model, seconds=seconds | model.seconds, scoring=None, lots=None)
    return Fitted(model, records, access | given.access)


def train_topics(
    corpus: Corpus,
    params: LdaParams,
    tokens: TokenParams,
    compute: ComputeParams,
    *,
    config: KernelConfig | str = "auto",
    previous: TopicModel | None = None,
    fresh: bool = False,
    first_id: int = 0,
    checkpoints: Checkpoints | None = None,
    client: Client | None = None,
    hints: Hints | None = None,
) -> TopicModel:
    """A scored model that continues the topics of `previous`, and starts from them unless `fresh`.

    `config` is a config, or says what should choose one. With no `previous`, the topics are
    numbered from `first_id`.
    """
    if not corpus.tokens:
        raise InputError("The documents hold no words.", hint="Give at least one that does.")
    if corpus.vocabulary_size > corpus.tokens + MAX_UNUSED_WORDS:
        raise InputError(
            f"There are {corpus.vocabulary_size:,} word ids for only {corpus.tokens:,} tokens, "
            "and each id takes memory in every topic.",
            hint="Number the words that occur from 0, or drop the matrix's empty columns.",
        )
    if hints and hints.vectors is not None and not hints.vectors.size:
        raise InputError("No document has a vector.", "Fill them in, or leave them out.")
    if params.embed:
        from warploom.text.embedding import located  # arrays in hand need no PyArrow

        params = params.model_copy(update={"embed": located(params.embed)})
    auto, whole, hints = params.topics == "auto", corpus, hints or Hints()
    seconds: dict[str, float] = {}
    candidates: tuple[dict[str, Any], ...] = ()
    seeding = Seeding.of(params, corpus, tokens, previous)
    with open_team(compute, client, small=training.is_small(corpus)) as team:
        device = team.workers()[0].device

        def train(corpus: Corpus, params: LdaParams, **start: Any) -> TopicModel:
            chosen = config
            if isinstance(chosen, str):
                with timed(seconds, "configure"):
                    chosen = choose_lda_config(corpus, params, device, chosen)
            limit = compute.memory_limit
            known = hints if corpus is whole else None
            return training.train(
                corpus, params, team, chosen, hints=known, memory_limit=limit, **start
            )

        if auto:
            with timed(seconds, "choose"):
                usual = previous.n_topics if previous and not fresh else None
                fewest = max(len(previous.lineage.labelled) if previous else 0, len(seeding.words))
                trial = partial(train, corpus)
                params, candidates = choose_topics(corpus, params, trial, usual, fewest)
            seconds.pop("configure", None)  # the trials' is part of "choose"
        if previous is None:
            if params.merge or params.drop:
                doubt("There is no earlier model to edit, so merge and drop apply to the next run.")
            model = train(corpus, params, checkpoints=checkpoints, seeds=seeding.cold())
            model = replace(model, lineage=Lineage.first(model.n_topics, first_id))
        else:
            from warploom.topics.continuing import continue_topics  # SciPy is slow to import

            model = continue_topics(
                previous,
                corpus,
                params,
                train,
                seeding,
                fresh=fresh,
                any_size=auto,
                checkpoints=checkpoints,
            )
            candidates = tuple(
                row | {"chosen": row["topics"] == model.n_topics} for row in candidates
            )
        model = replace(seeding.labelled(model), lots=corpus.lots)
        with timed(seconds, "infer"):
            model = with_mixtures(model, corpus, hints, team, compute.memory_limit)
    tokeniser = _tokeniser(corpus, tokens)
    return replace(
        model, seconds=seconds | model.seconds, candidates=candidates, tokeniser=tokeniser
    )


def _timed_batches(documents: Documents, seconds: dict[str, float]) -> Iterator[pa.RecordBatch]:
    batches = documents.batches()
    while True:
        with timed(seconds, "read"):
            batch = next(batches, None)
        if batch is None:
            return
        yield batch


def _tokeniser(corpus: Corpus, tokens: TokenParams) -> dict[str, Any] | None:
    """The settings that repeat the corpus's tokenising, and what it dropped."""
    if corpus.notes is None:
        return None
    settings = tokens.model_dump(mode="json") | {"languages": corpus.notes["languages"]}
    return {"settings": settings, "dropped": corpus.notes["dropped"]}
