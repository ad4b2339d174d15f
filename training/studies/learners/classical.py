"""The ten classical classifiers of Tamim et al. The Saudi study's baselines are among them."""

import joblib
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from training.studies.study import Request
from training.studies.trials import Model


def classifiers(request: Request) -> dict[str, Model]:
    """With the libraries' defaults, but for what would be too slow."""
    trees, seed = request.count(100), request.seed
    return {
        "logistic_regression": Model(LogisticRegression(max_iter=500)),
        "naive_bayes": Model(GaussianNB()),
        "knn": Model(KNeighborsClassifier(), 20_000),
        "decision_tree": Model(DecisionTreeClassifier(random_state=seed), 100_000),
        "random_forest": Model(RandomForestClassifier(trees, n_jobs=-1, random_state=seed), 60_000),
        "gradient_boosting": Model(
            GradientBoostingClassifier(n_estimators=trees, max_features="sqrt", random_state=seed),
            30_000,
        ),
        "adaboost": Model(AdaBoostClassifier(n_estimators=trees // 2, random_state=seed), 30_000),
        "xgboost": Model(XGBClassifier(n_estimators=trees, random_state=seed)),
        "lightgbm": Model(LGBMClassifier(n_estimators=trees, random_state=seed, verbose=-1)),
        "catboost": Model(
            CatBoostClassifier(
                iterations=trees,
                learning_rate=0.2,
                border_count=64,
                random_seed=seed,
                thread_count=joblib.cpu_count(),
                verbose=False,
                allow_writing_files=False,
            )
        ),
    }
