"""From posts to words and topics."""

from pydantic import Field, field_validator

from whoknows.errors import did_you_mean
from whoknows.settings.section import Section


class TextSettings(Section):
    """How posts become words."""

    language: str = Field(
        "english",
        description="Language of stems and stop words, by its English name; `none` for neither.",
    )

    @field_validator("language")
    @classmethod
    def _has_stemmer(cls, language: str) -> str:
        import Stemmer

        known = [*Stemmer.algorithms(), "none"]
        if language.lower() not in known:
            raise ValueError(f"no stemmer for {language!r}. {did_you_mean(language, known)}")
        return language.lower()


class TfidfSettings(Section):
    """Which words make the vocabulary."""

    min_questions: int = Field(2, ge=1, description="A word must occur in this many questions.")
    max_words: int = Field(50_000, ge=10, description="The most words kept, commonest first.")


class LdaSettings(Section):
    """The topic model."""

    topics: int = Field(
        200, ge=2, le=2000, description="Topics to learn. A small community gets fewer."
    )
    passes: int | None = Field(
        None, ge=1, description="Passes over the questions. Unset, small communities get more."
    )
