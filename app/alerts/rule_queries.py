"""Queries for users' alert rules, and their changes to the shipped ones."""

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import rules


def load(connection: sa.Connection) -> list[bytes]:
    return list(connection.scalars(sa.select(rules.c.body).order_by(rules.c.id)))


def save(connection: sa.Connection, rule_id: str, body: bytes) -> None:
    upsert(connection, rules, [{"id": rule_id, "body": body}])


def delete(connection: sa.Connection, rule_id: str) -> None:
    connection.execute(rules.delete().where(rules.c.id == rule_id))
