"""The options of topic training."""

from typing import Annotated, Literal

from pydantic import Field

from warploom.params.base import Params

MAX_TOPICS = 10_000


class LdaParams(Params):
    """The model's size, its priors, and how it is sampled."""

    heading = "Topics"

    topics: Annotated[int, Field(ge=2, le=MAX_TOPICS)] | Literal["auto"] = Field(
        20, title="Topics", description="How many topics to learn, or auto to try a range."
    )
    iterations: int = Field(
        300, ge=1, le=1_000_000, title="Iterations", description="Sweeps over all the tokens."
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

    @property
    def n_topics(self) -> int:
        """The number of topics, once `auto` has been replaced by one."""
        if self.topics == "auto":
            raise ValueError("the number of topics has not been chosen yet")
        return self.topics
