"""Communities and histories for tests."""

import polars as pl
from lxml import etree

from whoknows.community import SCHEMAS, Community
from whoknows.flows.training import STAGES
from whoknows.settings import Settings
from whoknows.text.encoder import Encoder, index_history
from whoknows.text.lda import fit_topics
from whoknows.text.lexicon import Lexicon
from whoknows.text.skills import Skills
from whoknows.text.tfidf import fit_vocabulary, question_words
from whoknows.text.words import Tokeniser, tokenise

# The others run only for a model that needs them.
USUAL_STAGES = set(STAGES) - {"embed", "lda:replay", "skills:replay", "encode:replay"}


def gather(batches):
    batches = list(batches)
    tables = {name: pl.concat([getattr(batch, name) for batch in batches]) for name in SCHEMAS}
    for posts in ("questions", "answers", "comments"):
        tables[posts] = tables[posts].sort("created", "id")
    return Community(**tables)


def encode(community, settings=None, cut=None, embeddings=None):
    """The whole community's history, and its encoder, fitted on the questions before `cut`."""
    settings = settings or Settings()
    asked = community.questions["created"]
    known = len(asked) if cut is None else int((asked < cut).sum())
    tokens = tokenise(community, Tokeniser.of(settings.text))
    vocabulary = fit_vocabulary(tokens, known, settings.tfidf)
    words = question_words(tokens, vocabulary.terms)[:known]
    topics = fit_topics(words, settings.lda, settings.seed)
    seen = None if embeddings is None else embeddings[:known]
    skills = Skills.fit(words, vocabulary, topics, seen, settings)
    indexed = index_history(community, tokens, vocabulary)
    lexicon = Lexicon.fit(indexed.questions, vocabulary, tokens.tokeniser)
    encoder = Encoder(tokens.tokeniser, vocabulary, skills, lexicon)
    return encoder.add_skills(indexed, embeddings), encoder


def before(community, moment):
    """The community as a dump made at that moment would have it."""
    questions = community.questions.filter(pl.col("created") < moment)
    answers = community.answers.filter(pl.col("created") < moment)
    comments = community.comments.filter(pl.col("created") < moment)
    votes = community.votes.filter(pl.col("at") < moment)
    return Community(questions, answers, community.people, votes, comments)


def write_source(community, folder):
    """The community as a folder in the form of a Stack Exchange dump."""

    def time(column):
        return pl.col(column).dt.strftime("%Y-%m-%dT%H:%M:%S%.6f")

    shared = {"Id": "id", "CreationDate": time("created"), "Body": "body", "Score": "score"}
    questions = community.questions.select(
        **shared,
        PostTypeId=1,
        OwnerUserId="asker_id",
        Title="title",
        Tags="<" + pl.col("tags").list.join("><") + ">",
        AcceptedAnswerId="accepted_answer_id",
    )
    answers = community.answers.select(
        **shared, PostTypeId=2, OwnerUserId="author_id", ParentId="question_id"
    )
    votes = community.votes.select(
        PostId="post_id",
        VoteTypeId=pl.col("kind").cast(pl.String).replace({"accepted": 1, "up": 2, "down": 3}),
        CreationDate=pl.col("at").dt.offset_by("-1d").dt.strftime("%Y-%m-%dT00:00:00.000"),
    )
    tables = {
        "Posts": questions.to_dicts() + answers.to_dicts(),
        "Users": community.people.select(Id="id", DisplayName="name").to_dicts(),
        "Votes": votes.with_row_index("Id").to_dicts(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        root = etree.Element(name.lower())
        for row in rows:
            fields = {key: str(value) for key, value in row.items() if value is not None}
            etree.SubElement(root, "row", fields).tail = "\n"
        etree.ElementTree(root).write(folder / f"{name}.xml", encoding="utf-8")
    return folder


def train(source, workspace, settings=None, community=None, **parameters):
    """Run the pipeline as `whoknows run` does, with few topics so that it is quick."""
    from whoknows.flows.launch import launch

    settings = settings or Settings(lda={"topics": 16})
    return launch("pipeline", str(source), str(workspace), community, settings, **parameters)


def refresh(source, workspace, community=None, settings=None):
    from whoknows.flows.launch import launch

    return launch("refresh", str(source), str(workspace), community, settings or Settings())
