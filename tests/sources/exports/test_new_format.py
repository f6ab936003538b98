"""The docs' examples of adding a format work, each as one file."""

import re
import sys
from pathlib import Path

import pytest

from tests.sources.samples import answerers, as_jsonl, load_files
from whoknows.sources.exports import formats
from whoknows.tasks import code

DOCS = Path(__file__).parents[3] / "docs" / "files.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.S)
CHAT = [
    {"room": "a", "potter": "ann", "at": "2024-01-13", "said": "Cracks"},
    {"room": "a", "potter": "bob", "at": "2024-01-14", "said": "Dry it longer"},
]
EXPORTS = [
    {"a.csv": "Job,Fault,Potter,Fired on,Status\n1,Cracks,bob,2024-01-13,cold\n"},
    {"a.jsonl": as_jsonl(CHAT)},
]


@pytest.mark.parametrize("number", [0, 1])
def test_a_format_is_one_file(number, tmp_path, monkeypatch, request):
    (tmp_path / "kiln.py").write_text(EXAMPLES[number])
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    formats.known_formats.cache_clear()
    request.addfinalizer(formats.known_formats.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop(f"{formats.__name__}.kiln"))
    assert answerers(load_files(EXPORTS[number])[0]) == {"Cracks": ["bob"]}


def test_the_cache_notices_a_change_to_a_format():
    assert f"{formats.__name__}.slack" in code._read(formats.__name__)[1]
