"""The one switch: a command runs under Prefect if there is a server to report to, else without."""

import os
import pkgutil
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from whoknows.flows.run import Direct
from whoknows.settings import Settings
from whoknows.storage.origin import find_source
from whoknows.storage.workspace import Workspace

# Importing Prefect takes longer than a small refresh. These flows can do without.
GRAPHS = {
    "pipeline": "whoknows.flows.training:train",
    "refresh": "whoknows.flows.training:take_in_new_posts",
}


def launch(
    name: str,
    source: Any,
    workspace: str | None,
    community: str | None,
    settings: Settings,
    **more: Any,
) -> Any:
    """Run the flow of this name."""
    arguments = source, workspace, community
    if (
        not (_may_have_server(Workspace.at(workspace)) or settings.operations.dask)
        and name in GRAPHS
    ):
        return pkgutil.resolve_name(GRAPHS[name])(Direct(), *arguments, settings, **more)
    from whoknows.flows.server import reporting

    flow = pkgutil.resolve_name(f"whoknows.flows.{name}:{name}")
    with reporting(Workspace.at(workspace)) as is_up:
        if not is_up and not settings.operations.dask:  # Dask's workers need a temporary server
            return flow.fn(*arguments, settings=settings, **more)
        for one in source if isinstance(source, list) else [source]:
            if "://" in one:
                find_source(one, settings)  # refuses a URL with a secret before Prefect records it
        return flow(*arguments, settings=settings, **more)


def _may_have_server(workspace: Workspace) -> bool:
    """False only if no place in which Prefect or `schedule` keeps an address mentions one."""
    if os.environ.get("PREFECT_API_URL") or workspace.server_file.exists():
        return True
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    profiles = os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml"
    for path in (profiles, ".env", "prefect.toml", "pyproject.toml"):
        with suppress(OSError):
            if re.search(rb"(?i)api[._]url|[\[.]api\]", Path(path).read_bytes()):
                return True
    return False
