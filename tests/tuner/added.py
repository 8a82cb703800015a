"""A variant of each kind that `--add` takes, for `classify`'s generated rows."""

from tests.small_models import CHAT, with_a_head


def small_classifier(folder, labels=("positive", "negative")):
    folder.mkdir(parents=True)
    return with_a_head(
        "distilbert",
        folder,
        "AutoModelForSequenceClassification",
        id2label=dict(enumerate(labels)),
        num_labels=len(labels),
    )


def small_language_model(folder, kind="llama", chat_template=CHAT, **settings):
    folder.mkdir(parents=True)
    return with_a_head(kind, folder, "AutoModelForCausalLM", chat_template, **settings)


def write_predictions(rows, file, wrong):
    """Shuffled, with the first `wrong` rows wrong."""
    other = rows["label"].map({"positive": "negative", "negative": "positive"})
    answers = rows[["id"]].assign(prediction=[*other[:wrong], *rows["label"][wrong:]])
    answers.sample(frac=1, random_state=wrong).to_csv(file, index=False)


def one_of_each_kind(folder, validation):
    for seed in (1, 2):
        write_predictions(validation, folder / f"validation-{seed}.csv", wrong=4 * seed)
    return {
        "smooth": "loss:losses:smoothed",
        "tfidf": "function:tfidf:fit_and_predict",
        "hub": f"pretrained:{small_classifier(folder / 'classifier')}",
        "llm": f"prompt:{small_language_model(folder / 'llm')}",
        "files": f"predictions:{folder}/{{set}}-*.csv",
    }
