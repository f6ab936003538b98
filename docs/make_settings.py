"""Rewrites the table in settings.md from the settings' own descriptions."""

import json
from pathlib import Path

from whoknows.settings.loading import setting_fields

PAGE = Path(__file__).with_name("settings.md")
HEADER = "| Setting | Default | Meaning |\n|---|---|---|\n"


def page() -> str:
    rows = []
    for name, field in setting_fields().items():
        default = field.get_default(call_default_factory=True)
        default = round(default, 6) if isinstance(default, float) else default
        shown = "unset" if default is None else f"`{json.dumps(default)}`"
        rows.append(f"| `{name}` | {shown} | {field.description} |\n")
    return PAGE.read_text(encoding="utf-8").partition(HEADER)[0] + HEADER + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
