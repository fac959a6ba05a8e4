"""The format of the lease that lets one run at a time write to a bundle: JSON in `data.lease` of its record.

format     FORMAT
holder     a random id of the run
user, host, since
           who holds it, for the message of a run that waits
renewedAt  seconds since the epoch on the API server's clock, since the controllers' clocks may be wrong
"""

from __future__ import annotations

import json
import math
from typing import NamedTuple

from ..common.objects import Json, canonical_json, dig
from ..common.text import one_line

FORMAT = 1
RENEW_SECONDS = 3
# The holder writes only this long after a renewal. The rest of the time is for its last writes to arrive.
VALID_SECONDS = 10
EXPIRY_SECONDS = 15


class Lease(NamedTuple):
    holder: str
    user: str
    host: str
    since: str
    renewed_at: float

    def __str__(self) -> str:
        return one_line(f"{self.user} on {self.host}, since {self.since}", 200)

    def has_expired(self, server_time: float, seconds_unchanged: float) -> bool:
        """Return whether the holder has stopped renewing the lease.

        `seconds_unchanged` is how long the caller has watched it, which decides if its time lies in the future.
        """
        return max(server_time - self.renewed_at, seconds_unchanged) > EXPIRY_SECONDS


def with_lease(content: Json, lease: Lease | None) -> Json:
    data = {key: value for key, value in content["data"].items() if key != "lease"}
    if lease:
        names = {"holder": lease.holder, "user": lease.user, "host": lease.host, "since": lease.since}
        data["lease"] = canonical_json({"format": FORMAT, **names, "renewedAt": round(lease.renewed_at, 3)})
    return {**content, "data": data}


def lease_of(config_map: Json | None) -> Lease | None:
    """Return the lease in a record. One that is damaged or of a later format is held as long as it keeps changing."""
    text = dig(config_map, "data", "lease")
    if not text:
        return None
    try:
        values = json.loads(text)
        if values["format"] == FORMAT:
            holder, user, host, since = (str(values[key]) for key in ("holder", "user", "host", "since"))
            return Lease(holder, user, host, since, float(values["renewedAt"]))
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    return Lease(text, "an unknown user", "an unknown host", "an unknown time", math.inf)
