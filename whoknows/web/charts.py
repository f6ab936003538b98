"""The report's figures as images for the page, each drawn once for a release."""

import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

import polars as pl

from whoknows.serving.subjects import worth_plotting

_DRAWING = threading.Lock()  # matplotlib is not thread-safe
WIDE, NARROW = 8.6, 4.0  # inches


class Charts:
    def __init__(self, subjects: pl.DataFrame) -> None:
        self._subjects = subjects
        self._images: dict[tuple, str] = {}

    def gaps(self, kind: str) -> list[str]:
        """A wide image and a narrow one, or none if too little is asked to show a pattern."""
        subjects = worth_plotting(self._subjects, kind)
        return [self._gaps(subjects, kind, width) for width in (WIDE, NARROW) if len(subjects) > 1]

    def _gaps(self, subjects: pl.DataFrame, kind: str, width: float) -> str:
        return self._image((kind, width), lambda figures: figures.gaps(subjects, width=width))

    def _image(self, key: tuple, draw: Callable[[ModuleType], Any]) -> str:
        with _DRAWING:
            from whoknows.report import figures  # slow to load, and the API needs none of it

            if key not in self._images:
                self._images[key] = figures.data_url(draw(figures))
            return self._images[key]
