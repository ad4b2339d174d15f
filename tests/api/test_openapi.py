import re

from openapi_spec_validator import validate

from app.forecasts.routes import EXAMPLE
from app.forecasts.schemas import Forecast
from tests.helpers import ok


def test_the_document_is_valid_and_its_examples_work(service):
    document = ok(service.anyone.get("/openapi.json"))
    validate(document)
    tried = 0
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            assert "application/problem+json" in operation["responses"]["4XX"]["content"]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            for example in body.get("examples", {}).values():
                ok(service.admin.request(method, path.format(id="sylhet"), json=example["value"]))
                tried += 1
    assert tried == 10


def test_the_example_forecast_is_the_shipped_bundles(bundle):
    forecast = Forecast.model_validate(EXAMPLE)
    assert forecast.model_dump(mode="json") == EXAMPLE
    assert forecast.model_version == bundle.manifest.version


def test_the_page_needs_no_other_host(service):
    page = service.anyone.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    for asset in assets:
        assert asset.startswith("/")
        assert service.anyone.get(asset).status_code == 200
