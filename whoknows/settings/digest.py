"""How open questions are shared out."""

from whoknows.settings.section import Section


class DigestSettings(Section):
    pass
