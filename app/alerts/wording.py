"""The wording of alerts, in English and Bangla."""

from dataclasses import dataclass

from app.alerts.schemas import Alert, Window
from app.science.raindays import DAY


def _rain_mm(window: Window) -> float:
    return window.observed_mm or 0


@dataclass(frozen=True)
class Language:
    tag: str
    digits: str
    marks: tuple[str, str, str, str]  # exercise, cancelled, expired, unconfirmed
    one_day: str
    days: str
    fell: str
    so_far: str
    chance: str
    overridden: str
    missing: str
    doubt: str
    cancelled: str
    advice: str

    def event(self, alert: Alert) -> str:
        return alert.terms.name if self is ENGLISH else alert.terms.name_bn

    def title(self, alert: Alert) -> str:
        given = alert.exercise, alert.status == "cancelled", alert.status == "expired"
        marks = zip(self.marks, (*given, alert.unconfirmed), strict=True)
        return (
            "".join(mark for mark, so in marks if so)
            + f"{self.event(alert)}, {alert.station_name or alert.area_name}"
        )

    def headline(self, alert: Alert) -> str:
        return self.title(alert) + (f": {self.gist(alert)}" if alert.status == "active" else "")

    def gist(self, alert: Alert) -> str:
        """Summarise the alert: the latest rain, any heavier before it, then what is to come."""
        ended = [w for w in alert.windows if w.reached and w.ended]
        under_way = [w for w in alert.windows if w.reached and not w.ended][:1]
        # Longer windows share their days, so one that adds no rain would only repeat another.
        if alert.terms.days > 1 and ended:
            under_way = [w for w in under_way if _rain_mm(w) > _rain_mm(ended[-1])]
        told = under_way + ended[-1:]
        told += [w for w in ended[:-1] if _rain_mm(w) > _rain_mm(ended[-1])]
        if to_come := [w for w in alert.windows if not w.reached]:
            told.append(max(to_come, key=Window.rank))
        return " ".join(self._sentence(alert, window) for window in told)

    def description(self, alert: Alert) -> str:
        if alert.status == "cancelled":
            return self.cancelled
        sentences = [self._sentence(alert, window) for window in alert.windows]
        return " ".join(sentences + [self.doubt] * alert.unconfirmed)

    def _sentence(self, alert: Alert, window: Window) -> str:
        days, end = round((window.valid_to - window.valid_from) / DAY), window.valid_to
        span = (self.days if days > 1 else self.one_day).format(days=days, end=end)
        if window.reached:
            form = self.fell if window.ended else self.so_far
        else:
            form = self.overridden if window.review == "overridden" else self.chance
        sentence = form.format(span=span, w=window)
        if window.days_missing:
            sentence += " " + self.missing.format(w=window)
        return sentence.translate(str.maketrans(ENGLISH.digits, self.digits))


ENGLISH = Language(
    tag="en",
    digits="0123456789",
    marks=("EXERCISE: ", "Cancelled: ", "Expired: ", "Unconfirmed: "),
    one_day="the 24 hours to {end:%H:%M} on {end:%Y-%m-%d}",
    days="the {days} days to {end:%H:%M} on {end:%Y-%m-%d}",
    fell="{w.observed_mm:g} mm fell in {span}.",
    so_far="{w.observed_mm:g} mm has fallen so far in {span}.",
    chance="{w.chance:.0%} chance of {w.threshold_mm:g} mm or more in {span}.",
    overridden="A forecaster expects {w.threshold_mm:g} mm or more in {span}.",
    missing="Days without a full report: {w.days_missing}.",
    doubt="This rests on a reading that has not been confirmed.",
    cancelled="This alert has been withdrawn. That is not an all-clear.",
    advice="Be ready for waterlogging and flooding, and follow official advice.",
)
BANGLA = Language(
    tag="bn",
    digits="০১২৩৪৫৬৭৮৯",
    marks=("মহড়া: ", "প্রত্যাহার: ", "মেয়াদোত্তীর্ণ: ", "যাচাই হয়নি: "),
    one_day="{end:%d-%m-%Y} তারিখ {end:%H:%M} পর্যন্ত 24 ঘণ্টায়",
    days="{end:%d-%m-%Y} তারিখ {end:%H:%M} পর্যন্ত {days} দিনে",
    fell="{span} {w.observed_mm:g} মিমি বৃষ্টি হয়েছে।",
    so_far="{span} ইতিমধ্যে {w.observed_mm:g} মিমি বৃষ্টি হয়েছে।",
    chance="{span} {w.threshold_mm:g} মিমি বা তার বেশি বৃষ্টির সম্ভাবনা {w.chance:.0%}।",
    overridden="আবহাওয়াবিদের মতে, {span} {w.threshold_mm:g} মিমি বা তার বেশি বৃষ্টি হতে পারে।",
    missing="{w.days_missing} দিনের পূর্ণ তথ্য পাওয়া যায়নি।",
    doubt="এই বার্তা এমন একটি পরিমাপের ভিত্তিতে দেওয়া, যা এখনও যাচাই করা হয়নি।",
    cancelled="এই সতর্কবার্তা প্রত্যাহার করা হয়েছে। এর অর্থ এই নয় যে বিপদ কেটে গেছে।",
    advice="জলাবদ্ধতা ও বন্যার জন্য প্রস্তুত থাকুন এবং কর্তৃপক্ষের নির্দেশনা মেনে চলুন।",
)
