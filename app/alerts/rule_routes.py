"""The /rules routes."""

import secrets

from fastapi import APIRouter, Response
from pydantic import BaseModel

from app.alerts import rulebook
from app.alerts.rules import Rule
from app.api.inputs import (
    Identifier,
    RawBody,
    TheForecastCache,
    TheJobMonitor,
    documented_body,
    parse_fields,
)
from app.keys.auth import Admin, Reader

router = APIRouter(tags=["Rules"])

_SCHEMA = {"$ref": "#/components/schemas/Rule"}
_EXAMPLE = {
    "id": "haor-harvest",
    "name": "Flash-flood rain",
    "divisions": ["Sylhet"],
    "threshold_mm": 150,
    "days": 3,
    "chance": 0.3,
    "level": "severe",
    "season": {"from": "03-15", "to": "05-15"},
    "active": False,
}


class Rules(BaseModel):
    rules: list[Rule]


@router.get("/rules", summary="List the alert rules")
def list_rules(_: Reader, forecast_cache: TheForecastCache) -> Rules:
    with forecast_cache.runtime.database.read() as connection:
        return Rules(rules=[*rulebook.load(connection).values()])


@router.get("/rules/{id}", summary="Get a rule")
def get_rule(_: Reader, rule_id: Identifier, forecast_cache: TheForecastCache) -> Rule:
    with forecast_cache.runtime.database.read() as connection:
        return rulebook.find(connection, rule_id)


@router.post(
    "/rules",
    status_code=201,
    summary="Add a rule",
    openapi_extra=documented_body(_SCHEMA, new=_EXAMPLE),
)
def post_rule(_: Admin, body: RawBody, monitor: TheJobMonitor, response: Response) -> Rule:
    """Without an `id`, it gets one. It applies at once, to the rain already in its window too."""
    rule = rulebook.add(
        monitor.runtime, {"id": f"rule-{secrets.token_hex(4)}"} | parse_fields(body)
    )
    monitor.finish_due_jobs()
    response.headers["Location"] = f"/rules/{rule.id}"
    return rule


@router.patch(
    "/rules/{id}", summary="Change a rule", openapi_extra=documented_body({"type": "object"})
)
def patch_rule(_: Admin, rule_id: Identifier, body: RawBody, monitor: TheJobMonitor) -> Rule:
    """Fields left out keep their values. Its alerts are updated or cancelled to match."""
    rule = rulebook.change(monitor.runtime, rule_id, parse_fields(body))
    monitor.finish_due_jobs()
    return rule


@router.delete("/rules/{id}", status_code=204, summary="Delete a rule, and cancel its alerts")
def delete_rule(_: Admin, rule_id: Identifier, monitor: TheJobMonitor) -> None:
    rulebook.remove(monitor.runtime, rule_id)
    monitor.finish_due_jobs()
