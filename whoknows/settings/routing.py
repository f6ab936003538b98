"""The router and its replay."""

from whoknows.settings.section import Section


class RouterSettings(Section):
    pass


class ReplaySettings(Section):
    pass
