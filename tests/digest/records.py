"""What digests sent and recorded, in forms that compare."""

from collections import Counter

from whoknows.digest.sharing import preview
from whoknows.settings import Settings
from whoknows.storage.asked import Record


def settings_with(**digest):
    return Settings(digest={"open_days": 120, **digest})


SETTINGS = settings_with()


def pairs_of(report):
    return {(digest.user_id, item.id) for digest in report.digests for item in digest.items}


def recorded(advisor):
    return set(Record(advisor.home).asks().select("user_id", "question_id").rows())


def most_asked(advisor):
    users = [user for user, _ in sorted(pairs_of(preview(advisor, SETTINGS)))]
    return Counter(users).most_common()[0][0]
