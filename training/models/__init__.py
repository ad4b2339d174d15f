"""The ensemble's members, a module each."""

from training.member import Trainer
from training.models import boosting

MEMBERS: dict[str, Trainer] = {"lightgbm": boosting.train}
