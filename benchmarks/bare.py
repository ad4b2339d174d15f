"""The floor for a poll: a FastAPI route that returns fixed bytes."""

import os
from pathlib import Path

from fastapi import FastAPI, Response


def create_app() -> FastAPI:
    app, body = FastAPI(), Path(os.environ["BODY_FILE"]).read_bytes()

    @app.get("/bare")
    async def bare() -> Response:
        return Response(body, media_type="application/json")

    return app
