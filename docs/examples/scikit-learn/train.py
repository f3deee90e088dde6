"""A function that returns its scores. Its parameters come by keyword."""

from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import train_test_split

MODELS = {"forest": RandomForestClassifier, "extra_trees": ExtraTreesClassifier}


def train(model, max_features, min_samples_leaf, seed):
    x, y = load_digits(return_X_y=True)
    x_train, x_rest, y_train, y_rest = train_test_split(x, y, train_size=0.4, random_state=0)
    x_val, x_test, y_val, y_test = train_test_split(x_rest, y_rest, test_size=0.5, random_state=0)
    fitted = MODELS[model](
        30, max_features=max_features, min_samples_leaf=min_samples_leaf, random_state=seed
    ).fit(x_train, y_train)
    return {
        "val_accuracy": fitted.score(x_val, y_val),
        "test_accuracy": fitted.score(x_test, y_test),
    }
