"""Words, numbers and dates in each of the console's languages."""

from datetime import date, datetime
from functools import cached_property, lru_cache
from pathlib import Path

from babel.dates import format_date
from babel.messages.pofile import read_po


class Language:
    def __init__(self, code: str, name: str, digits: str) -> None:
        self.code, self.name = code, name
        self._digits = str.maketrans("0123456789-", f"{digits}\N{MINUS SIGN}")

    @cached_property
    def catalogue(self) -> dict[tuple[str | None, str], str]:
        """The translations, by context and English text."""
        if self.code == "en":
            return {}
        with Path(__file__).with_name(f"{self.code}.po").open("rb") as file:
            return {(m.context, str(m.id)): str(m.string) for m in read_po(file) if m.id}

    def say(self, text: str, /, **values: object) -> str:
        """Translate a text and fill in its values, as plain text that templates then escape."""
        text = self.catalogue.get((None, text)) or text
        spelled = {
            k: self.number(v) if isinstance(v, int | float) else v for k, v in values.items()
        }
        return text.format(**spelled) if values else text

    def station(self, name: str) -> str:
        return self.catalogue.get(("station", name), name)

    def number(self, value: float | None, digits: int | None = None, sign: str = "") -> str:
        if value is None:
            return "\N{EN DASH}"
        if digits is None:
            return f"{value:.10g}".translate(self._digits)
        return f"{round(value, digits) + 0.0:{sign}.{digits}f}".translate(self._digits)

    def percent(self, chance: float | None) -> str:
        """Format a chance as a percentage, never rounding it to look like a certainty."""
        if chance is None:
            return self.number(None)
        mark = "<" if chance < 0.005 else ">" if chance > 0.995 else ""
        return f"{mark}{self.number(min(max(100 * chance, 1), 99), 0)}%"

    @lru_cache(maxsize=4096)  # noqa: B019  (languages last as long as the process)
    def day(self, day: date, pattern: str = "EEE d MMM") -> str:
        return format_date(day, pattern, self.code).translate(self._digits)

    def moment(self, local: datetime, pattern: str = "d MMM") -> str:
        return f"{self.day(local.date(), pattern)} {local:%H:%M}".translate(self._digits)

    def hours(self, start: datetime, end: datetime) -> str:
        return self.say("{start} to {end}", start=self.moment(start), end=self.moment(end))


LANGUAGES = {
    each.code: each
    for each in (Language("en", "English", "0123456789"), Language("bn", "বাংলা", "০১২৩৪৫৬৭৮৯"))
}


def marked(text: str) -> str:
    """Mark text that is translated later, so that the catalogue's check finds it."""
    return text
