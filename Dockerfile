FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY training training
COPY migrations migrations
RUN python -m venv /opt/brishti \
    && /opt/brishti/bin/pip install --no-cache-dir --constraint constraints.txt ".[grids]"

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home brishti \
    && install -d -o brishti -m 700 /data
COPY --from=build /opt/brishti /opt/brishti
ENV PATH=/opt/brishti/bin:$PATH BRISHTI_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Below 500, because a private service answers 401 to a check that has no key.
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status >= 500)"]
ENTRYPOINT ["brishti"]
CMD ["serve", "--host", "0.0.0.0"]
