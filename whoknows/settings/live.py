"""How live services are read."""

from whoknows.settings.section import Section


class LiveSettings(Section):
    pass
