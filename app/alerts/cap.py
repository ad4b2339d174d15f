"""Alerts in the Common Alerting Protocol, version 1.2, and the RSS feed that lists them."""

from collections.abc import Sequence
from datetime import datetime
from email.utils import format_datetime
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from app.alerts.schemas import Alert
from app.alerts.wording import BANGLA, ENGLISH, Language
from app.areas.polygons import AROUND_GAUGE_KM
from app.areas.schemas import Point
from app.platform.markup import add, document
from app.platform.settings import Settings
from app.science.stations import EARTH_RADIUS_KM, Station

NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"

Ring = Sequence[Point]

_BEARINGS = np.linspace(0, -2 * np.pi, 16, endpoint=False)


def identifier(alert: Alert) -> str:
    return f"{alert.id}-{alert.sequence}"


def reference(alert: Alert, settings: Settings) -> str:
    return f"{_sender(settings)},{identifier(alert)},{_time(alert.updated_at)}"


def message(
    alert: Alert, rings: Sequence[Ring], earlier: Sequence[str], settings: Settings
) -> bytes:
    """Return the alert as a CAP message.

    `earlier` has the references of the messages that it replaces.
    """
    status = "Actual" if settings.cap_authority else "Draft"
    kind = "Cancel" if alert.status == "cancelled" else "Update" if earlier else "Alert"
    root = Element("alert", xmlns=NAMESPACE)
    add(root, identifier=identifier(alert), sender=_sender(settings), sent=_time(alert.updated_at))
    add(root, status="Exercise" if alert.exercise else status, msgType=kind, scope="Public")
    add(root, note=(alert.drill or "demo") if alert.exercise else None)
    add(root, references=" ".join(earlier) or None, incidents=alert.id)
    for language in (ENGLISH, BANGLA):
        _info(SubElement(root, "info"), alert, rings, language, settings.cap_sender_name)
    return document(root)


def feed(alerts: Sequence[Alert], base_url: str, settings: Settings) -> bytes:
    root = Element("rss", version="2.0")
    channel, name = SubElement(root, "channel"), settings.cap_sender_name or "Brishti"
    add(channel, title=f"{name}: rainfall alerts", link=f"{base_url}/cap/rss.xml")
    add(channel, description="Each item links to a CAP message, which gives its status.")
    for alert in alerts:
        item, link = SubElement(channel, "item"), f"{base_url}/cap/{identifier(alert)}.xml"
        draft = "" if settings.cap_authority or alert.exercise else "DRAFT: "
        # Readers take a description as HTML, so users' text stays out of it.
        add(item, title=draft + ENGLISH.title(alert), description=ENGLISH.description(alert))
        add(item, link=link, guid=link, category="Met", pubDate=format_datetime(alert.updated_at))
    return document(root)


def _info(
    info: Element, alert: Alert, rings: Sequence[Ring], language: Language, sender_name: str | None
) -> None:
    active = alert.status == "active"
    urgency = "Immediate" if alert.certainty == "observed" else "Future"
    add(info, language=language.tag, category="Met", event=language.event(alert))
    add(info, responseType="Prepare" if active else "None", urgency=urgency if active else "Past")
    add(info, severity=alert.level.title())
    add(info, certainty="Possible" if alert.unconfirmed else alert.certainty.title())
    add(info, effective=_time(alert.updated_at), onset=_time(alert.windows[0].valid_from))
    add(info, expires=_time(alert.expires_at), senderName=sender_name)
    add(info, headline=language.title(alert), description=language.description(alert))
    add(info, instruction=language.advice if active else None)
    parameters = {"rule": alert.rule, "unconfirmed": str(alert.unconfirmed).lower()}
    for name, value in parameters.items():
        add(SubElement(info, "parameter"), valueName=name, value=value)
    area = SubElement(info, "area")
    add(area, areaDesc=alert.station_name or alert.area_name)
    for ring in rings:
        add(area, polygon=" ".join(f"{north:.4f},{east:.4f}" for east, north in ring))
    kind = "station" if alert.station else "area"
    add(SubElement(area, "geocode"), valueName=kind, value=alert.place)


def ring_around(station: Station) -> Ring:
    degrees = np.degrees(AROUND_GAUGE_KM / EARTH_RADIUS_KM)
    north = (station.latitude + degrees * np.cos(_BEARINGS)).clip(-90, 90)
    across = degrees / np.cos(np.radians(station.latitude))
    east = (station.longitude + across * np.sin(_BEARINGS)).clip(-180, 180)
    points = [*zip(east.tolist(), north.tolist(), strict=True)]
    return [*points, points[0]]


def _sender(settings: Settings) -> str:
    return settings.cap_sender or "brishti"


def _time(moment: datetime) -> str:
    """Format a time for CAP, which spells UTC as -00:00."""
    return moment.isoformat(timespec="seconds").replace("+00:00", "-00:00")
