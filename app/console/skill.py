"""The model card and live verification, as plots."""

from collections.abc import Iterable, Sequence

from fastapi import APIRouter, Response

from app.alerts.rules import USUAL_CHANCE
from app.console.language import Language
from app.console.plots import Plot, round_steps
from app.console.visits import Reader, Visit
from app.models.card import Reliability
from app.models.fallback import LEADS
from app.science.raindays import DAY, Issue
from app.science.routing import CLASS_EDGES_MM
from app.verification.routes import USUAL_DAYS, Verification, verification
from app.verification.scoring import Question

router = APIRouter()

# Fewer forecasts than this say too little about a chance.
LEAST_FORECASTS = 20

_STYLES = {Issue.MORNING: "main", Issue.EVENING: "second"}
_Score = tuple[Issue, int, float, tuple[float, float] | None]  # by lead, with its interval


@router.get("/console/skill")
def get_skill(visit: Reader) -> Response:
    language, view, live = visit.language, visit.forecast_cache.view, live_scores(visit, None)
    card = view.manifest.card
    assert card, "a bundle that is loaded has been scored"
    scored = [
        (s.issue, s.lead, s.gauges_skill, s.skill_interval)
        for s in live.by_lead
        if s.gauges_skill is not None
    ]
    return visit.page(
        "skill.html",
        manifest=view.manifest,
        live=live,
        register=view.register,
        tested=_by_lead(
            language, [(s.issue, s.lead, s.skill, s.skill_interval) for s in card.by_lead]
        ),
        tested_chances=_reliability(language, card.reliability),
        live_skill=_by_lead(language, scored),
        live_chances=_reliability(language, live.reliability),
    )


def live_scores(visit: Visit, station_id: str | None) -> Verification:
    runtime = visit.forecast_cache.runtime
    last = runtime.clock().date() + DAY
    asked = Question(last - USUAL_DAYS * DAY, last, 1, CLASS_EDGES_MM[-1], USUAL_CHANCE)
    return verification(runtime, station_id, asked)


def _by_lead(language: Language, scores: Sequence[_Score]) -> Plot:
    ends = (end for _, _, skill, interval in scores for end in interval or [skill])
    about = language.say("Skill by days ahead, where climatology scores 0")
    plot = Plot(about, language.say("skill"), (0.5, LEADS + 0.5), round_steps(ends, 0.1))
    plot.line("normal", plot.across, (0, 0))
    for issue, style in _STYLES.items():
        its = [score for score in scores if score[0] == issue]
        for _, lead, _, interval in its:
            if interval:
                plot.line(f"{style} whisker", (lead, lead), interval)
        plot.line(style, (s[1] for s in its), (s[2] for s in its), dotted=True)
    for lead in range(1, LEADS + 1):
        plot.tick(lead, language.number(lead))
    plot.tick((LEADS + 1) / 2, "", language.say("Days ahead"))
    return plot


def _reliability(language: Language, bins: Iterable[Reliability]) -> Plot | None:
    heavy = [
        b for b in bins if b.amount_mm == CLASS_EDGES_MM[-1] and b.forecasts >= LEAST_FORECASTS
    ]
    about = language.say("How often heavy rain came, by the chance that was given")
    plot = Plot(about, language.say("% that came true"), (0, 104), steps := range(0, 101, 20))
    plot.line("normal", (0, 100), (0, 100))
    for issue, style in _STYLES.items():
        its = [each for each in heavy if each.issue == issue]
        plot.line(
            style, (100 * b.chance for b in its), (100 * b.happened for b in its), dotted=True
        )
    for step in steps:
        plot.tick(step, language.number(step))
    plot.tick(50, "", language.say("Chance given, %"))
    return plot if heavy else None
