"""From a split record to a bundle's manifest and files."""

import io
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np

from app.models.bundle import Bundle, Ensemble, checksum
from app.models.fallback import LEADS, Evidence, issues_for
from app.models.forecaster import Forecaster
from app.models.manifest import FORMAT, TABLES_FILE, Manifest, Model
from app.science.network import Network
from app.science.raindays import Issue
from app.terminal import progress
from training import inputs
from training.blend import Blending, blend
from training.card.figures import model_card
from training.card.months import monthly_scores
from training.card.page import card_files
from training.climatology import estimate_normals, reports_whole_mm
from training.dataset import Split
from training.dependence import learn_shares
from training.evaluate import claimed_skill, inputs_and_truth, scores
from training.examples import examples
from training.export import gated_export
from training.marks import mark
from training.member import Trainer
from training.monthly.fit import fit_monthly
from training.output import model_file

Files = dict[str, bytes]


def fit(data: Split, members: Sequence[str], credit: str, seed: int) -> tuple[Manifest, Files]:
    """Years after validation are only ever scored."""
    training_years = data.clean.between(data.trained.first, data.trained.last)
    normals = estimate_normals(training_years, data.stations)
    whole_mm = reports_whole_mm(training_years)
    network = Network.covering(data.stations, data.stations, normals)

    monthly = fit_monthly(network, data, whole_mm, seed)
    files, models, blendings = monthly.files, [], {}
    tables = vars(normals) | vars(monthly.tables) | {"months": monthly.normals}
    tables["totals"] = normals.totals[:].astype(np.float16)
    for issue in issues_for(data.record.variables):
        its_models, blendings[issue] = _fit_issue(
            network, data, issue, members, whole_mm, seed, files
        )
        models += its_models
        tables[issue.value] = blendings[issue].blends.coefficients[: 1 + len(members)]
        tables[f"{issue}_totals"] = blendings[issue].totals
    np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **tables)
    files[TABLES_FILE] = packed.getvalue()

    checksums = {name: checksum(content) for name, content in files.items()}
    unscored = Manifest(
        format=FORMAT,
        version=f"{data.validated.last:%Y}-{checksum(''.join(checksums.values()).encode())[:10]}",
        credit=credit,
        trained=data.trained,
        validated=data.validated,
        scored=data.scored,
        variables=list(data.record.variables),
        whole_mm=whole_mm,
        models=models,
        scores={},
        skill={issue: {case: [0.0] * LEADS for case in Evidence} for issue in Issue},
        stations=data.stations,
        checksums=checksums,
        monthly=monthly.listed,
        trace_shares=learn_shares(training_years, network),
    )
    bundle = Bundle(unscored, files)
    # With the blends that lack a member, which only the card needs.
    bundle.blends = {issue: blending.blends for issue, blending in blendings.items()}
    return _scored(bundle, files, data, seed)


def _fit_issue(
    network: Network,
    data: Split,
    issue: Issue,
    members: Sequence[str],
    whole_mm: bool,
    seed: int,
    files: Files,
) -> tuple[list[Model], Blending]:
    """Adds each member's ONNX to `files`."""
    names = inputs.everything(data.record.variables)
    training, validation = (
        examples(names, network, data.clean, period, issue, seed)
        for period in progress([data.trained, data.validated], f"Making features, {issue}")
    )
    models = []
    for name in members:
        train: Trainer = import_module(f"training.members.{name}").train
        bar = partial(progress, doing=f"Training {name}, {issue}")
        member = train(training, validation, seed, bar)
        export = gated_export(member, validation.columns(member.features), seed)
        model = Model(
            member=name,
            issue=issue,
            file=model_file(name, issue),
            features=list(member.features),
            weights=[0.0] * LEADS,
            export_error=export.error,
        )
        models.append(model)
        files[model.file] = export.onnx
    del training

    ensemble = Ensemble(models, files)
    estimates = ensemble.run(validation.columns(ensemble.features))
    bar = partial(progress, doing=f"Blending, {issue}")
    blending = blend(estimates, ensemble.shape_figures, validation, whole_mm, bar)
    shares = zip(models, blending.blends.weights[0].T.tolist(), strict=True)
    return [model.model_copy(update={"weights": share}) for model, share in shares], blending


def _scored(bundle: Bundle, files: Files, data: Split, seed: int) -> tuple[Manifest, Files]:
    forecaster = Forecaster(bundle, data.stations)
    known, truth = inputs_and_truth(data.record, forecaster.network.peers)
    marks, skill = {}, dict(bundle.manifest.skill)
    for issue in progress(list(bundle.ensembles), "Scoring"):
        marks[issue] = mark(forecaster, known, truth, data.scored, issue)
        skill[issue] = claimed_skill(forecaster, known, truth, data.scored, issue, seed)
    monthly = monthly_scores(forecaster, forecaster.estimator, data, known, truth)
    card = model_card(bundle.manifest, data, marks, seed).model_copy(update={"monthly": monthly})
    by_lead = {issue: scores(its) for issue, its in marks.items()}
    manifest = bundle.manifest.model_copy(update={"scores": by_lead, "skill": skill, "card": card})
    return manifest, files | card_files(manifest, card)
