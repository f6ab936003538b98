"""Every setting, typed, with its default, once."""

from collections.abc import Iterable

from pydantic import Field

from whoknows.settings.digest import DigestSettings
from whoknows.settings.expertise import GraphSettings, IglmsSettings, SkillsSettings, SplitSettings
from whoknows.settings.files import SourceSettings
from whoknows.settings.live import LiveSettings
from whoknows.settings.open import OpenSettings
from whoknows.settings.operations import OperationsSettings
from whoknows.settings.retrieval import RetrievalSettings, TuefSettings
from whoknows.settings.routing import ReplaySettings, RouterSettings
from whoknows.settings.section import Section
from whoknows.settings.text import LdaSettings, TextSettings, TfidfSettings


class Settings(Section):
    """All settings of whoknows."""

    seed: int = Field(0, ge=0, lt=2**31, description="Seed of every random step.")
    source: SourceSettings = Field(default_factory=SourceSettings)
    live: LiveSettings = Field(default_factory=LiveSettings)
    text: TextSettings = Field(default_factory=TextSettings)
    tfidf: TfidfSettings = Field(default_factory=TfidfSettings)
    lda: LdaSettings = Field(default_factory=LdaSettings)
    skills: SkillsSettings = Field(default_factory=SkillsSettings)
    split: SplitSettings = Field(default_factory=SplitSettings)
    graph: GraphSettings = Field(default_factory=GraphSettings)
    iglms: IglmsSettings = Field(default_factory=IglmsSettings)
    retrieval: RetrievalSettings = Field(default_factory=RetrievalSettings)
    tuef: TuefSettings = Field(default_factory=TuefSettings)
    router: RouterSettings = Field(default_factory=RouterSettings)
    replay: ReplaySettings = Field(default_factory=ReplaySettings)
    open: OpenSettings = Field(default_factory=OpenSettings)
    digest: DigestSettings = Field(default_factory=DigestSettings)
    operations: OperationsSettings = Field(default_factory=OperationsSettings)

    def only(self, names: Iterable[str]) -> "Settings":
        """These settings for the named groups, and the defaults for all others."""
        return Settings(**{name: getattr(self, name) for name in names})
