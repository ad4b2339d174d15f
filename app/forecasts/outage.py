"""The last forecast, for as long as no newer one can be issued."""

import math
from datetime import datetime

import orjson

from app.forecasts.queries import Issued


def held_over(issued: Issued, now: datetime) -> Issued | None:
    """Add a forecast's age, and drop the days that have ended. Return None if all have."""
    forecast, members = orjson.loads(issued.body), orjson.loads(issued.members)
    age = now - datetime.fromisoformat(forecast["issued_at"])
    forecast["age_seconds"] = max(math.floor(age.total_seconds()), 0)
    if not issued.status.holds_at(now.timestamp()):
        ended = sum(datetime.fromisoformat(day["valid_to"]) <= now for day in forecast["days"])
        forecast |= {"stale": True, "days": forecast["days"][ended:]}
        members = members[ended:]
        if ended:
            forecast["totals"] = []  # each starts with the first day
        for day in forecast["days"]:
            day["intensity"]["route"] = "review"
    body, by_member = orjson.dumps(forecast), orjson.dumps(members)
    return issued._replace(body=body, members=by_member) if members else None
