"""Settings from `whoknows.toml` and from `--set`."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel, ValidationError

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings import Settings

FILE_NAME = "whoknows.toml"


def load_settings(workspace: Path, assignments: Iterable[str] = ()) -> Settings:
    """The workspace's file, then the current folder's, then each `name=value`. Later ones win."""
    values: dict[str, Any] = {}
    for path in (workspace / FILE_NAME, Path(FILE_NAME)):
        if path.is_file():
            try:
                _merge(values, tomllib.loads(path.read_text(encoding="utf-8-sig")))
            except ValueError as error:
                raise WhoknowsError(f"{path} is not valid TOML: {error}. Mend it.") from None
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


def _parse_assignment(assignment: str) -> dict[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise WhoknowsError(f"--set {assignment} has no value. Write it as --set lda.topics=100.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        value = text  # a string needs no quotes on the command line
    field = setting_fields().get(name)
    if field and get_origin(field.annotation) is tuple and isinstance(value, str):
        value = [item.strip() for item in value.split(",")]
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
    if problem["type"] != "extra_forbidden":
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        return f"The setting {name} is not valid: {reason[0].lower()}{reason[1:]}."
    if isinstance(given, dict) and given:
        name += f".{next(iter(given))}"
    names = setting_fields()
    same_ending = [known for known in names if known.endswith(f".{name}")]
    return f"There is no setting {name}. {did_you_mean(name, same_ending or names)}"
