"""The language models and the other retrieval baselines."""

from whoknows.settings.section import Section


class RetrievalSettings(Section):
    pass


class TuefSettings(Section):
    pass
