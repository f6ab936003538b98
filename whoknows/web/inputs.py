"""What the pages and the API take from a request, with its limits."""

from typing import Annotated

from fastapi import Depends, Query, Request

from whoknows.serving.requests import MAX_TOP
from whoknows.settings.digest import CENTURY
from whoknows.web.directory import Directory


async def _current(request: Request) -> Directory:
    request.state.directory = request.app.state.watcher.current()
    return request.state.directory


Current = Annotated[Directory, Depends(_current)]
UserId = Annotated[str, Query(alias="id", description="The person's `user_id`.")]
Search = Annotated[str, Query(max_length=200, description="Words that the name must hold.")]
Top = Annotated[int, Query(ge=1, le=MAX_TOP, description="How many to name.")]
Days = Annotated[
    float | None,
    Query(gt=0, le=CENTURY, description="How far back to look. Default: `digest.open_days`."),
]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many items to skip.")]
Limit = Annotated[int, Query(ge=1, le=200, description="How many items to give.")]
