"""The options of topic training."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from warploom.params.base import Flag, Params
from warploom.params.inputs import Name
from warploom.params.steering import Merges, SeedWords, TopicIds

MAX_TOPICS = 10_000


class LdaParams(Params):
    """The model's size, its priors, and how it is sampled."""

    heading = "Topics"

    topics: Annotated[int, Field(ge=2, le=MAX_TOPICS)] | Literal["auto"] = Field(
        20, title="Topics", description="How many topics to learn, or auto to try a range."
    )
    iterations: int = Field(
        300,
        ge=1,
        le=1_000_000,
        title="Iterations",
        description="Sweeps over all the tokens. Left out, a night that changes little has fewer.",
        json_schema_extra=lambda schema: schema.__delitem__("default"),  # the form would set it
    )
    alpha: float | None = Field(
        None,
        ge=1e-6,
        le=1e6,
        title="Alpha",
        description="A fixed prior on each topic in a document. Left out, one is learnt per topic.",
    )
    beta: float = Field(
        0.01, ge=1e-6, le=1e6, title="Beta", description="The prior on each word in a topic."
    )
    seed: int = Field(
        0, ge=0, lt=2**63, title="Seed", description="The same seed gives the same topics."
    )
    sampler: Literal["auto", "pooled", "full"] = Field(
        "auto",
        title="Sampler",
        description="pooled is the faster; full draws from the whole Gibbs conditional.",
    )
    seed_words: Annotated[
        SeedWords,
        Flag(help="A file with a line for each topic, as in `bags: bag, luggage`.", is_file=True),
    ] = Field(
        default_factory=dict,
        title="Seed words",
        description="A topic for each label, which gathers the documents with its words.",
    )
    merge: Merges = Field(
        (), title="Merge", description="Ids of current topics that become the first, such as 15,19."
    )
    drop: TopicIds = Field((), title="Drop", description="Ids of current topics to give up.")
    use_links: bool = Field(
        False, title="Use links", description="Let the edges inform the topics, if they agree."
    )
    vectors_column: Name | None = Field(
        None, title="Vectors column", description="A column of embeddings, to inform the topics."
    )
    embed: Name | None = Field(
        None,
        title="Embedding model",
        description="A sentence-transformers model, by name or folder, to inform the topics.",
    )

    @model_validator(mode="after")
    def _one_kind_of_vector(self) -> Self:
        if self.vectors_column and self.embed:
            raise ValueError("give vectors_column or embed, not both")
        return self

    @property
    def n_topics(self) -> int:
        """The number of topics, once `auto` has been replaced by one."""
        if self.topics == "auto":
            raise ValueError("the number of topics has not been chosen yet")
        return self.topics
