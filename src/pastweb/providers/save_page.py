"""Wayback's Save Page Now: submit a URL once, and follow the job to its end."""

import asyncio
import os
import time
from collections.abc import Callable
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import Excluded, NeedsSetup, ProviderError, RateLimited, Refused, TimedOut, Unavailable
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.net.http import Reply, Unreachable
from pastweb.providers import replies
from pastweb.providers.visit import Visit
from pastweb.text import present

FIRST_POLL_S = 1.0
LONGEST_POLL_S = 5.0
FOLLOW_FOR_S = 180.0
PATIENCE_S = 10

_HOME = "https://web.archive.org"
_KEYS = ("IA_ACCESS_KEY", "IA_SECRET_KEY")
_SAVES_PER_MINUTE = 6
_MAX_MESSAGE_CHARS = 300


class OutcomeUnknown(Unavailable):
    """The page may have been saved, so submitting it again may save it twice."""


class SavedEnough(RateLimited):
    """Someone has saved the page today, so there is a fresh capture to use."""


_MEANINGS: dict[str, tuple[type[ProviderError], str]] = {
    "user-session-limit": (RateLimited, "your account has too many saves under way"),
    "too-many-requests": (RateLimited, "the site is throttling the archive"),
    "too-many-daily-captures": (SavedEnough, "this URL has had its captures for today"),
    "blocked-url": (Excluded, "the archive will not save this URL"),
    "blocked": (Refused, "the site blocks the archive"),
    "blocked-client-ip": (Refused, "the archive blocks your address"),
    "not-found": (Unavailable, "the site answered the archive with 404"),
    "no-access": (Refused, "the site answered the archive with 403"),
    "unauthorized": (Refused, "the site answered the archive with 401; your keys are not at fault"),
}


class _Job(Struct):
    job_id: str | None = None
    status: str | None = None
    status_ext: str | None = None
    message: str | None = None
    timestamp: str | None = None
    original_url: str | None = None
    http_status: int | None = None


class SavePageNow:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._keys = [os.environ.get(name, "").strip() for name in _KEYS]
        if not all(key.isascii() and key.isprintable() and key for key in self._keys):
            raise NeedsSetup(
                f"set {' and '.join(_KEYS)} to your keys from https://archive.org/account/s3.php"
            )

    async def submit(self, url: str) -> str:
        """The job's id."""
        lane = self._visit.lane(_HOME, "replay")
        saves = replace(lane, pool="save", per_minute=min(lane.per_minute, _SAVES_PER_MINUTE), burst=1)
        await self._visit.network.pacer.wait_turn(saves, PATIENCE_S)
        try:
            reply = await self._request("/save", {"url": url})
        except (TimedOut, Unavailable) as error:
            if isinstance(error, Unreachable) or error.is_unsent:
                raise
            raise OutcomeUnknown(error.detail) from error
        if reply.status == 401:
            raise NeedsSetup(f"the archive did not accept the keys in {' and '.join(_KEYS)}")
        job = _job_in(reply)
        if job.status == "error":
            raise self._failure(job)
        if not job.job_id and job.message and reply.status < 500:
            kind = SavedEnough if "same snapshot" in job.message else Refused
            raise kind(f"no job was started; the archive says: {self._quoted(job.message)}")
        if not job.job_id:
            fault = replies.unexpected(reply, "a job")
            raise fault if 400 <= reply.status < 500 else OutcomeUnknown(fault.detail)
        if job.message:
            self._visit.note(f"the archive says: {self._quoted(job.message)}")
        return job.job_id

    async def follow(self, job_id: str, url: str, on_wait: Callable[[int], None]) -> Capture:
        """The capture that the job made. A poll that fails says nothing about the job, so polling goes on."""
        started, interval_s = time.monotonic(), FIRST_POLL_S
        while True:
            on_wait(int(time.monotonic() - started))
            await asyncio.sleep(interval_s)
            try:
                job = _job_in(await self._request(f"/save/status/{quote(job_id, safe='')}"))
                state = "was still under way" if job.status == "pending" else "had no readable status"
            except ProviderError as error:
                job, state = _Job(), f"could not be followed ({error})"
            if job.status == "success":
                return self._capture(job, url)
            if job.status == "error":
                raise self._failure(job)
            if time.monotonic() - started >= FOLLOW_FOR_S:
                raise OutcomeUnknown(f"after {FOLLOW_FOR_S:g} s the job {state}")
            interval_s = min(2 * interval_s, LONGEST_POLL_S)

    async def _request(self, path: str, form: dict[str, str] | None = None) -> Reply:
        headers = {"Accept": "application/json", "Authorization": f"LOW {':'.join(self._keys)}"}
        url = self._visit.provider.rebase(_HOME + path)
        return await self._visit.request(url, "replay", follow=False, headers=headers, form=form)

    def _capture(self, job: _Job, url: str) -> Capture:
        saved_url = urls.clean(job.original_url or "") or url
        capture = self._visit.provider.recognise(f"{_HOME}/web/{job.timestamp}/{saved_url}")
        if not capture or not capture.stamp:
            raise OutcomeUnknown("the job reported success, but named no capture")
        return replace(capture, status=job.http_status)

    def _failure(self, job: _Job) -> ProviderError:
        code = (job.status_ext or "").removeprefix("error:")
        kind, meaning = _MEANINGS.get(code, (Unavailable, f"the job failed with {self._quoted(code)}"))
        return kind(f"{meaning}; the archive says: {self._quoted(job.message)}" if job.message else meaning)

    def _quoted(self, message: str) -> str:
        for key in self._keys:
            message = message.replace(key, "…")
        return present.quoted(present.shorten(message, _MAX_MESSAGE_CHARS))


def _job_in(reply: Reply) -> _Job:
    """Empty for the web pages and blank replies that the service sends at times."""
    try:
        return msgspec.json.decode(reply.body, type=_Job, strict=False)
    except (msgspec.DecodeError, UnicodeError):
        return _Job()
