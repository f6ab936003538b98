"""What the pages and the API take from a request, with its limits."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from whoknows.serving.requests import MAX_TOP
from whoknows.settings.digest import CENTURY
from whoknows.web.directory import Directory
from whoknows.web.listings import Order

Community = Annotated[
    str | None,
    Query(max_length=200, description="Which community, if the server has several."),
]


async def directory_of(request: Request, community: Community = None) -> Directory:
    follower = request.app.state.watcher.follower(community)
    request.state.community = follower.home.name
    request.state.directory = follower.ready() or await run_in_threadpool(follower.current)
    return request.state.directory


Current = Annotated[Directory, Depends(directory_of)]
UserId = Annotated[
    str, Query(alias="id", description="The person's `user_id`, or else their handle or name.")
]
Search = Annotated[str, Query(max_length=200, description="Words to search for.")]
Tag = Annotated[str, Query(max_length=1000, description="Only those with this tag or topic.")]
Sort = Annotated[
    Order, Query(description="Highest first, by `answers_lately`, `answers` or `last_active`.")
]
Top = Annotated[int, Query(ge=1, le=MAX_TOP, description="How many to name.")]
Days = Annotated[
    float | None,
    Query(
        gt=0,
        le=CENTURY,
        description="How far back to look. Default: `digest.open_days`; with `tag`, as far as "
        "the figures of tags reach; with `q`, all time.",
    ),
]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many items to skip.")]
Limit = Annotated[int, Query(ge=1, le=200, description="How many items to give.")]
