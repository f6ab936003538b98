"""Which question each mail belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

# A reply that names no mail of the archive joins a thread with its subject that was this recent.
SAME_SUBJECT_WITHIN = timedelta(days=60)

REPLY_MARK = r"(?i:re|aw|sv|vs|antw|res|odp|r|回复|答复)(?:\[\d+\])? ?[:：] *"
_MARKS = re.compile(rf"^(?:\s+|\[[^\[\]]*\]:?|{REPLY_MARK}|(?i:fwd?|wg|tr|enc|rv) ?:)*")
_UNDATED = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Mail:
    id: str
    above: Sequence[str]  # the ids of the mails that it replies to, the nearest last
    subject: str
    sent: datetime | None
    quotes: bool  # whether it quotes another mail


def question_ids(mails: Sequence[Mail]) -> list[str | None]:
    """For each mail, the id of the one that started its thread; None if that one is missing."""
    by_id = {mail.id: mail for mail in mails}
    parents: dict[str, str | None] = {}  # a question is its own parent
    latest: dict[str, Mail] = {}  # by subject
    for mail in sorted(by_id.values(), key=lambda mail: mail.sent or _UNDATED):
        parents[mail.id] = _parent(mail, by_id, latest.get(_topic(mail.subject)))
        if parents[mail.id]:
            latest[_topic(mail.subject)] = mail
    roots: dict[str | None, str | None] = {None: None}
    for mail in mails:
        path: dict[str | None, None] = {}
        at: str | None = mail.id
        while at and at not in roots and at not in path:
            path[at], at = None, parents[at]
        roots |= dict.fromkeys(path, roots.get(at, at if at and parents[at] == at else None))
    return [roots[mail.id] for mail in mails]


def _parent(mail: Mail, by_id: dict[str, Mail], namesake: Mail | None) -> str | None:
    """Pipermail drops the `Re:` from subjects, so a quote has to stand in for it."""
    topic = _topic(mail.subject)
    says_re = bool(re.search(rf"(^|[\s\]]){REPLY_MARK}", _marks(mail.subject)))
    named = next(
        (by_id[id_] for id_ in reversed(mail.above) if id_ in by_id and id_ != mail.id), None
    )
    if named:
        # People also start a thread by replying to any mail and typing a new subject.
        before = _topic(named.subject)
        is_related = says_re or topic[:20] in before or before[:20] in topic
        return named.id if is_related else mail.id
    if not (says_re or mail.above or mail.quotes):
        return mail.id
    if namesake and topic and mail.sent and namesake.sent:
        is_recent = mail.sent - namesake.sent <= SAME_SUBJECT_WITHIN
        if is_recent:
            return namesake.id
    return None if says_re or (mail.above and mail.quotes) else mail.id


def _marks(subject: str) -> str:
    """The tags and the `Re:` before what a subject says."""
    return _MARKS.match(subject)[0]  # type: ignore[index]


def _topic(subject: str) -> str:
    return re.sub(r"\W", "", subject.removeprefix(_marks(subject))).casefold()
