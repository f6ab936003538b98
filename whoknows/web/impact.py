"""Whether digests help, as a page and in the API."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from whoknows.digest.impact import COLUMNS, MOST_WEEKS, WEEKS, Impact, cells, impact_of
from whoknows.web import api
from whoknows.web.inputs import Current
from whoknows.web.rendering import page

Weeks = Annotated[int, Query(ge=1, le=MOST_WEEKS, description="How many weeks to list.")]

router = APIRouter()


@router.get("/api/impact", dependencies=api.router.dependencies, responses=api.router.responses)
def impact(directory: Current, weeks: Weeks = WEEKS) -> Impact:
    """How questions fared week by week, and what digests changed."""
    return impact_of(directory.advisor, weeks)


@router.get("/impact", include_in_schema=False)
def impact_page(request: Request, directory: Current, weeks: Weeks = WEEKS) -> Response:
    found = impact_of(directory.advisor, weeks)
    headings = [heading for heading, _ in COLUMNS.values()]
    return page(request, "impact", impact=found, weeks=weeks, headings=headings, cells=cells)
