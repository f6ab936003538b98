"""The one HTTP client: its retry policy, pacing, redirects and limits."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import quote_plus

import httpx
import tenacity
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import (
    MaybeSent,
    NotSent,
    RateLimited,
    RetryCall,
    Unavailable,
    WrongAddress,
)
from whoknows.sources.services.service import Access, is_loopback

log = logging.getLogger(__name__)

MAX_REPLY_BYTES = 64 << 20
MAX_REDIRECTS = 10
ATTEMPTS = 7  # with pauses of 1, 2, 4 ... seconds, unless the host names its own
ATTEMPTS_AT_A_WRONG_ADDRESS = 3
_NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)

clock: Any = time  # anything with `time` and `sleep`


class Payload(BaseModel):
    """The fields of a reply that we rely on."""

    model_config = ConfigDict(defer_build=True)


class CamelPayload(Payload):
    """Of an API that writes its names in camel case."""

    model_config = ConfigDict(alias_generator=to_camel)


Parsed = TypeVar("Parsed", bound=Payload)
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    content: bytes

    def parse(self, payload: type[Parsed]) -> Parsed:
        """The reply's JSON. The parser refuses nesting past 200 levels."""
        try:
            return payload.model_validate_json(self.content)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
            raise WrongAddress(f"its reply is not what the API documents ({cause})") from None


class Client:
    """Calls one host. Its secrets go to no other, and appear in no message or log."""

    def __init__(self, url: str, access: Access, max_wait: float) -> None:
        self._origin = httpx.URL(url)
        self._access = access
        self._max_wait = max_wait
        self._next_call = 0.0
        self._has_answered = False
        self.has_secret = bool(access.secret)
        self._check_secret()
        try:
            self._http = httpx.Client(
                headers={"User-Agent": "whoknows", "Accept-Encoding": "gzip"},
                timeout=httpx.Timeout(60, connect=15),
                trust_env=not is_loopback(url),  # a proxy cannot reach our own machine
            )
        except (ImportError, ValueError, httpx.InvalidURL):
            raise WhoknowsError(
                "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. Give it as "
                "http://HOST:PORT, or install httpx[socks] for a socks5:// one."
            ) from None

    def __enter__(self) -> "Client":
        logging.getLogger("httpx").addFilter(self._hide_in_record)  # it logs whole URLs
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("httpx").removeFilter(self._hide_in_record)
        self._http.close()

    def call(
        self,
        url: str,
        read: Callable[[Reply], Outcome],
        params: Mapping[str, Any] | None = None,
        json: Callable[[], Any] | None = None,
    ) -> Outcome:
        """GET, or POST what `json` returns, until `read` raises no `RetryCall`."""

        def attempt() -> Outcome:
            headers = {"Accept": "application/json"}
            with self.open(url, headers, params, json() if json else None) as response:
                return read(Reply(response.status_code, response.headers, self._body(response)))

        return self.retry(attempt)

    def post_once(self, url: str, json: Any) -> Reply:
        """A write, which is never repeated or redirected. Raises `NotSent` or `MaybeSent`."""
        headers = {"Accept": "application/json", **self._access.headers}
        try:
            request = self._http.build_request("POST", url, headers=headers, json=json)
            with closing(self._send(request)) as response:
                self._check_coding(response)
                return Reply(response.status_code, response.headers, self._body(response))
        except _NO_CONNECTION as error:
            raise NotSent(f"No connection to {self._origin.host} ({self._hide(error)}).") from None
        except (httpx.HTTPError, httpx.InvalidURL, WhoknowsError) as error:
            cause = type(error).__name__
            raise MaybeSent(f"The reply from {self._origin.host} was lost ({cause}).") from None

    def retry(self, attempt: Callable[[], Outcome]) -> Outcome:
        """The retry policy."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RetryCall),
            stop=self._gives_up,
            wait=self._pause,
            sleep=clock.sleep,
            reraise=True,
        )
        try:
            outcome = retrying(attempt)
        except RetryCall as failure:
            raise Unavailable(
                f"Could not read from {self._origin.host}: {self._hide(failure)}. Check the "
                "address and the network, then run again: what was fetched is kept."
            ) from None
        except WhoknowsError as error:
            raise type(error)(self._hide(error)) from None
        self._has_answered = True
        return outcome

    @contextmanager
    def open(
        self,
        url: str,
        headers: Mapping[str, str],
        params: Mapping[str, Any] | None = None,
        json: Any = None,
    ) -> Iterator[httpx.Response]:
        """One try, with the body still unread. What is worth another raises `RetryCall`."""
        try:
            request = self._http.build_request(
                "GET" if json is None else "POST",
                url,
                headers={**headers, **self._access.headers},
                params={**(params or {}), **self._access.params} or None,
                json=json,
            )
            with closing(self._follow(request)) as response:
                self._check_status(response)
                self._check_coding(response)
                yield response
        except _NO_CONNECTION as error:
            raise WrongAddress(f"no connection ({error})") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise WhoknowsError(f"{self._origin.host} leads to a bad URL. Check it.") from None
        except httpx.RequestError as error:
            raise RetryCall(f"the transfer broke ({type(error).__name__})") from None

    def wait(self, seconds: float, cause: str) -> None:
        """Sit out a pause that the host asks for."""
        clock.sleep(self._allowed(seconds, cause))

    def seconds_until(self, moment: float) -> float:
        return max(0.0, moment - clock.time())

    def _send(self, request: httpx.Request) -> httpx.Response:
        clock.sleep(min(self._access.interval, self.seconds_until(self._next_call)))
        self._next_call = clock.time() + self._access.interval
        return self._http.send(request, stream=True)

    def _follow(self, request: httpx.Request) -> httpx.Response:
        for _ in range(MAX_REDIRECTS):
            response = self._send(request)
            if response.next_request is None:
                return response
            response.close()
            request = response.next_request
            if self._access.secret and _place(request.url) != _place(self._origin):
                raise WhoknowsError(
                    f"{self._origin.host} redirects to {_place(request.url)}, and a token is "
                    "never sent on to another address. If the service has moved, give its new URL."
                )
        raise WhoknowsError(f"{self._origin.host} redirects in a circle. Check the URL.")

    def _check_status(self, response: httpx.Response) -> None:
        status = response.status_code
        if status in (408, 429) or status >= 500:
            wait = self._retry_after(response.headers.get("retry-after", ""))
            raise RetryCall(f"HTTP {status}", 60 if wait is None and status == 429 else wait)

    def _check_coding(self, response: httpx.Response) -> None:
        """These grow a thousandfold at most, so one chunk cannot fill the memory."""
        coding = response.headers.get("content-encoding", "identity").lower()
        if coding not in ("identity", "gzip", "deflate"):
            raise WhoknowsError(
                f"{self._origin.host} packs its reply as {coding[:40]!r}, which was not asked "
                "for. Check the URL and any proxy on the way."
            )

    def _retry_after(self, value: str) -> float | None:
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value)
        try:
            return self.seconds_until(parsedate_to_datetime(value).timestamp())
        except ValueError:
            return None

    def _body(self, response: httpx.Response) -> bytes:
        chunks, size = [], 0
        for chunk in response.iter_bytes():
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise WhoknowsError(
                    f"{self._origin.host} sent a reply of over {MAX_REPLY_BYTES >> 20} MB, "
                    "which is the limit. Check that the URL is the service's."
                )
        return b"".join(chunks)

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        is_wrong = isinstance(_failure(state), WrongAddress) and not self._has_answered
        return state.attempt_number >= (ATTEMPTS_AT_A_WRONG_ADDRESS if is_wrong else ATTEMPTS)

    def _pause(self, state: tenacity.RetryCallState) -> float:
        failure = _failure(state)
        if failure.wait is None:
            return 2.0 ** (state.attempt_number - 1)
        return self._allowed(failure.wait, self._hide(failure))

    def _allowed(self, seconds: float, cause: str) -> float:
        asked = f"{self._origin.host} wants a wait of {seconds:,.0f} seconds ({cause})"
        if seconds > self._max_wait:
            raise RateLimited(
                f"{asked}. What was fetched is kept: run again after that to resume, or raise "
                "live.max_wait_seconds."
            )
        log.log(logging.WARNING if seconds > 20 else logging.INFO, "%s.", asked)
        return max(0.0, seconds)

    def _check_secret(self) -> None:
        if not all(v.isascii() and v.isprintable() for v in self._access.headers.values()):
            raise WhoknowsError("The token or user name holds an odd character. Set it again.")
        is_private = self._origin.scheme == "https" or is_loopback(str(self._origin))
        if self._access.secret and not is_private:
            raise WhoknowsError(
                f"A token is not sent to {self._origin.host} unencrypted. Use an https:// URL."
            )

    def _hide(self, message: object) -> str:
        text, secret = str(message), self._access.secret
        return text.replace(secret, "***").replace(quote_plus(secret), "***") if secret else text

    def _hide_in_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._hide(record.getMessage()), ()
        return True


def _failure(state: tenacity.RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _place(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
