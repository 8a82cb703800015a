import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_spaces import InputError
from tests.support import ACDA, MLACI


def deciding(system, **settings):
    return system.resolve(settings).deciding_fields()


def test_the_paper_profile_is_table_6():
    config = MLACI.resolve(MLACI.profile("paper").settings)
    assert config.model == "microsoft/deberta-v3-base"
    assert (config.learning_rate, config.weight_decay, config.warmup_ratio, config.max_grad_norm) == (
        2e-5,
        0.01,
        0.1,
        1,
    )
    assert (config.batch_size, config.accumulation_steps, config.epochs, config.max_length) == (4, 4, 4, 512)
    assert (config.dropout, config.focal_gamma, config.adversary_lambda, config.augmentation_copies) == (
        0.2,
        2,
        1,
        2,
    )


def test_the_default_studies_are_the_papers():
    assert " ".join(MLACI.choose_variants([], {})) == (
        "vanilla full no_adversarial no_focal no_oversampling "
        "aug_multilayer_only no_augmentation no_multilayer"
    )
    assert (
        " ".join(ACDA.choose_variants([], {}))
        == "baseline baseline_same_steps augmentation_only no_hybrid_loss full"
    )
    assert MLACI.sweep_values["adversary_lambda"] == (0, 0.05, 0.1, 0.3, 0.5, 1, 2)
    assert len(ACDA.profile("paper").models) == 5


def test_defaults_and_fields_without_effect_are_left_out_of_the_key():
    assert deciding(MLACI, epochs=4, model="other") == {}
    assert deciding(MLACI, focal_loss=False, focal_gamma=3) == {"focal_loss": False}
    assert deciding(MLACI, adversary_lambda=0, adversary_depth=3) == {"adversary_lambda": 0}
    assert deciding(MLACI, precision="bf16", plain_path=True) == {"precision": "bf16", "plain_path": True}
    assert deciding(MLACI, augmentation=False, entity_matching="substring") == {"augmentation": False}
    for formal in MLACI.choose_variants(["formal_parts"], {}).values():
        assert deciding(MLACI, **MLACI.profile("paper").settings | formal) == deciding(MLACI, **formal)
    assert deciding(ACDA, alpha=1) == deciding(ACDA, hybrid_loss=False, alpha=0.3, wordnet="elsewhere")


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        (MLACI, {"adversary_lambda": -1}, "adversary_lambda.*greater than or equal to 0"),
        (MLACI, {"learning_rate": "nan"}, "finite"),
        (MLACI, {"epoch": 1}, "Did you mean 'epochs'"),
        (MLACI, {"logic_head": True}, "abstract_terms"),
        (ACDA, {"alpha": 0}, "alpha"),
        (ACDA, {"batch_size": 10}, "cannot hold a bundle of 11"),
        (ACDA, {"bundles": False}, "needs bundles"),
    ],
)
def test_bad_settings_are_refused(system, settings, message):
    with pytest.raises(InputError, match=message):
        system.resolve(settings)


@given(st.floats(0, 1e6), st.integers(1, 10_000), st.booleans(), st.none() | st.integers(1, 10**9))
def test_a_setting_typed_as_text_gives_the_same_key(strength, epochs, focal, most):
    settings = {
        "adversary_lambda": strength,
        "epochs": epochs,
        "focal_loss": focal,
        "max_train_examples": most,
    }
    assert deciding(MLACI, **{name: str(value) for name, value in settings.items()}) == deciding(
        MLACI, **settings
    )


@given(st.sampled_from(sorted(MLACI.config.model_fields)), st.text(max_size=12))
def test_any_text_is_a_setting_or_a_message_that_names_a_field(name, text):
    try:
        config = MLACI.resolve({name: text})
    except InputError as error:
        assert name in str(error) or "need" in str(error)
    else:
        assert MLACI.resolve(config.model_dump(mode="json")) == config


def test_a_uniformly_poor_model_cannot_win_the_objective():
    gain = MLACI.objectives["discounted_gain"]
    assert gain({"accuracy": 52, "content_effect": 0}) < gain({"accuracy": 70, "content_effect": 30})
    assert gain({"accuracy": 80, "content_effect": 20}) < gain({"accuracy": 80, "content_effect": 2})


def test_a_study_whose_heads_differ_says_so():
    def remarks(*variants):
        return " ".join(MLACI.remarks([MLACI.resolve({"heads": "authors"}, each) for each in variants]))

    assert "the head changes with the parts" in remarks({}, {"multilayer": False})
    assert "two hidden layers" in remarks({"adversary_depth": 1})
    assert remarks({}, {"focal_loss": False}) == ""
