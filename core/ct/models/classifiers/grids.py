"""The meta-classifiers' settings to search. A quick run takes the first of each."""

from sklearn.model_selection import ParameterGrid

from .fitting import Options

META_GRIDS: dict[str, list[Options]] = {
    "knn": list(
        ParameterGrid(
            {"neighbours": [25, 15, 45], "weight_power": [2, 1], "distance_order": [2, 1]}
        )
    ),
    "rf": [
        {**options, "min_samples_leaf": leaf, "min_samples_split": 3 * leaf}
        for options in ParameterGrid(
            {"n_estimators": [40, 100], "max_depth": [3, 5], "max_features": ["sqrt", "log2"]}
        )
        for leaf in (5, 2)
    ],
    "gb": list(
        ParameterGrid(
            {
                "n_estimators": [40, 100],
                "learning_rate": [0.1, 0.03],
                "max_depth": [2, 3],
                "max_features": ["sqrt", "log2"],
            }
        )
    ),
    "svm": list(ParameterGrid({"C": [1, 0.1, 10], "gamma": [0.1, 0.01, 1]})),
}
