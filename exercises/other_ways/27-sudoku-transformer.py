"""Right answers in plain Python, with loops and lists, that share no code with the master's."""

from itertools import product
from math import exp, log1p


def clue_tokens(board):
    s = len(board)
    every = list(product(range(s), range(s), range(1, s + 1)))
    return [i for i, (r, c, d) in enumerate(every) if board[r][c] == d] + [len(every)]


def pencil_marks(board, height, width):
    lines = range(len(board))

    def marks(r, c):
        seen = {
            board[i][j]
            for i, j in product(lines, lines)
            if i == r or j == c or (i // height, j // width) == (r // height, c // width)
        }
        return [bool(board[r][c] == 0 and d + 1 not in seen) for d in lines]

    return [[marks(r, c) for c in lines] for r in lines]


def counted_targets(traces, clues_end, pad):
    rows = [list(row) for row in traces]
    return [[bool(clues_end in r[:i] and r[i] != pad) for i in range(1, len(r))] for r in rows]


def binary_cross_entropy(logits, targets):
    total = 0.0
    for z, y in zip(logits.ravel().tolist(), targets.ravel().tolist(), strict=True):
        total += max(z, 0) - z * y + log1p(exp(-abs(z)))
    return total / len(logits)


def final_board(tokens, s):
    kept = []
    for token in tokens:
        kept.append(token)
        if token == s**3 + 3:
            while kept.pop() != s**3 + 2:
                pass
    digits = dict(divmod(token, s) for token in kept if token < s**3)
    return [[digits.get(s * r + c, -1) + 1 for c in range(s)] for r in range(s)]
