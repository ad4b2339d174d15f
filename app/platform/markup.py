"""Writing XML in which users' text stays text."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

# ElementTree escapes markup, but lets through characters that XML 1.0 forbids.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def add(parent: Element, **texts: object) -> None:
    """Add a child element for each name, in order, unless its value is None."""
    for tag, text in texts.items():
        if text is not None:
            SubElement(parent, tag).text = _FORBIDDEN.sub("\ufffd", str(text))


def document(root: Element) -> bytes:
    encoded: bytes = tostring(root, encoding="UTF-8", xml_declaration=True)
    return encoded
