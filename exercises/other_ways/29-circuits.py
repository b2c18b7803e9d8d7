"""Right answers in plain Python, with loops and lists, that share no code with the master's."""

from statistics import correlation, fmean, pstdev


def ablate_head(heads, head, reference):
    usual = sum(row[head] for row in reference) / len(reference)
    return [[usual if i == head else own for i, own in enumerate(row)] for row in heads]


def patch_along(x, y, directions):
    return x + sum((sum(w * y) - sum(w * x)) / sum(w * w) * w for w in directions.astype(float))


def selectivity_gap(activations, counts):
    def gap(values):
        groups = {}
        for value, count in zip(values, counts, strict=True):
            groups.setdefault(count, []).append(value)
        return fmean(groups.pop(1)) - max(map(fmean, groups.values()))

    return [gap(values) for values in activations.T]


def candidate_neurons(activations, facts):
    def fit(a, b):
        return correlation(a, b) if len(set(a)) > 1 and len(set(b)) > 1 else 0.0

    half, neurons = len(facts) // 2, activations.T.tolist()
    chosen, held_out = [], []
    for fact in facts.T.tolist():
        fits = [fit(fact[:half], neuron[:half]) for neuron in neurons]
        best = fits.index(max(fits))
        chosen.append(best)
        held_out.append(fit(fact[half:], neurons[best][half:]))
    return chosen, held_out


def logit_shares(parts, gamma, W):
    parts = parts.astype(float)
    scale = pstdev(sum(parts).tolist())
    return [[sum((p - fmean(p)) * gamma * column) / scale for column in W.T] for p in parts]
