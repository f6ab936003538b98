"""The language models and the other retrieval baselines."""

from typing import Literal

from pydantic import Field

from whoknows.settings.section import Section

Profile = Literal["all-qa", "all-q", "single-qa", "single-q"]


class RetrievalSettings(Section):
    profile: Profile = Field(
        "all-q",
        description="The text that stands for a person: all their threads together or each "
        "singly, as questions (q) or as questions with their answers (qa).",
    )
    smoothing: float | None = Field(
        None,
        ge=0.01,
        le=1e9,
        description="Words of background text added to each profile (Dirichlet's μ). "
        "Unset, it is chosen on held-out questions.",
    )
    feedback_profiles: int = Field(
        10, ge=1, le=1000, description="rm: best profiles that the relevance model is drawn from."
    )
    feedback_words: int = Field(
        20, ge=1, le=1000, description="rm: likeliest words that the relevance model keeps."
    )
    feedback_weight: float | None = Field(
        None,
        ge=0,
        le=1,
        description="rm: the relevance model's share of the query, the rest being the question. "
        "Unset, it is chosen on held-out questions.",
    )
    clusters: int = Field(32, ge=1, le=500, description="cbdm: most clusters of profiles.")
    cluster_weight: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="cbdm: the cluster's share of the background, the rest being the collection. "
        "Unset, it is chosen on held-out questions.",
    )


class TuefSettings(Section):
    min_answers: int | None = Field(
        None,
        ge=1,
        description="Answers that make a person an expert; accepted ones, if the source dates "
        "them. Unset, it is chosen on the latest questions.",
    )
