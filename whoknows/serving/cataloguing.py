"""Making the catalogue. A refresh reads only the posts that are new or were edited."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import polars as pl
import xxhash

from whoknows.community import Community, Kind, text_hash
from whoknows.history import History
from whoknows.serving import intent
from whoknows.serving.announcements import announcements
from whoknows.serving.catalogue import LATELY, Catalogue
from whoknows.serving.subjects import subjects_of, topics_of_people, window_start
from whoknows.serving.threads import judged, replies_of, states_of
from whoknows.serving.topic_names import marked_topics, name_topics
from whoknows.sources.values import without_address
from whoknows.storage.artifacts import Artifact
from whoknows.storage.parts import Damaged
from whoknows.storage.tables import Tables
from whoknows.text.encoder import Encoder, Reader
from whoknows.text.tfidf import tfidf

EXCERPT = 200  # characters: two lines of a message
TITLE = 100  # of a question that has none, from its opening


def catalogue_of(
    tables: Tables, history: History, encoder: Encoder, earlier: Artifact | None = None
) -> Catalogue:
    known = None
    with suppress(Damaged):  # clean-up removes it soon after its posts have changed
        known = earlier.load(Catalogue) if earlier else None
    community, kind = tables.community(bodies=False), tables.summary.kind
    return build_catalogue(community, history, encoder, kind, known, tables.rows)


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
    answers = history.answers.select("person", "question", "created").unique(
        ["person", "question"], keep="first", maintain_order=True
    )
    trained_on = slice(encoder.vocabulary.questions)
    if earlier and earlier.texts["text_hash"][trained_on].equals(texts["text_hash"][trained_on]):
        topic_names = earlier.topic_names
    else:
        topic_names = name_topics(texts[trained_on], history, encoder)
    since = window_start(texts["created"], newest)
    announces = announcements(community.questions, texts["telling"], history, trained_on)
    states = states_of(community.questions, replies).with_columns(
        announcement=announces & (kind == "forum")  # a bug report need not ask
    )
    topics = topics_of_people(subjects_of(texts, topic_names), texts.hstack(states), answers, since)
    return Catalogue(
        texts=texts,
        states=states,
        people=_people(community, history, names, answers, topics, newest),
        answers=answers,
        replies=replies.drop("accepted", "approved"),
        topic_names=topic_names,
        vectors=tfidf(history.questions.words, history.idf),
        newest=newest,
        kind=kind,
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
        return pl.DataFrame(
            {
                "title": titles.zip_with(titles.str.strip_chars() != "", _opening(text, TITLE)),
                "excerpt": _opening(text, EXCERPT),
                "topic": marked_topics(history.questions[rows], encoder),
                "telling": intent.telling(titles, text),
            }
        )

    hashes = text_hash(table)
    known = earlier.texts.rename({"text_hash": "key"}) if earlier else None
    return (
        table.select("id", _web_link(), "created", "category", "asker_id")
        .hstack(judged(hashes, known, judge))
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
