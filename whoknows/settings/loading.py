"""Settings from `whoknows.toml` and from `--set`."""

import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings import Settings
from whoknows.settings.files import Column

FILE_NAME = "whoknows.toml"

# In place of pydantic's words, which are Python's.
_REASONS = {
    "tuple_type": 'write a list, such as ["a", "b"]',
    "dict_type": 'write a table, such as {title = "Betreff"}',
}


def load_settings(workspace: Path, assignments: Iterable[str] = ()) -> Settings:
    """The workspace's file, then the current folder's, then each `name=value`. Later ones win."""
    values: dict[str, Any] = {}
    for path in (workspace / FILE_NAME, Path(FILE_NAME)):
        if path.is_file():
            _merge(values, _read(path))
    for assignment in assignments:
        _merge(values, _parse_assignment(assignment))
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise WhoknowsError(_explain(error.errors()[0])) from None


def setting_fields(section: type[BaseModel] = Settings, prefix: str = "") -> dict[str, Any]:
    """Every setting's pydantic field, by its dotted name."""
    fields: dict[str, Any] = {}
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            fields |= setting_fields(field.annotation, f"{prefix}{name}.")
        else:
            fields[prefix + name] = field
    return fields


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise WhoknowsError(
            f"{path} is not valid TOML in UTF-8: {error}. Write one setting a line, with text in "
            'straight quotes: timezone = "Europe/Berlin".'
        ) from None


def _parse_assignment(assignment: str) -> dict[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not name or not equals:
        lacking = "value" if name else "name"
        raise WhoknowsError(f"--set {assignment} has no {lacking}. Write --set lda.topics=100.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        value = text  # a string needs no quotes on the command line
    field = setting_fields().get(name)
    if field and get_origin(field.annotation) is tuple and isinstance(value, str):
        value = [item.strip() for item in value.strip("[]").split(",")]
    for key in reversed(name.split(".")):
        value = {key: value}
    return value


def _merge(values: dict[str, Any], newer: dict[str, Any]) -> None:
    for key, value in newer.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict):
            _merge(values[key], value)
        else:
            values[key] = value


def _explain(problem: Any) -> str:
    name, given = ".".join(map(str, problem["loc"])), problem["input"]
    names = setting_fields()
    if problem["type"] == "extra_forbidden":
        inside = f".{next(iter(given))}" if isinstance(given, dict) and given else ""
        return _unknown(name + inside, names)
    if name == f"source.columns.{given}.[key]":
        return (
            f"source.columns has no field {given}. The field goes left of the =, and your "
            f"column's name right of it. {did_you_mean(given, get_args(Column))}"
        )
    if problem["type"] == "model_type":
        members = [known for known in names if known.startswith(f"{name}.")]
        return (
            f"{name} is a group of settings, and takes no value. Set one of {', '.join(members)}."
        )
    name = next((known for known in names if name.startswith(f"{known}.")), name)
    reason = _REASONS.get(problem["type"], problem["msg"]).removeprefix("Value error, ").rstrip(".")
    return f"The setting {name} is not valid: {reason[0].lower()}{reason[1:]}."


def _unknown(name: str, names: Collection[str]) -> str:
    if name in names:
        return f'Write "{name}" in {FILE_NAME} without the quotes.'
    last_word = name.rpartition(".")[2]
    same_ending = [known for known in names if known.rpartition(".")[2] == last_word]
    guess = " or ".join(same_ending)
    advice = f"Did you mean {guess}?" if guess else did_you_mean(name, names)
    return f"There is no setting {name}. {advice}"
