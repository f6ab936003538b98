"""Skills, the graph of people, IGLMS and its split."""

from typing import Literal

from pydantic import Field, field_validator

from whoknows.settings.section import Section


class SkillsSettings(Section):
    """What describes a question to IGLMS and its baselines: the paper's X."""

    parts: tuple[Literal["topics", "tags", "tfidf", "embeddings"], ...] = Field(
        ("topics", "tfidf"),
        description="What skills are made of: `topics`, and any of `tags`, `tfidf`, `embeddings`. "
        "The paper has `topics` alone.",
    )
    roots: bool = Field(
        True, description="Regress on the square roots of topic shares. The paper takes the shares."
    )
    columns: int = Field(
        128, ge=1, le=2000, description="The most skills that `tags` and `tfidf` each give."
    )
    embedding_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        min_length=1,
        description="Hub name or folder of the model for `embeddings`. It needs an ONNX export.",
    )

    @field_validator("parts")
    @classmethod
    def _has_topics(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        """Explanations name topics, so they are always there."""
        return tuple(dict.fromkeys(("topics", *parts)))

    @property
    def embedding_model_needed(self) -> str | None:
        return self.embedding_model if "embeddings" in self.parts else None


class SplitSettings(Section):
    """How `worker-auc` divides the questions."""

    held_out: float = Field(
        1 / 3,
        gt=0,
        lt=0.5,
        description="Share of questions for validation, and again for test. The rest train.",
    )


class GraphSettings(Section):
    """The graph of people with like profiles."""

    dimensions: int = Field(
        10, ge=1, le=200, description="Singular vectors of the profiles that are kept (V0)."
    )
    edge_share: float = Field(
        0.25, ge=0.01, le=1, description="Share of pairs, the strongest, that become edges."
    )
    unit_rows: bool = Field(
        True, description="Scale profiles and singular vectors to length 1. The paper does not."
    )
    answer_words: bool = Field(
        True, description="Profiles hold people's own answers too. The paper's hold only questions."
    )
    max_edges: int = Field(
        4_000_000, ge=1000, description="Past about this many edges, pairs of people are sampled."
    )


class IglmsSettings(Section):
    """IGLMS and its baselines. `worker-auc` chooses what is unset; other fits take defaults."""

    strength: float | None = Field(
        None,
        gt=0,
        le=1e4,
        description="λ, given as λ²/μ times the mean Σ g², over the mean diagonal of XᵀX.",
    )
    smoothing: float = Field(0.01, ge=1e-8, le=1, description="μ, which smooths the penalty.")
    shrinkage: float = Field(
        1.0,
        ge=0,
        le=1e4,
        description="A ridge in IGLMS and GLMS, over the mean diagonal of XᵀX. The paper has none.",
    )
    centre: bool = Field(True, description="Give each person an intercept, which is not fused.")
    solver: Literal["fast", "paper"] = Field(
        "fast", description="`paper` is Algorithm 1, which reaches the same optimum later."
    )
    rounds: int | None = Field(
        None, ge=0, le=20, description="Rounds of imputation. With 0, IGLMS is GLMS."
    )
    imputed: int | None = Field(
        None, ge=1, le=100, description="k, the missing answers imputed for each question."
    )
    imputed_value: float | None = Field(
        None, gt=0, le=1, description="τ, what an imputed answer counts for."
    )
    responses: Literal["answered", "score"] = Field(
        "answered", description="Y holds 1 for an answer, or its score as in the paper."
    )
    ridge: float | None = Field(
        None, gt=0, description="RegLMS's penalty, over the mean diagonal of XᵀX."
    )
    logistic_ridge: float | None = Field(
        None, gt=0, description="LR's penalty, over the mean square of a skill."
    )
