"""The base of the documents that users receive."""

from pydantic import BaseModel, ConfigDict


class Document(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, serialize_by_alias=True)
