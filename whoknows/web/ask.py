"""The Ask page. Its form leads on to a link, so Back, reload and a copy all keep the question."""

import hashlib
from typing import Annotated

from cachetools import LRUCache
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import EXPERTISE, ROUTER, Routing
from whoknows.serving.requests import BadRequest
from whoknows.web.directory import Directory
from whoknows.web.guard import MOST_BYTES
from whoknows.web.inputs import Current
from whoknows.web.rendering import link, page

EXAMPLES = 3
LONGEST_LINK = 2400  # nginx gives a reply's headers 4 kB, and signing in escapes a link again
KEPT_CHARACTERS = 32_000_000
TEXTS = "title", "body", "tags", "asker"

router = APIRouter(include_in_schema=False)
public_router = APIRouter(include_in_schema=False)


class AskForm(BaseModel):
    """The advisor checks it, so that a mistake comes back with the form still filled in."""

    title: str = ""
    body: str = ""
    tags: str = ""
    asker: str = ""
    expertise_only: bool = False
    whole: str = ""  # the key of a question of which the link holds only the start

    def size(self) -> int:
        return sum(len(getattr(self, name)) for name in TEXTS)


class LongQuestions:
    """The latest questions that were too long for a link. They are never written to disk."""

    def __init__(self) -> None:
        self._forms: LRUCache[str, AskForm] = LRUCache(KEPT_CHARACTERS, AskForm.size)

    def shortened(self, form: AskForm) -> AskForm:
        """The form itself if it fits a link. Otherwise as much of it as does, with its key."""
        if _fits(form):
            return form
        key = hashlib.sha256(form.model_dump_json().encode()).hexdigest()[:24]
        self._forms[key] = form
        short = form.model_copy(update={"whole": key})
        while not _fits(short):
            name = max(TEXTS, key=lambda name: len(getattr(short, name)))
            text = getattr(short, name)[:LONGEST_LINK]
            setattr(short, name, text[: len(text) * 9 // 10])
        return short

    def restored(self, form: AskForm) -> AskForm:
        return self._forms.get(form.whole, form)


@public_router.post("/")
async def link_to_question(request: Request) -> Response:
    """It shows nothing, and so needs no token: signing in then leads on to the question."""
    async with request.form(max_files=0, max_part_size=MOST_BYTES) as fields:
        texts = {name: str(fields.get(name, "")).replace("\r\n", "\n") for name in TEXTS}
        form = AskForm(**texts, expertise_only="expertise_only" in fields)
    short = request.app.state.long_questions.shortened(form)
    community = request.query_params.get("community")
    address = link("/", community=community, **short.model_dump(), empty=not _is_written(form))
    return RedirectResponse(address, 303)


async def _linked(request: Request, form: Annotated[AskForm, Query()]) -> AskForm:
    """It is async, so that only the event loop's thread touches the long questions."""
    return request.app.state.long_questions.restored(form)


@router.get("/")
def ask_page(
    request: Request, directory: Current, form: Annotated[AskForm, Depends(_linked)]
) -> Response:
    routing, mistake, status = None, None, 200
    if "empty" in request.query_params:
        mistake = "Write a question first. A few words will do."
    elif _is_written(form):
        try:
            routing = _ask(directory, form)
        except WhoknowsError as error:
            mistake, status = str(error), 200 if isinstance(error, BadRequest) else 503
    examples = directory.latest_titles(EXAMPLES)
    return page(
        request, "ask", status, form=form, routing=routing, mistake=mistake, examples=examples
    )


def _ask(directory: Directory, form: AskForm) -> Routing:
    model = EXPERTISE if form.expertise_only else ROUTER
    directory.models_asked_for.add(model)
    return directory.advisor.ask(
        form.title, form.body, tags=[form.tags], asker_id=form.asker or None, model=model
    )


def _is_written(form: AskForm) -> bool:
    return bool((form.title + form.body + form.tags).strip())


def _fits(form: AskForm) -> bool:
    return form.size() <= LONGEST_LINK and len(link("/", **form.model_dump())) <= LONGEST_LINK
