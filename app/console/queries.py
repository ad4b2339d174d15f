"""Who is signed in to the console. Neither a session's token nor a key is stored."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.tables import api_keys, sessions


class Session(NamedTuple):
    proof: str  # that ties the token to its key
    key_digest: str | None  # None for BRISHTI_ADMIN_KEY


def begin(
    connection: sa.Connection, digest: str, session: Session, now: datetime, until: datetime
) -> None:
    connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
    key = sa.select(api_keys.c.id).where(api_keys.c.digest == session.key_digest)
    entry = {"digest": digest, "proof": session.proof, "expires_at": until}
    connection.execute(sessions.insert().values(entry | {"key_id": key.scalar_subquery()}))


def find(connection: sa.Connection, digest: str, now: datetime) -> Session | None:
    found = sa.select(sessions.c.proof, api_keys.c.digest).outerjoin_from(sessions, api_keys)
    row = connection.execute(found.where(sessions.c.digest == digest, sessions.c.expires_at > now))
    return next((Session(*each) for each in row.all()), None)


def end(connection: sa.Connection, digest: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest == digest))
