"""The floor for a request: a FastAPI route that returns the bytes that it was last given."""

from fastapi import FastAPI, Request, Response


def create_app() -> FastAPI:
    app, body = FastAPI(), b""

    @app.get("/bare")
    async def bare() -> Response:
        return Response(body, media_type="application/json")

    @app.put("/bare")
    async def hold(request: Request) -> None:
        nonlocal body
        body = await request.body()

    return app
