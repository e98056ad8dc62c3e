"""A client of the sluice queue server. `sluice.aio` has the same calls for asyncio.

    queue = sluice.connect().queue("renders")
    unit = queue.submit(payload=b"frame 7", requests={"cpu": 1})
    for claim in queue.claims():                   # in a worker
        with claim:
            claim.result = render(claim.payload)
    unit.result(timeout=60)
"""

from . import aio
from .blocking import Claim, Client, Hold, Queue, Unit, connect
from .errors import (AlreadyExists, BadConnection, Conflict, Error, Expired, FinalError, Forbidden,
                     Invalid, NotFound, OutcomeUnknown, Timeout, TooLarge, Unauthenticated,
                     Unavailable, UnitFailed)
from .values import Change, FailedAttempt, Submission, UnitState, UnitSummary

__all__ = [
    "AlreadyExists", "BadConnection", "Change", "Claim", "Client", "Conflict", "Error", "Expired",
    "FailedAttempt", "FinalError", "Forbidden", "Hold", "Invalid", "NotFound", "OutcomeUnknown",
    "Queue", "Submission", "Timeout", "TooLarge", "Unauthenticated", "Unavailable", "Unit",
    "UnitFailed", "UnitState", "UnitSummary", "aio", "connect",
]
