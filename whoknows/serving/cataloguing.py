"""Making the catalogue. A refresh reads only the posts that are new or were edited."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
import xxhash

from whoknows.community import Community, Kind, text_hash
from whoknows.history import History
from whoknows.serving import intent
from whoknows.serving.announcements import announcements
from whoknows.serving.catalogue import LATELY, Catalogue
from whoknows.serving.subjects import subjects_of, topics_of_people, window_start
from whoknows.serving.threads import POSTS_AT_ONCE, judged, replies_of, states_of
from whoknows.serving.topic_names import name_topics, spell_words, topics_of
from whoknows.sources.values import without_address
from whoknows.storage.artifacts import Artifact
from whoknows.storage.parts import Damaged
from whoknows.storage.tables import Tables
from whoknows.text.encoder import Encoder, Reader
from whoknows.text.lexicon import SAMPLED_QUESTIONS
from whoknows.text.reuse import gather, reuse
from whoknows.work import blocks, in_threads

EXCERPT = 200  # characters: two lines of a message
TITLE = 100  # of a question that has none, from its opening
_REPLY = "id", "question_id", "author_id", "created"
_COLUMNS_READ = {
    "questions": (
        *("id", "asker_id", "created", "title", "category", "pinned", "accepted_answer_id"),
        *("closed", "url", "text_hash"),
    ),
    "answers": (*_REPLY, "score", "by_bot", "text_hash"),
    "comments": _REPLY,
}


def catalogue_of(
    tables: Tables, history: History, encoder: Encoder, earlier: Artifact | None = None
) -> Catalogue:
    known = None
    with suppress(Damaged):  # clean-up removes it soon after its posts have changed
        known = earlier.load(Catalogue) if earlier else None
    community = tables.outline(_COLUMNS_READ)
    return build_catalogue(community, history, encoder, tables.summary.kind, known, tables.rows)


def build_catalogue(
    community: Community,
    history: History,
    encoder: Encoder,
    kind: Kind = "forum",
    earlier: Catalogue | None = None,
    read: Reader | None = None,
) -> Catalogue:
    """With `read`, the community needs no bodies. `earlier`, by the same encoder, saves work."""
    read = read or (lambda name, rows: getattr(community, name)[rows])
    posts = community.questions, community.answers, community.comments
    newest = pl.concat([table["created"].tail(1) for table in posts]).sort()[-1]
    names = _names(community, history)
    texts = _texts(community, history, encoder, earlier, read, names)
    replies = replies_of(community, read, earlier.replies if earlier else None)
    trained = min(encoder.vocabulary.questions, texts.height)
    sample = slice(max(0, trained - SAMPLED_QUESTIONS), trained)
    vectors, keywords, marked = _vectors(texts, history, encoder, earlier)
    announces = announcements(community.questions, texts["telling"], history, sample)
    states = (
        states_of(community.questions, replies)
        .with_columns(
            marked["topic"],
            # On a tracker, closing is how an answered question ends.
            dismissed=pl.col("closed") & ~(pl.col("answered") & (kind == "tracker")),
            announcement=announces & (kind == "forum"),  # a bug report need not ask
        )
        .drop("answered")
    )
    answers = _answers(history, replies, states)
    questions, since = texts.hstack(states), window_start(texts["created"], newest)
    topic_names, words = _wording(questions, sample, encoder, earlier)
    topics = topics_of_people(subjects_of(questions, topic_names), questions, answers, since)
    return Catalogue(
        texts=texts,
        states=states,
        people=_people(community, history, names, answers, topics, newest),
        answers=answers,
        replies=replies.drop("accepted", "approved"),
        topic_names=topic_names,
        words=words,
        vectors=vectors,
        keywords=keywords,
        newest=newest,
        kind=kind,
    )


def _vectors(
    texts: pl.DataFrame, history: History, encoder: Encoder, earlier: Catalogue | None
) -> list[Any]:
    """Each question's vector, keywords and topic."""
    hashes, unknown = texts["text_hash"], texts["unknown_words"].to_numpy()
    new, rows = reuse(hashes, earlier.texts["text_hash"] if earlier else hashes.clear())
    parts = [(earlier.vectors, earlier.keywords, earlier.states.select("topic"))] if earlier else []

    def describe(block: slice) -> tuple[Any, ...]:
        questions, lexicon = history.questions[new[block]], encoder.lexicon
        vectors = lexicon.vectors(questions, unknown[new[block]])
        return vectors, lexicon.keywords(questions), topics_of(vectors, encoder).to_frame()

    parts += in_threads(describe, blocks(len(new), POSTS_AT_ONCE))
    return [gather(list(some), rows) for some in zip(*parts, strict=True)]


def _wording(
    questions: pl.DataFrame, sample: slice, encoder: Encoder, earlier: Catalogue | None
) -> tuple[pl.Series, pl.DataFrame]:
    """The topics' names and the words' spellings, from the titles of a sample of older questions.

    If one of those has changed they are made again, so a withdrawn word is never shown.
    """
    if earlier and earlier.texts["text_hash"][sample].equals(questions["text_hash"][sample]):
        return earlier.topic_names, earlier.words
    terms = encoder.tokeniser.in_order(questions["title"][sample])
    return name_topics(questions["topic"][sample], terms, encoder), spell_words(terms, encoder)


def _answers(history: History, replies: pl.DataFrame, states: pl.DataFrame) -> pl.DataFrame:
    """One `helped` unless it was noise, was voted down, or replied to an announcement."""
    noise = replies.filter(role="noise")["key"].implode()
    posts = history.answers.select(
        "person",
        "question",
        "created",
        helped=~pl.col("text_hash").is_in(noise) & (pl.col("score").fill_null(0) >= 0),
    )
    pairs = posts.group_by("person", "question", maintain_order=True)
    answers = pairs.agg(pl.col("created").first(), pl.col("helped").any())
    return answers.with_columns(
        pl.col("helped") & ~states["announcement"].gather(answers["question"])
    )


def _texts(
    community: Community,
    history: History,
    encoder: Encoder,
    earlier: Catalogue | None,
    read: Reader,
    names: pl.DataFrame,
) -> pl.DataFrame:
    table = community.questions

    def judge(rows: np.ndarray) -> pl.DataFrame:
        posts = read("questions", rows)
        titles = posts["title"].fill_null("")
        text = intent.readable(posts["body"])
        terms, known = encoder.tokeniser.count(titles).matrix, history.questions.title_words[rows]
        unknown = np.diff(terms.indptr) - np.diff(known.indptr)
        return pl.DataFrame(
            {
                "title": titles.zip_with(titles.str.strip_chars() != "", _opening(text, TITLE)),
                "excerpt": _opening(text, EXCERPT),
                "unknown_words": pl.Series(unknown, dtype=pl.Int16),
                "telling": intent.telling(titles, text),
            }
        )

    hashes = text_hash(table)
    return (
        table.select("id", _web_link(), "created", "category", "asker_id")
        .hstack(judged(hashes, earlier.texts if earlier else None, judge))
        .with_columns(history.questions.table["tags"], hashes)
        .join(
            names.select(asker_id="id", asker="name", asker_handle="handle"),
            on="asker_id",
            how="left",
            maintain_order="left",
        )
    )


def _opening(text: pl.Series, length: int) -> pl.Series:
    """Cut between words, unless the last word is very long."""
    cut = text.str.head(length).str.replace(r" \S{0,30}$", "") + "…"
    return text.zip_with(text.str.len_chars() <= length, cut)


def _names(community: Community, history: History) -> pl.DataFrame:
    """All who asked or answered. A mail address is never shown, even where it is all we have."""
    ids = pl.concat([history.people, community.questions["asker_id"].rename("id")])
    handle = without_address(pl.col("handle"))
    names = (
        ids.drop_nulls()
        .unique(maintain_order=True)
        .to_frame()
        .join(community.people, on="id", how="left", maintain_order="left")
        .select(
            "id",
            _web_link(),
            handle=handle,
            name=pl.coalesce(without_address(pl.col("name")), handle),
            label=pl.when(without_address(pl.col("id")) == pl.col("id")).then("id"),
        )
    )
    hidden = names.select(pl.arg_where(pl.coalesce("name", "label").is_null())).to_series()
    marks = [xxhash.xxh32_hexdigest(id_.encode())[:6] for id_ in names["id"].gather(hidden)]
    labels = names["label"].scatter(hidden, pl.Series(marks, dtype=pl.String))
    return names.select("id", pl.col("name").fill_null("user " + labels), "handle", "url")


def _people(
    community: Community,
    history: History,
    names: pl.DataFrame,
    answers: pl.DataFrame,
    topics: pl.DataFrame,
    newest: datetime,
) -> pl.DataFrame:
    posts = [
        community.questions.select("created", id="asker_id"),
        history.comments.select("created", id="author_id"),
    ]
    otherwise = pl.concat(posts).group_by("id").agg(last_post=pl.col("created").max())
    latest = history.answers.group_by("person").agg(last_answer=pl.col("created").max())
    counts = answers.group_by("person").agg(
        answers=pl.len(), answers_lately=(pl.col("created") > newest - LATELY).sum()
    )
    return (
        counts.join(latest, on="person")
        .join(topics, on="person", how="left")
        .sort("person")
        .hstack(names.head(len(history.people)))
        .join(otherwise, on="id", how="left", maintain_order="left")
        .select(
            *names.columns,
            "answers",
            "answers_lately",
            "last_answer",
            last_active=pl.max_horizontal("last_answer", "last_post"),
            topics=pl.col("topics").fill_null([]),
        )
    )


def _web_link() -> pl.Expr:
    return pl.when(pl.col("url").str.contains(r"(?i)^https?://[^\s\p{Cc}]+$")).then("url")
