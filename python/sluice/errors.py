"""The exceptions, and which of the server's answers each stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .values import UnitState


class Error(Exception):
    """The base of all that this package raises."""

    operation: int | None = None  # Which unit of a batch was refused, from 0.


class Invalid(Error, ValueError):
    """An argument breaks a rule."""


class TooLarge(Invalid):
    """A payload, a result or a batch is past its limit."""


class Unauthenticated(Error):
    """The server does not know these credentials."""


class Forbidden(Error):
    """The identity's role does not allow it."""


class NotFound(Error):
    """There is no such unit or queue."""


class Conflict(Error):
    """The unit is not in a state that allows it, or the claim has ended."""


class AlreadyExists(Conflict):
    """The name is taken."""


class Expired(Error):
    """The server no longer has the history that a watch or a list needs."""


class BadConnection(Error):
    """The address, the protocol or a certificate is wrong, so another try would not help."""


class Unavailable(Error):
    """No server answered in time. The request has had no effect."""


class OutcomeUnknown(Error):
    """A write was sent and not answered in time. It may have happened."""


class Timeout(Error, TimeoutError):
    """The wait ran out."""


class UnitFailed(Error):
    """The unit has finished without success. `state.errors` has each attempt's error."""

    def __init__(self, state: UnitState) -> None:
        super().__init__(state)
        self.state = state

    def __str__(self) -> str:
        state = self.state
        return f"unit {state.name} has failed ({state.reason}): {state.message}"


class FinalError(Exception):
    """Raise it within `with claim:` to fail the unit with no further attempt."""


class ResultTooLarge(TooLarge, FinalError):
    """Another attempt would do all the work again, to the same end."""


_BY_CODE: dict[int, type[Error]] = {
    400: Invalid, 401: Unauthenticated, 403: Forbidden, 404: NotFound, 405: Invalid,
    408: Unavailable, 409: Conflict, 410: Expired, 413: TooLarge, 422: Invalid, 429: Unavailable,
    431: TooLarge, 503: Unavailable,
}


def error_of(status: dict[str, Any]) -> Error:
    """From a Status. Any other code leaves open whether a write has happened."""
    kind = _BY_CODE.get(status["code"], OutcomeUnknown)
    if status.get("reason") == "AlreadyExists":
        kind = AlreadyExists
    error = kind(status["message"])
    error.operation = status.get("details", {}).get("operation")
    return error
