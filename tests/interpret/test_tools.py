"""Each tool against a case worked by hand, or against its definition."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.models import saved
from worked import interpret
from worked.checkpoints import Model, new_model
from worked.core import Recorder, softmax
from worked.errors import InputError
from worked.models import DecoderConfig, load_gpt2, named_arrays
from worked.routing import Routing, olmo2

GPT2, OLMO = DecoderConfig(11, 9, 2, 12, 3, 7), olmo2(11, 9, 2, 12, 3, 7)
PROMPTS = [[1, 2, 3], [4], [5, 6, 7, 8, 9], [3, 2, 1]]


def noisy(config, kind="vanilla"):
    """A model in which no gain is 1 and no bias is 0."""
    model, rng = new_model(config, Routing(kind)), np.random.default_rng(0)
    for _, array in named_arrays(model.params):
        array += rng.normal(0, 0.3, array.shape)
    return model


@pytest.mark.parametrize("model", [noisy(GPT2), noisy(OLMO, "dagformer")], ids=["gpt2", "routed"])
def test_read_gives_the_last_position_of_each_prompt(model):
    names = "layers.1.attn.weights", "layers.0.attn.heads", "layers.1.ffn.hidden"
    found = interpret.read(model, PROMPTS, *names)
    for i, tokens in enumerate(PROMPTS):
        model.logits(np.array(tokens), steps := Recorder())
        for name in (*names, "logits"):
            last = steps[name][..., -1, :]
            assert np.allclose(found[name][i, ..., : last.shape[-1]], last, atol=1e-5)
        assert not found[names[0]][i, :, len(tokens) :].any()


@pytest.mark.parametrize("name", ["layers.1.ffn.hidden", "layers.1.attn.weights"])
@pytest.mark.parametrize("model", [noisy(GPT2), noisy(OLMO, "dagformer")], ids=["gpt2", "routed"])
def test_read_is_right_when_the_later_attention_writes_nothing(model, name):
    model.params["layers"][1]["attn"]["o"]["w"][:] = 0
    tokens = PROMPTS[2]
    found = interpret.read(model, [tokens], name, position=-2)
    logits = model.logits(np.array(tokens), steps := Recorder())
    assert np.allclose(found[name][0], steps[name][..., -2, :], atol=1e-5)
    assert np.allclose(found["logits"][0], logits[-2], atol=1e-5)


def test_a_patch_reaches_the_last_token_of_its_own_prompt():
    model, others = noisy(GPT2), [[*tokens[:-1], 10 - i] for i, tokens in enumerate(PROMPTS)]
    wanted = interpret.read(model, others, "embed")
    patched = interpret.read(model, PROMPTS, patch={"embed": wanted["embed"]})
    assert np.allclose(patched["logits"], wanted["logits"], atol=1e-5)


@pytest.mark.parametrize("position", [0, [1, 0, -2, 2]])
def test_read_gives_any_position_of_values_with_heads_or_with_a_graph(position):
    model = noisy(OLMO, "dagformer")
    found = interpret.read(
        model, PROMPTS, "layers.1.attn.k", "layers.1.attn.alpha", position=position
    )
    for i, (tokens, at) in enumerate(zip(PROMPTS, np.broadcast_to(position, 4), strict=True)):
        logits = model.logits(np.array(tokens), steps := Recorder())
        assert np.allclose(found["logits"][i], logits[at], atol=1e-4)
        assert np.allclose(found["layers.1.attn.k"][i], steps["layers.1.attn.k"][:, at], atol=1e-4)
        assert np.allclose(
            found["layers.1.attn.alpha"][i], steps["layers.1.attn.alpha"][at], atol=1e-4
        )


def test_a_patch_of_an_early_token_is_seen_at_a_later_one():
    model, others = noisy(GPT2), [[10 - i, *tokens[1:]] for i, tokens in enumerate(PROMPTS)]
    first = {"embed": interpret.read(model, others, "embed", position=0)["embed"]}
    for position in (0, -1):
        patched = interpret.read(model, PROMPTS, patch=first, position=position, patch_position=0)
        wanted = interpret.read(model, others, position=position)
        assert np.allclose(patched["logits"], wanted["logits"], atol=1e-5)


@pytest.mark.parametrize("config", [GPT2, OLMO, replace(GPT2, norm_at="sum")])
@pytest.mark.parametrize(("position", "patch_position"), [(-1, None), (1, None), (2, 1), (1, 1)])
def test_every_value_is_read_and_patched_as_in_a_whole_pass(config, position, patch_position):
    model, tokens, whole = noisy(config), np.array([[5, 6, 7, 8], [3, 2, 1, 0]]), {}
    model.logits(tokens, steps := Recorder())
    places = {"position": position, "patch_position": patch_position}
    at = position if patch_position is None else patch_position
    for patched in steps:
        new = np.random.default_rng(0).random(steps[patched][..., at, :].shape)

        def hook(name, value, patched=patched, new=new):
            whole[name] = value = value.copy()
            if name == patched:
                value[..., at, :] = new
            return value

        model.logits(tokens, hook)
        found = interpret.read(model, tokens, *steps, patch={patched: new}, **places)
        for name in steps:
            assert np.allclose(found[name], whole[name][..., position, :], atol=1e-3), patched


def test_attention_weights_go_back_as_they_came_out_of_prompts_of_any_length():
    model, name = noisy(GPT2), "layers.0.attn.weights"
    clean = interpret.read(model, PROMPTS, name)
    same, halved = (interpret.read(model, PROMPTS, patch={name: clean[name] / k}) for k in (1, 2))
    assert np.allclose(same["logits"], clean["logits"])
    assert not np.isclose(halved["logits"], clean["logits"]).all(axis=1).any()


@pytest.mark.parametrize("way", ["float32", "both, different"])
def test_a_published_model_is_read_and_attributed(tmp_path, reference, way):
    model, logits = (
        load_gpt2(saved.write(tmp_path, saved.WAYS[way])),
        reference("saved")[way]["logits"],
    )
    prompts, last = [[*saved.PROMPT, 4, 5]], "layers.1.residual2"
    found = interpret.read(model, prompts, last, position=2)
    shares = interpret.attribute(model, prompts, position=2)
    for ours in (found["logits"], sum(shares.values()), interpret.logit_lens(model, found[last])):
        assert np.allclose(ours[0], logits, atol=1e-4)


@pytest.mark.parametrize("config", [GPT2, replace(GPT2, tied=False, norm="rms"), OLMO])
def test_shares_add_up_to_the_logits_and_the_last_lens_is_the_model(config):
    model = noisy(config)
    found = interpret.read(model, PROMPTS, "layers.1.residual2")
    assert np.allclose(
        sum(interpret.attribute(model, PROMPTS).values()), found["logits"], atol=1e-4
    )
    lens = interpret.logit_lens(model, found["layers.1.residual2"])
    assert np.allclose(lens, found["logits"], atol=1e-5)


def test_attribution_and_the_lens_by_hand():
    config = DecoderConfig(3, 1, 1, 3, 1, 1, positions="none", tied=False, eps=0)
    params = new_model(config).params
    for _, array in named_arrays(params["layers"]):
        array[...] = 0
    params["tokens"][0], params["layers"][0]["ffn"]["down"]["b"][:] = [1, 0, -1], [2, -2, 0]
    params["norm"] = {"gamma": np.array([2.0, 1, 1]), "beta": np.array([0.5, 0, 0])}
    params["head"]["w"][:] = np.eye(3)
    shares = interpret.attribute(Model(params, config), [[0]])
    found = [shares[name][0, 0] for name in ("embed", "layers.0.ffn", "bias", "layers.0.head.0")]
    assert found == pytest.approx([0.92582, 1.85164, 0.5, 0], abs=1e-5)
    lens = interpret.logit_lens(Model(params, config), [100, 0, -100])
    assert lens == pytest.approx([2 * 1.5**0.5 + 0.5, 0, -(1.5**0.5)])


def test_edits_by_hand():
    assert interpret.moved_along([1, 1], [4, 3], [[2, 0]]).tolist() == [4, 1]
    assert interpret.moved_along([0, 0], [5, 0], [[1, 0], [3, 4]]) == pytest.approx([6.8, 2.4])
    change = np.array([[3.0, 4, 0], [0, 0, 2]])
    assert np.linalg.norm(interpret.random_like(change), axis=1) == pytest.approx([5, 2])
    values, reference = [[1, 2], [3, 4]], [[10, 20], [30, 40]]
    assert interpret.mean_ablated(values, 1, reference).tolist() == [[1, 30], [3, 30]]
    own = np.eye(2, dtype=bool)
    assert interpret.mean_ablated(values, own, reference).tolist() == [[20, 2], [3, 30]]
    assert interpret.cosines([[2, 0], [3, 4]]) == pytest.approx(np.array([[1, 0.6], [0.6, 1]]))


@pytest.mark.parametrize("choices", [0, 2, 3])
def test_a_probe_is_at_the_minimum_of_its_stated_loss(choices):
    rng = np.random.default_rng(choices)
    x, used = rng.normal(3, 2, (60, 5)), rng.random((60, 2)) < 0.8
    labels = rng.integers(choices, size=(60, 2)) if choices else rng.random((60, 2, 3)) < 0.4
    probes = interpret.fit_probes(x, labels, used, c=0.5)
    truth = labels[..., None] == np.arange(choices) if choices else labels
    errors = (probes.probabilities(x) - truth) * used[..., None]
    slopes = 0.5 * np.einsum("ngk,nd->gkd", errors, x) + probes.weights
    assert np.abs(slopes[:, 1:] if choices == 2 else slopes).max() < 1e-3
    assert np.abs(errors.sum(axis=0)).max() < 1e-3


def test_scores_by_hand():
    p = np.array([[0.9, 0.6], [0.2, 0.4], [0.3, 0.7], [0.5, 0.5]])
    labels = np.array([[1, 0], [0, 0], [1, 1], [0, 1]], bool)[:, None]
    probes = interpret.Probes(np.eye(2)[None], np.zeros((1, 2)), choice=False)
    scores = probes.score(np.log(p / (1 - p)), labels, np.arange(4)[:, None] < 3)
    assert scores == pytest.approx((4 / 6, 1 / 3, 1, (1 + 36 + 4 + 16 + 49 + 9) / 600))
    choice = replace(probes, choice=True)
    assert choice.probabilities(p)[:, 0] == pytest.approx(softmax(p))
    assert choice.score(p[:3], [[0], [0], [1]]).accuracy == pytest.approx(2 / 3)


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_the_area_under_the_curve_is_scikit_learns_with_ties_too(levels):
    rng = np.random.default_rng(levels)
    x, labels = rng.integers(levels, size=(50, 2)) / levels, rng.random((50, 1, 2)) < 0.3
    probes = interpret.Probes(np.eye(2)[None], np.zeros((1, 2)), choice=False)
    assert probes.score(x, labels).auc == pytest.approx(roc_auc_score(labels[:, 0], x))


def test_probes_cope_with_answers_and_features_that_never_change():
    labels = np.tile([True, False], (8, 1, 1))
    labels = np.concatenate([labels, np.arange(8)[:, None, None] < [6, 2]], axis=1)
    p = interpret.fit_probes(np.ones((8, 3)), labels).probabilities(np.ones(3))
    assert p == pytest.approx(np.array([[1, 0], [0.75, 0.25]]), abs=1e-4)


def test_selectivity_against_loops():
    rng = np.random.default_rng(0)
    values, groups = rng.integers(4, size=(40, 3)), rng.integers(3, size=(40, 2))
    groups[0, 0], groups[:, 1] = 7, 2 * (groups[:, 1] > 0)  # a rare group; no target at all
    found = interpret.selectivity(values, groups, target=1, least=2)
    for neuron, own in enumerate(values.T):
        means = [own[groups[:, 0] == group].mean() for group in range(3)]
        pairs = [np.sign(a - b) for a in own[groups[:, 0] == 1] for b in own[groups[:, 0] != 1]]
        expected = means[1], means[1] - max(means[0], means[2]), (np.mean(pairs) + 1) / 2
        assert [measure[0, neuron] for measure in found] == pytest.approx(expected)
    assert np.isnan(np.array(found)[:, 1]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: interpret.read(m, PROMPTS, "layers.0.mlp"), "no value 'layers.0.mlp'"),
        (lambda m: interpret.read(m, PROMPTS, patch={"embed": np.ones(12)}), r"must be \(4, 12\)"),
        (lambda m: interpret.read(m, [[1], []]), "no prompt may be empty"),
        (lambda m: interpret.read(m, PROMPTS, position=1), "1 is outside prompt 1, which has 1"),
        (lambda m: interpret.read(m, PROMPTS, patch_position=[0, 0]), "one for each of the 4"),
        (lambda m: interpret.attribute(noisy(OLMO, "mhc"), PROMPTS), "no routing"),
        (lambda m: interpret.mean_ablated(np.ones((2, 3)), 3, np.ones((2, 3))), "from 0 to 2"),
        (lambda m: interpret.fit_probes(np.ones((2, 3)), np.ones((2, 1, 1))), "labels booleans"),
        (lambda m: interpret.fit_probes(np.ones((2, 3)), [[0]]), "the same examples"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(noisy(GPT2))
