"""The card as a page that people read."""

from calendar import month_abbr
from collections.abc import Sequence

from app.models.card import Card, Score
from app.models.manifest import CARD_FILE, RELIABILITY_FILE, SKILL_FILE, Manifest
from training.card.markdown import percent, plain, table
from training.card.months_page import monthly_sections
from training.card.plots import reliability_plot, skill_plot

_SCORE = ("CRPS, mm", "Climatology", "Persistence", "Skill", "95% interval")
_SHOWN_LEADS = 3


def card_files(manifest: Manifest, card: Card) -> dict[str, bytes]:
    sections = [f"# Model card: {manifest.version}", *_data(manifest, card), *_scores(card)]
    sections += monthly_sections(card.monthly) if card.monthly else []
    sections += ["## Limits", "\n".join(f"- {limit}" for limit in card.limits)]
    return {
        CARD_FILE: ("\n\n".join(sections) + "\n").encode(),
        SKILL_FILE: skill_plot(card),
        RELIABILITY_FILE: reliability_plot(card),
    }


def _data(manifest: Manifest, card: Card) -> list[str]:
    def counts(named: dict[str, int]) -> str:
        return ", ".join(f"`{name}` {count:,}" for name, count in named.items())

    optimistic = "" if card.held_out else ", the validation years again, so **scores are too high**"
    rows = [
        ("Source", plain(manifest.credit)),
        ("Stations", len(manifest.stations)),
        ("Trained on", f"{manifest.trained}, with seed {card.seed}"),
        ("Blended and calibrated on", manifest.validated),
        ("Scored on", f"{manifest.scored}{optimistic}"),
        ("Values used", counts(card.data.values)),
        ("Values left out", counts(card.data.left_out)),
        ("Misdated gauges", plain(", ".join(card.data.misdated_gauges)) or "None found"),
    ]
    return ["## Data", table(("", ""), rows)]


def _scores(card: Card) -> list[str]:
    wet = ", ".join(month_abbr[month] for month in card.data.wet_months)
    leads = " / ".join(map(str, range(1, _SHOWN_LEADS + 1)))
    return [
        "## By lead",
        "CRPS is twice the deciles' mean pinball loss, over days that passed the checks. Skill is "
        "the share of climatology's CRPS that is removed; climatology is the bundle's own normals. "
        "Persistence says that the latest reported amount will fall each day. Intervals come from "
        "resampling blocks of 30 days, with all their stations.",
        f"![Skill by lead, and of totals]({SKILL_FILE})",
        table(("Issue", "Lead", *_SCORE), [(r.issue, r.lead, *_cells(r)) for r in card.by_lead]),
        "## Totals",
        f"The 0.9 quantile should be passed on a tenth of days in the wettest months ({wet}).",
        table(
            ("Issue", "Days", *_SCORE, "Passed it"),
            [
                (r.issue, r.days, *_cells(r), percent(r.above_q90_in_wet_months))
                for r in card.totals
            ],
        ),
        "## Members",
        f"Each cell gives leads {leads}. A member's skill is with a calibration of its own. The "
        "loss is the skill that the blend gives up when it is fitted again without that member.",
        table(
            ("Issue", "Member", "Weight", "Skill alone", "Loss without it"),
            [
                (r.issue, r.member, _near(r.weight, 2), _near(r.skill, 3), _near(r.loss_without, 4))
                for r in card.members
            ],
        ),
        "## Reliability",
        f"![How often rain came, against its forecast chance]({RELIABILITY_FILE})",
        "## By season",
        table(
            ("Issue", "Lead", "Season", *_SCORE),
            [(r.issue, r.lead, r.season, *_cells(r)) for r in card.by_season],
        ),
        "## By station, at lead 1",
        table(
            ("Issue", "Station", *_SCORE),
            [(r.issue, plain(r.station), *_cells(r)) for r in card.by_station if r.lead == 1],
        ),
    ]


def _cells(score: Score) -> list[str]:
    figures = score.crps_mm, score.climatology_crps_mm, score.persistence_crps_mm, score.skill
    return [
        *(f"{figure:.3f}" for figure in figures),
        "{:.3f} to {:.3f}".format(*score.skill_interval),
    ]


def _near(by_lead: Sequence[float], digits: int) -> str:
    return " / ".join(f"{figure:.{digits}f}" for figure in by_lead[:_SHOWN_LEADS])
