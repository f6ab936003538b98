"""How files are found and read."""

from whoknows.settings.section import Section


class SourceSettings(Section):
    pass
