"""The products whose exports are read by their own rules. Each module with a FORMAT is one."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from whoknows.sources.exports.format import Format, TableFormat


@cache
def known_formats() -> tuple[list[type[Format]], list[TableFormat]]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    found = [module.FORMAT for module in modules if hasattr(module, "FORMAT")]
    declared = [one for one in found if isinstance(one, TableFormat)]
    return [one for one in found if not isinstance(one, TableFormat)], declared
