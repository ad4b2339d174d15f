"""SHAP and LIME, for a forest."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from training.studies import plots
from training.studies.study import Findings, Request
from training.studies.tasks import Task
from training.studies.trials import estimate, figures, fit, note, plot, scored

NAME = "shallow_forest"
SHAP_ROWS = 600
LIME_DRAWS = 5_000
LIME_INPUTS = 6
SHOWN_INPUTS = 12


def explained(task: Task, request: Request) -> Findings:
    # Here, because they take seconds to import.
    from lime.lime_tabular import LimeTabularExplainer  # noqa: PLC0415
    from shap import TreeExplainer  # noqa: PLC0415

    # Exact SHAP values cost time in proportion to the leaves.
    forest = RandomForestClassifier(
        request.count(60), min_samples_leaf=20, n_jobs=-1, random_state=request.seed
    )
    fitted = fit(task, forest)
    chances = estimate(task, fitted, task.test.x)
    findings = scored(task, NAME, chances)
    if not isinstance(fitted.model_, RandomForestClassifier):
        return findings + note(task, "The training rows hold one class, so nothing is explained.")
    classes, filled = [task.target.classes[n] for n in fitted.learnt_], fitted.inputs_[0].transform

    x = filled(task.test.sample(request.count(SHAP_ROWS)).x)
    shares = TreeExplainer(fitted.model_).shap_values(fitted.inputs_.transform(x))
    sizes = np.abs(shares).mean(axis=(0, 2))  # from [row, input, class]
    order = np.argsort(-sizes)
    top = {task.names[place]: sizes[place] for place in order[:SHOWN_INPUTS]}
    findings += figures(task, NAME, {f"shap_{name}": size for name, size in top.items()})
    findings += plot(task, "SHAP", plots.bars(top, "Mean size of the change in a class's chance"))
    series = dict(zip(classes, shares[:, order[0]].T, strict=True))
    labels = task.names[order[0]], "SHAP value"
    findings += plot(task, "SHAP dependence", plots.scatter(x[:, order[0]], series, labels))

    lime = LimeTabularExplainer(
        filled(task.train.x), feature_names=task.names, random_state=request.seed
    )
    for place in fitted.learnt_[[0, -1]].tolist():
        row, name = chances[:, place].argmax(), task.target.classes[place]
        local = lime.explain_instance(
            filled(task.test.x[[row]])[0],
            fitted.predict_proba,
            labels=[place],
            num_features=LIME_INPUTS,
            num_samples=request.count(LIME_DRAWS),
        )
        weights = {f"lime_{name}_{task.names[n]}": w for n, w in local.as_map()[place]}
        meaning = f"Weight on the day likeliest to be {name} ({chances[row, place]:.0%})"
        findings += figures(task, NAME, weights)
        findings += plot(task, f"LIME for {name}", plots.bars(dict(local.as_list(place)), meaning))
    return findings
