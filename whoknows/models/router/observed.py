"""All that the router has observed: the posts, and indexes to read them as of any moment.

Posts that have settled are indexed once, in frozen segments. A refresh indexes only the later
ones, unless a settled post has changed or the later ones have become many.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_128

from whoknows.asof.index import Index, Segment
from whoknows.asof.keys import UNKNOWN, keys_of, tag_keys
from whoknows.asof.moments import DAY, microseconds
from whoknows.compiled import interpreted
from whoknows.history import History
from whoknows.models.router.people import People
from whoknows.models.router.posts import Kind, Posts, Sizes
from whoknows.models.router.profiles import Profiles
from whoknows.models.router.space import Space
from whoknows.models.router.words import telling_words
from whoknows.work import blocks, in_threads

SETTLING = 7 * DAY  # most edits and deletions come sooner
LONGEST_RECENT = 21 * DAY  # so all is indexed anew once a fortnight
THREAD_WORDS = 24  # an answer is filed under so many words, which bounds the index's size
WORD_UNIT = 255  # their weights are kept in a byte
ANSWERS_AT_ONCE = 5000
FEW_POSTS = 500  # so many are indexed in plain Python before numba would have loaded
EVERYTHING = 1  # the one key of `Indexes.site`


@dataclass(frozen=True)
class Indexes:
    # Posts of `Kind.ANSWER`:
    site: Index
    by_person: Index
    by_asker: Index
    by_tag: Index
    by_word: Index  # the words of the question and the answer, with their weights
    # All other posts:
    by_author: Index
    # Comments:
    by_thread: Index


@dataclass(frozen=True)
class Observed:
    people: People
    arrivals: np.ndarray  # the post of each person's first answer
    posts: Posts
    indexes: Indexes
    idf: np.ndarray
    space: Space
    vectors: np.ndarray  # questions × dimensions of the space
    profiles: Profiles
    frozen_until: int  # microseconds
    fingerprint: str  # of the history before then

    @classmethod
    def of(cls, history: History, space: Space) -> "Observed":
        people = People.of(history)
        posts = Posts.of(history, people, Sizes(0, 0, 0))
        until = int(posts.time[-1]) - SETTLING if len(posts) else 0
        settled = Sizes.before(history, until)
        parts = slice(0, sum(settled)), slice(sum(settled), len(posts))
        vectors = space.vectors_of(history.questions.words, history.idf)
        return cls(
            people=people,
            arrivals=_arrivals(posts, people),
            posts=posts,
            indexes=Indexes(*map(Index, *(_segments(history, posts, part) for part in parts))),
            idf=history.idf,
            space=space,
            vectors=vectors,
            profiles=Profiles.of(posts, vectors, sum(settled)),
            frozen_until=until,
            fingerprint=_fingerprint(history, settled),
        )

    def observe(self, history: History) -> "Observed":
        if len(history.idf) != len(self.idf):
            raise ValueError("This history was encoded with another vocabulary than the model's.")
        settled = Sizes.before(history, self.frozen_until)
        is_long = Sizes.before(history, self.frozen_until + LONGEST_RECENT) != Sizes.of(history)
        if is_long or _fingerprint(history, settled) != self.fingerprint:
            return self.of(history, self.space)
        kept = sum(settled)
        people = People.of(history, self.people, int(self.arrivals.searchsorted(kept)))
        posts = self.posts.continued(kept, Posts.of(history, people, settled))
        frozen = (index.frozen for index in vars(self.indexes).values())
        with interpreted(len(posts) - kept <= FEW_POSTS):
            recent = _segments(history, posts, slice(kept, len(posts)))
            vectors = self.space.vectors_of(history.questions.words[settled.questions :], self.idf)
            vectors = np.concatenate([self.vectors[: settled.questions], vectors])
            profiles = self.profiles.observe(posts, vectors, kept)
        return replace(
            self,
            people=people,
            arrivals=_arrivals(posts, people),
            posts=posts,
            indexes=Indexes(*map(Index, frozen, recent)),
            vectors=vectors,
            profiles=profiles,
        )

    def in_space(self, space: Space, history: History) -> "Observed":
        """The same history, with its questions placed in another space."""
        vectors = space.vectors_of(history.questions.words, self.idf)
        settled = int(self.posts.time.searchsorted(self.frozen_until))
        profiles = Profiles.of(self.posts, vectors, settled)
        return replace(self, space=space, vectors=vectors, profiles=profiles)


def thread_keys(ids: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """A question in a user's file may share its id with one in the history, but not its time."""
    return ids ^ asked


def _segments(history: History, posts: Posts, part: slice) -> list[Segment]:
    """A segment for each field of `Indexes`."""
    answers = posts.rows(part, Kind.ANSWER)
    comments = posts.rows(part, Kind.COMMENT, Kind.FOLLOW_UP)
    others = posts.rows(part, *set(Kind) - {Kind.ANSWER})
    others = others[posts.person[others] >= 0]

    table = history.questions.table
    askers = keys_of(table["asker_id"].gather(posts.question[answers]))
    starts, tags = tag_keys(table["tags"].gather(posts.question[answers]))
    threads = table.select("id", "created")[posts.question[comments]]
    thread = thread_keys(keys_of(threads["id"]), microseconds(threads["created"]))
    return [
        Segment.of_pairs(np.full(len(answers), EVERYTHING), answers),
        Segment.of_pairs(posts.person[answers], answers),
        Segment.of_pairs(askers[askers != UNKNOWN], answers[askers != UNKNOWN]),
        Segment.of_pairs(tags, answers.repeat(np.diff(starts))),
        _word_segment(history, posts, answers),
        Segment.of_pairs(posts.person[others], others),
        Segment.of_pairs(thread, comments),
    ]


def _word_segment(history: History, posts: Posts, answers: np.ndarray) -> Segment:
    def thread_words(block: slice) -> sparse.csr_array:
        counts = history.questions.words[posts.question[answers[block]]]
        counts += history.answer_words[posts.answer[answers[block]]]
        starts, words, weights = telling_words(counts, history.idf, THREAD_WORDS)
        weights = np.rint(weights * WORD_UNIT).astype(np.uint8)
        cells = weights, words.astype(np.int32), starts.astype(np.int32)
        return sparse.csr_array(cells, shape=counts.shape)

    parts = blocks(len(answers), ANSWERS_AT_ONCE) or [slice(0)]
    return Segment.of_matrix(sparse.vstack(in_threads(thread_words, parts), format="csr"), answers)


def _arrivals(posts: Posts, people: People) -> np.ndarray:
    """People are numbered in order of first answer."""
    return np.maximum.accumulate(posts.person).searchsorted(np.arange(len(people), dtype=np.int32))


def _fingerprint(history: History, sizes: Sizes) -> str:
    """A hash of all that the router reads of the history's first rows.

    Another version of polars may hash frames differently, which only costs one full indexing.
    """
    answers = history.answers.select("question", "person", "created", "text_hash")[: sizes.answers]
    arrived = int(answers["person"].to_numpy().max(initial=-1)) + 1
    people = pl.DataFrame([history.people[:arrived], history.handles[:arrived]])
    questions = history.questions.table.select("id", "asker_id", "created", "text_hash")
    digest = xxh3_128()
    for rows in questions[: sizes.questions], answers, history.comments[: sizes.comments], people:
        digest.update(rows.hash_rows().to_numpy().data)
    return digest.hexdigest()
