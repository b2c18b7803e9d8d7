"""An edge that an exercise or a group names is met on every seed."""

from collections import Counter
from inspect import signature

import numpy as np
import pytest

from worked_grader.authoring.mutants import judge
from worked_grader.catalogue import load_set, set_names

EXERCISES = {name: one for it in set_names() for name, one in load_set(it).exercises.items()}


def train_merges_with_str_count(words, counts, steps):
    texts, merges = ["".join(map(chr, word)) for word in words], []
    while len(merges) < steps and max(map(len, texts)) > 1:
        seen = Counter()
        for text, count in zip(texts, counts, strict=True):
            for pair in {text[i : i + 2] for i in range(len(text) - 1)}:
                seen[pair] += count * text.count(pair)
        best = min(seen, key=lambda pair: (-seen[pair], pair))
        texts = [text.replace(best, chr(256 + len(merges))) for text in texts]
        merges.append([ord(piece) for piece in best])
    return merges


def test_counting_pairs_with_str_count_loses_the_same_marks_on_every_seed():
    exercise = EXERCISES["train_merges"]
    for seed in range(300):
        failed = {
            case.group.title
            for case in exercise.cases(seed)
            if judge(exercise, case.arguments)(train_merges_with_str_count)
        }
        assert failed == {"Pairs that overlap"}, seed


def has_overlap(words, pair):
    thrice = [pair[0], pair[0], pair[1]]
    return pair[0] == pair[1] and any(w[i : i + 3] == thrice for w in words for i in range(len(w)))


def has_tie(words, counts):
    seen = Counter()
    for word, count in zip(words, counts, strict=True):
        for i in range(1, len(word)):
            seen[word[i - 1], word[i]] += count
    return list(seen.values()).count(max(seen.values())) > 1


def runs_past_the_last_slot(slots, new, start):
    return start % len(slots) + len(new) > len(slots)


def is_over_capacity(chosen, experts, factor):
    return np.bincount(chosen.ravel()).max() > np.ceil(round(factor * chosen.size / experts, 5))


def has_both_signs_of_gap(log_p, log_ref, mask):
    raised = np.where(mask, log_p - log_ref, 0).sum(axis=-1)
    gaps = raised[:, 0] - raised[:, 1]
    return gaps.min() < -1000 and gaps.max() > 1000


def has_equal_rewards_and_a_lone_reply(rewards, prompts):
    groups = [rewards[prompts == prompt] for prompt in np.unique(prompts)]
    return {len(group) > 1 for group in groups if group.min() == group.max()} == {True, False}


def is_past_each_limit_with_each_sign(log_p, log_old, advantage, mask, limit):
    moves = np.exp(log_p - log_old) - 1
    signs = np.broadcast_to(advantage[:, None] > 0, mask.shape)
    past = mask & (abs(moves) > limit)
    return len(set(zip(moves[past] > 0, signs[past], strict=True))) == 4


def has_each_confident_answer(logits, targets):
    far = abs(logits) > 750
    return len(set(zip(logits[far] > 0, targets[far], strict=True))) == 4


def has_a_sum_beyond_float16(logits, targets):
    wrong = np.where((logits > 0) != targets, abs(logits), 0)
    return logits.dtype == np.float16 and wrong.sum(axis=1, dtype=float).max() > 65520


def has_a_constant_fact_in_each_half(facts):
    halves = np.split(facts, [len(facts) // 2])
    return all((half == half[0]).all(axis=0).any() for half in halves)


def chooses_a_neuron_that_falls_silent(activations, facts):
    chosen, _ = EXERCISES["candidate_neurons"].answer(activations, facts)
    first, second = np.split(activations[:, chosen], [len(facts) // 2])
    return (first.any(axis=0) & ~second.any(axis=0)).any()


# The exercise, the start of a group's title, and a test of the arguments that it names.
EDGES = [
    ("pair_count", "One id twice", has_overlap),
    ("train_merges", "Pairs that tie", has_tie),
    ("train_merges", "More steps", lambda words, steps: steps > sum(len(w) - 1 for w in words)),
    ("split_words", "Spare spaces", lambda text: text.endswith(" ")),
    ("bits_per_byte", "Other scripts", lambda text: not text.isascii()),
    ("bits_per_byte", "A long text", lambda probabilities: probabilities.prod() == 0),
    ("rms_norm", "A few tokens", lambda x: x.ndim == 1),
    ("rms_norm", "Features near zero", lambda x, eps: (x * x).mean() < 3 * eps),
    ("write_out_chat", "No system", lambda messages: messages[-1]["role"] == "system"),
    ("pass_shapes", "Whole chunks", lambda new: new == 1),
    ("pass_shapes", "A shorter", lambda n, chunk: n > chunk and n % chunk),
    ("earliest_sources", "One global", lambda windows: None in windows),
    ("slot_positions", "Some slots", lambda n: n == 0),
    ("rolling_write", "A chunk that runs", runs_past_the_last_slot),
    ("rolling_write", "A chunk longer", lambda slots, new: len(new) > len(slots)),
    ("tile_kinds", "Smaller tiles", lambda n, size: n % size),
    ("rolling_prefill", "Some slots", lambda start: start == 0),
    ("rolling_prefill", "Some slots", lambda keys, start: 0 < start < len(keys)),
    ("rolling_prefill", "A chunk longer", lambda q, keys: len(q) > len(keys)),
    ("absmax_codes", "The largest weight is negative", lambda w: -w.min() > w.max()),
    ("absmax_codes", "Zeros", lambda w: not w.any()),
    ("absmax_codes", "Small weights", lambda w: abs(w).max() / 127 == 0),
    ("grouped_rounding", "A group", lambda w, group: not w.reshape(-1, group).any(axis=1).all()),
    ("pack_codes", "An odd count", lambda codes: len(codes) % 2 and codes[0::2].max() >= 0),
    ("expert_mixture", "An expert with", lambda chosen, up: len(np.unique(chosen)) < len(up)),
    ("balance_loss", "No token", lambda logits: logits.argmax(axis=1).max() < logits.shape[1] - 1),
    ("within_capacity", "One choice", is_over_capacity),
    ("within_capacity", "Two choices", is_over_capacity),
    ("within_capacity", "A capacity", is_over_capacity),
    ("cross_attend", "A padded", lambda real: not real.all()),
    ("translator_layer", "A padded", lambda real: not real.all()),
    ("distance_buckets", "Short", lambda distances, count: {0, count // 2} <= set(distances)),
    ("distance_buckets", "Very long", lambda distances, far: far in distances),
    ("relu_dropout_backward", "Some", lambda p: p == 0),
    ("relu_dropout_backward", "Inputs of", lambda x, kept: (x[kept] == 0).any()),
    ("softmax_backward", "An option", lambda p: (p == 0).any()),
    ("layer_norm_backward", "A token whose", lambda x: (np.ptp(x, axis=-1) == 0).any()),
    ("embedding_backward", "Tokens that", lambda ids: len(set(ids[0])) < len(ids[0])),
    ("embedding_backward", "Tokens that", lambda ids: set(ids[0]) & set(ids[1])),
    ("attention_backward", "With dropout", lambda allowed, kept: (allowed & ~kept).any()),
    ("reply_mask", "A chat that is cut", lambda ids, end: ids[0, -1] != end and len(ids) > 1),
    ("chat_losses", "More count", lambda counts: np.ptp(counts.sum(axis=1)) > 0),
    ("lora_forward", "A chat with no", lambda which: -1 in which),
    ("merge_adapters", "One adapter", lambda strengths: min(strengths) < 0),
    ("merge_adapters", "Adapters of", lambda strengths: min(strengths) < 0),
    ("kl_divergence", "A reply that", lambda policy: (policy == 0).any()),
    ("best_policy", "A very small", lambda rewards, beta: rewards.max() / beta > 710),
    ("best_policy", "A tie", lambda rewards: (rewards[0] == rewards[0].max()).sum() > 1),
    ("policy_gradient", "No penalty", lambda a: len(set(a)) < len(a)),
    ("dpo_loss", "Margins", has_both_signs_of_gap),
    ("group_advantages", "Equal rewards", has_equal_rewards_and_a_lone_reply),
    ("clipped_grpo", "Ratios beyond", is_past_each_limit_with_each_sign),
    ("binary_cross_entropy", "Several", lambda targets: {0, 2} <= set(targets.sum(axis=1))),
    ("binary_cross_entropy", "Logits far", has_each_confident_answer),
    ("binary_cross_entropy", "Large logits", has_a_sum_beyond_float16),
    ("candidate_neurons", "Neurons and facts", lambda facts: len(facts) % 2),
    ("candidate_neurons", "Neurons that", lambda activations: not activations.any(axis=0).all()),
    ("candidate_neurons", "Neurons that", chooses_a_neuron_that_falls_silent),
    ("candidate_neurons", "Facts that", has_a_constant_fact_in_each_half),
]


@pytest.mark.parametrize(
    ("name", "title", "is_edge"), EDGES, ids=[f"{e}: {t}" for e, t, _ in EDGES]
)
def test_a_named_edge_is_met_on_every_seed(name, title, is_edge):
    exercise = EXERCISES[name]
    places = [exercise.parameters.index(wanted) for wanted in signature(is_edge).parameters]
    for seed in range(20):
        cases = [case for case in exercise.cases(seed) if case.group.title.startswith(title)]
        assert any(is_edge(*(case.arguments[i] for i in places)) for case in cases), seed
