"""Skills, the graph of people, IGLMS and its split."""

from whoknows.settings.section import Section


class SkillsSettings(Section):
    pass


class SplitSettings(Section):
    pass


class GraphSettings(Section):
    pass


class IglmsSettings(Section):
    pass
