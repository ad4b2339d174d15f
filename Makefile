PYTHON ?= python3

# Two environments, so that serving never installs a training library.
SERVE = .venv/bin
DEV = .venv-dev/bin

.PHONY: run demo dev test lint bench audit lock

run: .venv/ready  ## Serve. Pass options as ARGS="--port 9000".
	$(SERVE)/brishti serve $(ARGS)

demo: .venv/ready  ## Serve a simulated monsoon.
	$(SERVE)/brishti serve --demo $(ARGS)

dev: .venv-dev/ready  ## Install the training libraries and the development tools.

test: dev  ## A file's tests share fixtures, so each file stays in one process.
	OPENBLAS_NUM_THREADS=1 $(DEV)/pytest -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: dev
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

bench: dev .venv-mlserver/ready  ## Needs wrk, PostgreSQL and a quiet machine.
	OPENBLAS_NUM_THREADS=1 $(DEV)/python -m benchmarks $(ARGS)

.venv-mlserver/ready: benchmarks/rival/requirements.txt | dev
	$(PYTHON) -m venv $(@D)
	$(DEV)/uv pip install --quiet --python $(@D) --requirement $<
	touch $@

audit: dev  ## Look up the pinned dependencies' known vulnerabilities.
	$(DEV)/uv tool run pip-audit --strict --no-deps --disable-pip --requirement constraints.txt

lock: dev  ## Pin new dependencies. ARGS=--upgrade moves the rest too.
	$(DEV)/uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --no-header --output-file constraints.txt $(ARGS)

.venv-dev/ready: EXTRAS = [dev]
.venv/ready .venv-dev/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@
