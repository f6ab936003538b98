"""Which of a forum's categories are public. A key sees the others too."""

from collections.abc import Collection, Iterable
from functools import cached_property

from whoknows.errors import WhoknowsError
from whoknows.sources.services.discourse import SECRET, schema
from whoknows.sources.services.discourse.api import Api
from whoknows.sources.services.reader import Category, chunks

_IDS_PER_CALL = 100


class Categories:
    """The categories as they are during one read. Each is asked for at most once."""

    def __init__(self, api: Api, allowed: Collection[int]) -> None:
        self._api = api
        self._allowed = allowed  # restricted, but let in by the settings
        self._known: dict[int, schema.Category] = {}
        self._asked: set[int] = set()
        self._unconfirmed: set[int] = set()  # not shown, by a source that may not show them all
        self._cached: set[int] = set()  # site.json is cached for up to half an hour
        self._is_withheld = False

    def learn(self, categories: Iterable[schema.Category]) -> None:
        for category in categories:
            self._known.setdefault(category.id, category)

    def load(self, ids: Iterable[int]) -> None:
        """Ask for these categories and their parents."""
        while wanted := sorted(set(ids) - self._asked - self._known.keys()):
            self._asked.update(wanted)
            for chunk in chunks(wanted, _IDS_PER_CALL):
                self._ask(chunk)
            ids = self.parents()

    def parents(self) -> list[int]:
        return sorted({c.parent_category_id for c in self._known.values() if c.parent_category_id})

    def name(self, category_id: int) -> str | None:
        return self._known[category_id].name if category_id in self._known else None

    def lineage(self, category_id: int) -> list[int]:
        """The category and its parents, as far as they are known."""
        ids = [category_id]
        while (known := self._known.get(ids[-1])) and known.parent_category_id not in (None, *ids):
            ids.append(known.parent_category_id or 0)
        return ids

    def is_public(self, category_id: int) -> bool | None:
        """None if the forum did not show the category or one of its parents."""
        lineage = [self._known.get(i) for i in self.lineage(category_id)]
        if any(c and c.read_restricted and c.id not in self._allowed for c in lineage):
            return False
        return True if all(lineage) else None

    def describe(self, category_id: int) -> Category | None:
        if self._is_withheld:
            return None
        public = self.is_public(category_id)
        if public is None and self._unconfirmed.isdisjoint(self.lineage(category_id)):
            public = False
        count = self._known[category_id].topic_count if public else None
        return Category(public, count, count_lags=category_id in self._cached)

    def _ask(self, ids: Collection[int]) -> None:
        """Forums before version 3.2 lack the first call. It also fails when it finds nothing."""
        if not self._cached and (found := self._find(ids)):
            self.learn(found.categories)
        elif self._site is None:
            self._is_withheld = True
        elif self._site.lazy_load_categories or self._site.categories is None:
            self._unconfirmed.update(ids)
        else:
            self._cached.update({c.id for c in self._site.categories} - self._known.keys())
            self.learn(self._site.categories)

    def _find(self, ids: Collection[int]) -> schema.Categories | None:
        return self._api.get("categories/find.json", schema.Categories, {"ids[]": list(ids)})

    @cached_property
    def _site(self) -> schema.Site | None:
        site = self._api.get("site.json", schema.Site)
        if site is None and self._api.has_key:
            raise WhoknowsError(
                f"The key in {SECRET} may not read site.json, so staff-only categories cannot be "
                "told from public ones. Check the key, and give it the scope Read-only."
            )
        return site
