"""Publishing, clean-up and where work runs."""

from whoknows.settings.section import Section


class OperationsSettings(Section):
    pass
