"""Who answered a question: whoever resolved it, or those who replied to it."""

from dataclasses import astuple, dataclass, field, replace

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.rows import BESIDE_QUESTION, RESOLVER
from whoknows.sources.frames import where, without
from whoknows.sources.posts import IS_QUESTION

# Resolvers answer if they are named on this share of the resolved tickets, ...
NAMED_SHARE = 1 / 2
# ... unless those are this few beside the tickets with replies, as in an export of open ones.
SHARE_OF_REPLIED = 1 / 4

# States are compared in lower case and without spaces or marks.
_OPEN = (
    "^(new|(re)?open(ed)?|active|assigned|todo|backlog|inprogress|onhold|(pending|a?waiting).*)$"
)
_CLOSED = "^(closed.*|solved|resolved|done|completed?|fixed)$"
_REFUSED = (
    "(wont|willnot|cant)(fix|do)|dupli[ck]at[eo]?|invalid|cancell?ed|rejected|declined|abandoned"
    "|withdrawn|obsolete|notplanned|merged(in)?to.*"
)
# These end a ticket with nothing resolved. As a status, some of them only put it on hold.
_DISMISSED = (
    rf"^(closed)?({_REFUSED}|(cannot|cant|couldnot|unableto)reproduce|worksforme|incomplete|skipped"
    "|not(an?|our)?(bug|problem|issue|eclipse|reproducible|applicable|needed)|notsolved.*"
    "|(works)?as(designed|intended)|bydesign|needs?(more)?info(rmation)?|insufficientdata"
    "|(on)?hold|later|remind|deferred|moved|inactive|expired|stale|eol|outofdate|outofscope"
    "|timedout|autoclosed|noresponse|noresolutionprovided|(closed)?resolvedbycaller)$"
)

_is_resolver = pl.col("trust") == RESOLVER
_question_id, _resolved = pl.col("question_id"), pl.col("resolved")


@dataclass(frozen=True)
class Rule:
    answered_by: str | None = None  # None where tickets have no resolvers to choose
    why: str | None = None
    states: dict[str, dict[str, int]] = field(default_factory=dict)
    unnamed: int = 0  # resolved tickets whose answer is lost, as they name no resolver


@dataclass(frozen=True)
class TicketCounts:
    tickets: int = 0
    resolved: int = 0
    named: int = 0  # resolved, and naming who resolved them
    replied: int = 0  # with a reply from someone other than the asker

    def rule(self, setting: str | None) -> Rule:
        tickets, resolved, named, replied = astuple(self)
        is_usual = named >= NAMED_SHARE * resolved and named >= SHARE_OF_REPLIED * replied
        answered_by = setting or ("resolver" if is_usual or not replied else "replies")
        why = (
            f"Of {tickets:,} tickets, {resolved:,} are resolved, {named:,} of those name who "
            f"resolved them, and {replied:,} have a reply from someone other than the asker."
        )
        return Rule(answered_by, why, unnamed=(resolved - named) * (answered_by == "resolver"))


def with_outcomes(posts: pl.DataFrame, settings: SourceSettings) -> pl.DataFrame:
    """With `closed` settled, and `resolved` for the tickets that were closed with a result."""
    status, resolution = _bare(pl.col("status")), _bare(pl.col("resolution"))
    ended = pl.col("closed") | status.str.contains(f"{_CLOSED}|^({_REFUSED})$")
    closed = ended & ~status.str.contains(_OPEN)  # a reopened ticket may keep its date
    resolved = closed & ~status.str.contains(_DISMISSED) & ~resolution.str.contains(_DISMISSED)
    if settings.resolved:
        states = _bare(pl.lit(pl.Series(settings.resolved))).implode()
        resolved = status.is_in(states) | resolution.is_in(states)
    return posts.with_columns(closed=closed | resolved, resolved=resolved)


def without_idle_assignees(posts: pl.DataFrame) -> pl.DataFrame:
    """An assignee has answered only if the latest version of the ticket is resolved, and theirs."""
    if not posts.select(_is_resolver.any()).item():
        return posts
    tickets = where(posts, IS_QUESTION, "id", "version", "resolved")
    tickets = tickets.unique("id", keep="last").filter(_resolved)
    latest = _question_id.replace_strict(tickets["id"], tickets["version"], default=None)
    has_answered = _resolved & (pl.col("version") == latest) & pl.col("author").is_not_null()
    return posts.filter(~_is_resolver | has_answered.fill_null(False))


def choose_rule(posts: pl.DataFrame, settings: SourceSettings, has_assignees: bool) -> Rule:
    if not has_assignees:
        return Rule()
    tickets = posts.filter(IS_QUESTION)
    asker = _question_id.replace_strict(tickets["id"], tickets["author"], default=None)
    replies = posts.filter(~IS_QUESTION, ~_is_resolver, pl.col("author").ne_missing(asker))
    counts = TicketCounts(
        tickets=len(tickets),
        resolved=int(tickets["resolved"].sum()),
        named=posts.filter(_is_resolver)["question_id"].n_unique(),
        replied=replies["question_id"].n_unique(),
    )
    return replace(counts.rule(settings.answered_by), states=_states(tickets))


def with_comments(posts: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """The replies that are not answers under the rule become comments."""
    trust = pl.col("trust")
    best = RESOLVER if rule.answered_by == "resolver" else None
    if best is None:
        best = posts.select(trust.filter(~IS_QUESTION, ~_is_resolver).min()).item()
    is_lesser = ~IS_QUESTION & trust.ne_missing(best)
    return without(posts, is_lesser & (trust >= BESIDE_QUESTION)).with_columns(
        kind=pl.when(is_lesser).then(pl.lit("comment")).otherwise("kind")
    )


def _bare(state: pl.Expr) -> pl.Expr:
    return state.fill_null("").str.to_lowercase().str.replace_all(r"[\W_]", "")


def _states(tickets: pl.DataFrame) -> dict[str, dict[str, int]]:
    """How many tickets have each state, by what was made of it."""
    resolution = pl.col("resolution")
    is_state = pl.col("closed") & resolution.str.contains(r"^\w.{0,39}$")
    outcome = pl.when("closed").then(pl.lit("closed without an answer")).otherwise(pl.lit("open"))
    counts = tickets.group_by(
        outcome=pl.when(_resolved).then(pl.lit("resolved")).otherwise(outcome),
        state=pl.coalesce(pl.when(is_state).then(resolution), "status", pl.lit("(no status)")),
    ).len()
    states: dict[str, dict[str, int]] = {"resolved": {}, "closed without an answer": {}, "open": {}}
    for name, state, count in counts.sort("len", "state", descending=[True, False]).rows():
        states[name][state] = count
    return {name: counted for name, counted in states.items() if counted}
