"""Training of your own, on our splits and with our verdicts:

debias-tune ablate --system classify --variants erm --add tfidf=function:tfidf:fit_and_predict --fixed tfidf
"""

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


def fit_and_predict(
    train: pd.DataFrame, sets: dict[str, pd.DataFrame], c: float = 10.0
) -> dict[str, pd.DataFrame]:
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=c, max_iter=1_000))
    model.fit(train["text"], train["label"])
    return {
        name: pd.DataFrame(model.predict_proba(rows["text"]), columns=model.classes_)
        for name, rows in sets.items()
    }
