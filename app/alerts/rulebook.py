"""The rules in force: the shipped ones, with users' changes and additions."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from app.alerts import rule_queries
from app.alerts.rules import SHIPPED, Rule
from app.areas.register import load_areas
from app.errors import ConflictError, Fault, FieldError, NotFoundError
from app.platform import job_queue
from app.platform.database import Connection
from app.platform.job_queue import Kind
from app.runtime import Runtime, View
from app.science.stations import Station, name_key

MAX_RULES = 500


def load(connection: Connection) -> dict[str, Rule]:
    return SHIPPED | {r.id: r for r in map(Rule.model_validate_json, rule_queries.load(connection))}


def find(connection: Connection, rule_id: str) -> Rule:
    if rule := load(connection).get(rule_id):
        return rule
    raise NotFoundError(f"unknown rule {rule_id[:64]!r}")


def applies_to(rule: Rule) -> Callable[[Station], bool]:
    ids, divisions = set(rule.stations or ()), set(map(name_key, rule.divisions or ()))

    def applies(station: Station) -> bool:
        in_division = bool(divisions) and name_key(station.division or "") in divisions
        return not (ids or divisions or rule.areas) or station.id in ids or in_division

    return applies


def checked(fields: Mapping[str, Any], connection: Connection, view: View) -> Rule:
    """Validate a rule's fields, and return the rule with places' names replaced by ids."""
    register, areas = view.register, load_areas(connection, view)
    try:
        rule = Rule.model_validate(fields)
    except ValidationError as error:
        raise FieldError.of(error) from error
    divisions = {name_key(station.division) for station in register if station.division}
    if unknown := [
        Fault(f"{kind}s[{place}]", f"unknown {kind} {name[:60]!r}")
        for kind, names, known in (
            ("station", rule.stations, register.get),
            ("area", rule.areas, areas.id_of),
            ("division", rule.divisions, lambda name: name_key(name) in divisions),
        )
        for place, name in enumerate(names or ())
        if not known(name)
    ]:
        raise FieldError(unknown)
    rule.stations = rule.stations and sorted({register.find(name).id for name in rule.stations})
    rule.areas = rule.areas and sorted({areas.definition(name).id for name in rule.areas})
    return rule


def add(runtime: Runtime, fields: Mapping[str, Any]) -> Rule:
    with runtime.database.write() as connection:
        rule, existing = checked(fields, connection, runtime.view(connection)), load(connection)
        if rule.id in existing:
            raise ConflictError(f"id: there is a rule {rule.id!r} already")
        if len(existing) >= MAX_RULES:
            raise ConflictError(f"a store holds at most {MAX_RULES} rules")
        return _save(connection, rule)


def change(runtime: Runtime, rule_id: str, changes: Mapping[str, Any]) -> Rule:
    with runtime.database.write() as connection:
        fields = {**find(connection, rule_id).model_dump(), **changes}
        if fields["id"] != rule_id:
            raise FieldError.at("id", "cannot be changed")
        return _save(connection, checked(fields, connection, runtime.view(connection)))


def remove(runtime: Runtime, rule_id: str) -> None:
    with runtime.database.write() as connection:
        if find(connection, rule_id).id in SHIPPED:
            raise ConflictError(f"{rule_id} is a shipped rule; set its `active` to false instead")
        rule_queries.delete(connection, rule_id)
        job_queue.ask(connection, Kind.ALERTS)


def _save(connection: Connection, rule: Rule) -> Rule:
    rule_queries.save(connection, rule.id, rule.model_dump_json().encode())
    job_queue.add_areas(connection, rule.areas or ())
    job_queue.ask(connection, Kind.ALERTS)  # and so the areas' too
    return rule
