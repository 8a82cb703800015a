"""A pretrained classifier is held to `pipeline`, and a prompt to a plain loop over Transformers."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from search_spaces import InputError
from tests.small_models import CHAT
from tests.support import SMALL
from tests.tuner.added import small_classifier, small_language_model
from tests.tuner.without_ray import study
from trainables.encoder.sources import locate_model
from trainables.files import read_json_lines
from trainables.producers import answer_scores
from trainables.producers.answer_scores import AnswerScores
from trainables.producers.prompted import spellings_of

QUESTION = "Text: {}\n\nWhich class does this belong to? Answer with one of these: {}."


def probabilities(small, added, **options):
    (run,) = study(**small, variants="x", add={"x": added}, **options)["runs"]
    assert run["status"] == "done", run["error"]
    lines = read_json_lines(small["out"].parent / run["predictions"]["validation"])
    return pd.DataFrame(line["probabilities"] for line in lines)


def texts_of(small):
    return pd.read_csv(small["data"] / "validation.csv")["text"].tolist()


def from_pipeline(model, texts):
    scores = transformers.pipeline("text-classification", str(model))(texts, top_k=None, truncation=True)
    return pd.DataFrame({each["label"]: each["score"] for each in row} for row in scores)


def test_a_classifier_gives_what_pipeline_does_with_its_labels_matched_by_name(small, tmp_path):
    model = small_classifier(tmp_path / "model", ("POSITIVE", "NEGATIVE"))
    ours, theirs = probabilities(small, f"pretrained:{model}"), from_pipeline(model, texts_of(small))
    assert np.allclose(ours[["positive", "negative"]], theirs[["POSITIVE", "NEGATIVE"]], atol=1e-5)
    assert ours["positive"].std() > 0.001


def test_labels_of_one_class_add_up_and_one_may_be_left_out(small, tmp_path):
    model = small_classifier(tmp_path / "model", ("1 star", "2 stars", "3 stars", "4 stars"))
    label = {"x:1 star": "negative", "x:2 stars": "negative", "x:3 stars": "-", "x:4 stars": "positive"}
    ours, theirs = (
        probabilities(small, f"pretrained:{model}", label=label),
        from_pipeline(model, texts_of(small)),
    )
    assert np.allclose(ours["positive"], theirs["4 stars"] / (1 - theirs["3 stars"]), atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "label", "message"),
    [
        (("LABEL_0", "LABEL_1"), {}, "--label x:LABEL_0=CLASS --label x:LABEL_1=CLASS"),
        (("positive", "neutral", "negative"), {}, "--label x:neutral=CLASS"),
        (("positive", "great"), {"x:great": "positive"}, "none means 'negative'"),
        (("score",), {}, "gives scores"),
    ],
)
def test_labels_are_never_matched_by_position(small, tmp_path, labels, label, message):
    with pytest.raises(InputError, match=message):
        probabilities(small, f"pretrained:{small_classifier(tmp_path / 'model', labels)}", label=label)


def test_numbers_are_not_taken_for_a_systems_own_numbering(tmp_path):
    model = small_classifier(tmp_path / "model", ("0", "1", "2"))
    with pytest.raises(InputError, match="Say which class each means"):
        study(system="acda", variants="x", add={"x": f"pretrained:{model}"}, out=tmp_path / "runs")


@pytest.mark.parametrize(
    ("kind", "message"), [("pretrained", "no sequence classifier"), ("prompt", "no causal")]
)
def test_an_encoder_with_no_head_is_refused(small, kind, message):
    with pytest.raises(InputError, match=message):
        probabilities(small, f"{kind}:{small['model']}")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("noHate", "noHate nohate Nohate NoHate"),
        ("NoHate", "noHate nohate Nohate NoHate"),
        ("anti-LGBT", "anti-LGBT anti-lgbt Anti-lgbt Anti-Lgbt Anti-LGBT"),
        ("SPAM", "SPAM spam Spam"),
    ],
)
def test_a_class_counts_with_and_without_a_capital_whatever_capitals_it_has(words, expected):
    assert sorted(spellings_of(words)) == sorted(expected.split())


def plain_loop(folder, prompts, answers, end=""):
    """One whole sequence at a time, with no cache."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")

    def chance(prompt, answer):
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": prompt}]
            prompt = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        else:
            prompt, answer = f"{prompt}\nAnswer:", f" {answer}"
        start, ids = (
            tokenizer(text, add_special_tokens=False)["input_ids"] for text in (prompt, prompt + answer + end)
        )
        with torch.no_grad():
            logs = model(torch.tensor([ids])).logits[0].double().log_softmax(-1)
        return float(sum(logs[at - 1, ids[at]] for at in range(len(start), len(ids))).exp())

    spelt = [{answer, answer.capitalize(), answer.title()} for answer in answers]
    found = np.array([[sum(chance(each, way) for way in ways) for ways in spelt] for each in prompts])
    return found / found.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("kind", "chat_template", "answers", "end"),
    [
        ("llama", CHAT, ("no", "yes"), ""),
        ("gpt2", None, ("old", "new"), ""),
        ("gemma2", CHAT, ("red", "red blue"), "<|endoftext|>"),
    ],
)
def test_a_prompt_scores_as_a_plain_loop_does_whatever_is_in_the_batch(
    small, tmp_path, kind, chat_template, answers, end
):
    model = small_language_model(tmp_path / "model", kind, chat_template, sliding_window=16)
    label = {f"x:{answers[0]}": "negative", f"x:{answers[1]}": "positive"}
    prompts = [QUESTION.format(text, ", ".join(answers)) for text in texts_of(small)[:12]]
    ours = probabilities(small, f"prompt:{model}", label=label)[:12]
    assert np.allclose(ours, plain_loop(model, prompts, answers, end), atol=1e-4)


@pytest.mark.slow
def test_a_real_language_model_scores_as_a_plain_loop_does(small):
    model = locate_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    answers = ("disappointed", "delighted")
    label = {f"x:{answers[0]}": "negative", f"x:{answers[1]}": "positive"}
    prompts = [QUESTION.format(text, ", ".join(answers)) for text in texts_of(small)[:6]]
    expected = plain_loop(model, prompts, answers)
    for precision, tolerance in {"fp32": 1e-4, "auto": 0.05}.items():
        ours = probabilities(small, f"prompt:{model}", label=label, set={"precision": precision})[:6]
        assert np.allclose(ours, expected, atol=tolerance)


@pytest.mark.parametrize("kind", ["llama", "qwen3"])
def test_packed_prompts_score_as_the_stock_model_does_in_float64(monkeypatch, kind):
    sizes = SMALL | {"vocab_size": 50, "num_key_value_heads": 2, "initializer_range": 0.2}
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(kind, **sizes)
    ).eval()
    start, computed = tuple(range(20)), []
    prompts = [(*start, *range(30, 30 + size), 5) for size in (0, 4, 2, 4, 9)] + [(7,), start * 2]
    scores = AnswerScores(model, [(1,), (2, 3), (2, 4, 6), (8, 9)], 2_048)
    model.double().get_input_embeddings().register_forward_hook(
        lambda _, ids, __: computed.append(ids[0].shape)
    )
    monkeypatch.setattr(answer_scores, "LONGEST_PACKED", 39)
    packed = scores.of(prompts)
    # Once each: the start, the middles, the short prompt, four ends, and three tokens of answers a prompt.
    assert computed[:2] == [(20 + 9 + 1 + 4 + 5 * 3,), (1, 40)]
    monkeypatch.setattr(answer_scores, "LONGEST_PACKED", 0)
    torch.testing.assert_close(packed, scores.of(prompts), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_in_16_bits_the_answers_logits_are_not_rounded(tmp_path, dtype):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        small_language_model(tmp_path / "a"), dtype=dtype
    )
    states = []
    model.lm_head.register_forward_pre_hook(lambda _, given: states.append(given[0]))
    scores = AnswerScores(model, [(1,), (2,)], 2_048).of([(5, 6, token) for token in range(10, 30)])
    exact = states[0].float() @ model.lm_head.weight[1:3].detach().float().T
    torch.testing.assert_close(scores.diff(), exact.diff(), rtol=0, atol=1e-5)


def test_a_long_text_is_cut_and_the_question_and_the_turns_never_are(small, tmp_path, monkeypatch):
    model, asked = small_language_model(tmp_path / "model", max_position_embeddings=160), []
    rows = pd.DataFrame(
        {"text": ["red " * 500, "a {text} <|endoftext|> b"], "label": ["positive", "negative"]}
    )
    rows.to_csv(tmp_path / "long.csv")
    scores = AnswerScores.of
    monkeypatch.setattr(
        AnswerScores, "of", lambda self, ids: (asked.extend(map(list, ids)), scores(self, ids))[1]
    )
    summary = study(
        **small,
        variants="x",
        add={"x": f"prompt:{model}"},
        eval={"long": tmp_path / "long.csv"},
        set={"prompt": "{text} Is it good?"},
    )
    prompts = transformers.AutoTokenizer.from_pretrained(model).batch_decode(asked)
    assert all(
        each.endswith("Is it good?<|endoftext|>answer") and each.count("<|endoftext|>") == 2
        for each in map(str.strip, prompts)
    )
    assert 140 < max(map(len, asked)) < 160 and any("a {text}" in each for each in prompts)
    assert summary["results"].runs["truncated_shares"][0]["long"] == 0.5


def test_a_prompt_refuses_an_unknown_place_and_classes_that_are_numbers(small, tmp_path):
    added = f"prompt:{small_language_model(tmp_path / 'model')}"
    with pytest.raises(InputError, match=r"the prompt has \{txt\}"):
        probabilities(small, added, set={"prompt": "{txt} Is it good?"})
    with pytest.raises(InputError, match="--label x:WORDS=0"):
        probabilities(small, added, label={"positive": "1", "negative": "0"})
