"""The HTTP API."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer

from whoknows.report.formats import as_json
from whoknows.web.directory import Directory
from whoknows.web.inputs import (
    Current,
    Days,
    Limit,
    Offset,
    Search,
    Sort,
    Tag,
    Top,
    UserId,
    directory_of,
)
from whoknows.web.listings import Gap, Kind, Listing, OpenQuestion, Person, Profile, Topic
from whoknows.web.messages import (
    MOST_EXPERTS,
    Answerers,
    Batch,
    BatchResults,
    OneQuestion,
    Ranking,
    Refusal,
    Suggestions,
)

router = APIRouter(
    prefix="/api",
    # This only describes the token in OpenAPI. The guard checks it.
    dependencies=[Depends(HTTPBearer(auto_error=False, description="WHOKNOWS_TOKEN, if set."))],
    responses={
        "4XX": {"model": Refusal, "description": "The request is refused."},
        503: {"model": Refusal, "description": "The workspace needs a model, or mending."},
    },
)


@router.post("/route", response_model=Answerers)
async def route(
    request: Request, question: OneQuestion, query: Annotated[Ranking, Query()]
) -> Response:
    """Who should answer one question, and why."""
    ranking = question.over(query)
    directory = await directory_of(request, ranking.community)
    routing = await request.app.state.batcher.route(directory, question, ranking.top, ranking.model)
    return _reply(directory, Answerers(community=directory.advisor.home.name, **vars(routing)))


@router.post("/route/batch", response_model=BatchResults)
def route_batch(request: Request, batch: Batch, query: Annotated[Ranking, Query()]) -> Response:
    """The same for many questions, in the order given."""
    ranking = batch.over(query)
    if len(batch.questions) * ranking.top > MOST_EXPERTS:
        raise HTTPException(
            422, f"A reply names at most {MOST_EXPERTS:,} people. Lower `top`, or send fewer."
        )
    directory = request.app.state.watcher.current(ranking.community)
    routings = directory.route(batch.questions, ranking.top, ranking.model)
    return _reply(directory, BatchResults(directory.advisor.home.name, routings))


@router.get("/suggestions", response_model=Suggestions)
def suggestions(directory: Current, user_id: UserId, top: Top = 5) -> Response:
    """The open questions that one person is likeliest to answer."""
    user_id = directory.id_of(user_id)
    return _reply(directory, Suggestions(user_id, directory.suggestions(user_id, top)))


@router.get("/open", response_model=Listing[OpenQuestion])
def open_questions(
    directory: Current,
    days: Days = None,
    tag: Tag = "",
    q: Search = "",
    top: Top = 5,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """Open questions, longest waiting first, each with whom to ask and who has been asked."""
    waiting = directory.open_rows(days or directory.usual_days(tag, q), tag, q)
    return _reply(directory, directory.open_questions(waiting, top, slice(offset, offset + limit)))


@router.get("/people", response_model=Listing[Person])
def people(
    directory: Current,
    q: Search = "",
    sort: Sort = "answers_lately",
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """People who have answered, the most active first."""
    return _reply(directory, directory.people(q, sort, slice(offset, offset + limit)))


@router.get("/person", response_model=Profile)
def person(directory: Current, user_id: UserId) -> Response:
    """One person's topics, the questions that they answered by month, and people like them."""
    return _reply(directory, directory.profile(user_id))


@router.get("/topics", response_model=Listing[Topic])
def topics(
    directory: Current,
    kind: Annotated[Kind | None, Query(description="Only `tag`, or only `topic`.")] = None,
    q: Search = "",
    gap: Annotated[Gap | None, Query(description="Only `neglected`, or only `fragile`.")] = None,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """Tags and learnt topics, with who leads each: the busiest first, or of a gap the worst."""
    return _reply(directory, directory.topics(kind, q, gap, slice(offset, offset + limit)))


def _reply(directory: Directory, content: Any) -> Response:
    """JSON as the commands write it. FastAPI would spell times differently, and take longer."""
    headers = {"Whoknows-Model": directory.advisor.release.id}
    return Response(as_json(content), headers=headers, media_type="application/json")
