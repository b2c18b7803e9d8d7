import json
import re
from itertools import combinations

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib.ticker import MaxNLocator

from tools.course import lesson_named
from worked import figures, sudoku
from worked.errors import InputError
from worked.studies import Interval

HOSTILE = "<img src=x onerror='a'>&\"</script>"


def parsed(picture):
    return BeautifulSoup(picture._repr_html_(), "html.parser")


def growing_table(n):
    return figures.table(HOSTILE, ["a"], [[HOSTILE]] * n)


def moving_bars(n):
    return figures.bars("Bars", [HOSTILE, "b"], [n / 4, 0.5], note=HOSTILE * n)


@pytest.mark.parametrize("draw", [growing_table, moving_bars])
def test_a_slider_holds_exactly_the_frames_that_python_drew(draw):
    control = parsed(figures.slider("n", [1, 2, 3], draw, start=2)).input
    pieces = json.loads(control["data-frames"])["pieces"]
    assert control["value"] == "1"
    for i, n in enumerate([1, 2, 3]):
        assert "".join(p if isinstance(p, str) else p[i] for p in pieces) == draw(n).markup


def test_paper_gets_the_opening_frame_and_the_chosen_ones_once_each_and_in_order():
    picture = figures.slider("n", [1, 2, 3, 4], growing_table, start=2, printed=[4, 1, 4])
    paper = parsed(picture).select_one(".wt-printed[hidden]")
    assert [(item.p.text, len(item("td"))) for item in paper("li")] == [
        ("n: 1", 1),
        ("n: 2", 2),
        ("n: 4", 4),
    ]
    plain = figures.slider("n", [1, 2, 3, 4], growing_table, start=2)
    assert re.sub("<ul.*</ul>", "", picture.markup) == plain.markup


def test_a_frame_that_the_slider_lacks_cannot_be_printed():
    with pytest.raises(InputError, match=r"but has \[7\]"):
        figures.slider("n", [1, 2], growing_table, printed=[1, 7])


@pytest.mark.parametrize(
    "picture",
    [
        figures.slider(HOSTILE, [HOSTILE, "b"], lambda value: moving_bars(1), printed=["b"]),
        growing_table(1),
        figures.grid(HOSTILE, [[1]], [HOSTILE], [HOSTILE], axes=(HOSTILE, HOSTILE)),
        figures.chips(HOSTILE, [HOSTILE], [HOSTILE]),
        figures.flow("Flow", [HOSTILE, f"b | {HOSTILE}"]),
        figures.plane("Plane", {HOSTILE: (1, 0)}, {}, reach=1),
        figures.tree("Tree", {(HOSTILE,): HOSTILE}),
        figures.blend("Blend", [1], [[1]], [HOSTILE], [HOSTILE]),
        figures.product("", [[1]], [[1]], names=[HOSTILE] * 3, labels=[[HOSTILE]] * 3, row=0),
        figures.number_board(HOSTILE, [0] * 16, axes=(HOSTILE, HOSTILE)),
    ],
    ids=range(10),
)
def test_text_stays_text(picture):
    page = parsed(picture)
    assert page.select("img, script, [onerror]") == []
    assert HOSTILE in page.get_text()


def test_a_flow_sets_subscripts_in_symbols_but_not_in_names():
    page = parsed(figures.flow("Flow", ["split_heads | (n, d_k)", "W_O"]))
    assert [lowered.text for lowered in page("tspan")] == ["k", "O"]
    assert "split_heads" in page.svg.get_text()


def coordinates(words):
    return np.array(re.findall(r"-?[\d.]+", words), dtype=float).reshape(-1, 2)


@pytest.mark.parametrize(
    "keys",
    [
        {"cat": (2, 0), "slept": (0, 2), "because": (-1, -1)},
        {"cat": (2, 0), "slept": (0, 2), "tired": (1, 1), "it": (-1, -1)},
        {"same": (1, 2), "twin": (1, 2), "nothing": (0, 0), "leftmost": (-3, 0)},
    ],
)
@pytest.mark.parametrize("length", [2, 3])
def test_no_name_in_a_plane_covers_a_name_or_an_arrow_or_leaves_the_picture(keys, length):
    for angle in np.radians(range(0, 360, 15)):
        query = length * np.array([np.cos(angle), np.sin(angle)])
        page = parsed(figures.plane("", keys, {"query": query}, 3, axes=("animal", "sleep")))
        shafts = [np.linspace(*coordinates(line["points"]), 100) for line in page("polyline")[2:]]
        ink = np.vstack([*shafts, *(coordinates(head["points"]) for head in page("polygon"))])
        names = [
            (coordinates(t["transform"])[0], int(t["font-size"]) * np.r_[0.29 * len(t.text), 0.5])
            for t in page("text")
        ]
        assert len(names) == len(keys) + 3
        for at, half in names:
            assert (at >= half).all()
            assert (at + half <= (280, 240)).all()
            assert (abs(ink - at) > half).any(axis=1).all()
        for (a, half_a), (b, half_b) in combinations(names, 2):
            assert (abs(a - b) > half_a + half_b).any()


def test_a_blend_shows_the_sum_and_draws_each_line_by_its_weight():
    page = parsed(figures.blend("", [0.75, 0.25], [[2, 0], [1, 4]], "ab", ["x", "y"]))
    assert [label.text for label in page("text")][-2:] == ["x 1.75", "y 1.00"]
    assert [line["stroke-width"] for line in page("polyline")] == ["7.9", "2.9"]


@pytest.mark.parametrize(("column", "lit"), [(None, "3 4 1 0 2 5 1 -1 23 4 2"), (2, "3 4 2 -1 2")])
def test_a_product_lights_a_row_what_it_meets_and_what_it_makes(column, lit):
    left, right = [[1, 2], [3, 4]], [[1, 0, 2], [5, 1, -1]]
    picture = figures.product(
        "", left, right, names="ABC", labels=("ab", "ij", "xyz"), row=1, column=column
    )
    cells = [cell for cell in parsed(picture)("rect") if cell["fill"] != "none"]
    assert [cell.next_sibling.text for cell in cells] == lit.split()


def test_numbers_that_do_not_fit_their_labels_are_refused():
    with pytest.raises(InputError, match=r"values must .* \(2, 2\), but has \(2, 1\)"):
        figures.blend("", [1, 0], [[1], [2]], "ab", "xy")
    with pytest.raises(InputError, match="right must"):
        figures.product("", [[1]], [[1], [2]], names="ABC", labels="abc", row=0)


def dot_heights(picture):
    dots = BeautifulSoup(picture._repr_html_(), "html.parser").select("circle")
    return np.array([float(dot["transform"].split(",")[1].rstrip(")")) for dot in dots])


def test_a_dot_far_from_the_curve_is_drawn_at_its_value_and_inside_the_picture():
    x, target = np.arange(4.0), np.array([3.0, 1, 1, 3])
    y = np.array([-4.0, 0, 2, 9])
    heights = dot_heights(figures.scatter("", x, target, y, [0, 0, 1, 1]))
    shares = (heights - heights[0]) / (heights[-1] - heights[0])
    assert shares == pytest.approx((y + 4) / 13, abs=0.01)
    assert heights.min() > 30
    assert heights.max() < 180


def test_scatters_that_cover_the_same_values_have_the_same_axis():
    x, target = np.arange(2.0), np.array([1.0, 3])
    frames = [[2, -4], [2, 9]]
    low, high = (figures.scatter("", x, target, y, [0, 0], cover=frames) for y in frames)
    assert dot_heights(low)[0] == dot_heights(high)[0]


def test_a_bar_is_as_long_as_its_value():
    page = parsed(figures.bars("Bars", "abc", [1, -0.0001, 9], top=4, fmt=".2f"))
    assert [bar["style"].split(";")[0] for bar in page("i")] == [
        "width:25.0%",
        "width:0.0%",
        "width:100.0%",
    ]
    assert "-0.00" not in page.figure.get_text()


def test_a_grid_hides_masked_cells_and_ignores_noise_in_the_last_bits():
    values, allowed = np.array([[0.5, 0.0], [-np.inf, 0.25]]), [[True, True], [False, True]]
    picture = figures.grid("Grid", values, allowed=allowed)
    assert [cell.text for cell in parsed(picture)("td")] == ["0.50", "0.00", "·", "0.25"]
    assert picture == figures.grid("Grid", values - 1e-15, allowed=allowed)


def test_a_format_may_ask_for_a_sign():
    values = np.array([0.25, -0.001, -0.5])
    for picture in (
        figures.bars("", "abc", values, fmt="+.2f"),
        figures.grid("", [values], fmt="+.2f"),
    ):
        assert all(shown in picture.markup for shown in (">+0.25<", ">+0.00<", ">-0.50<"))


def test_intervals_say_their_mean_and_ends():
    picture = figures.intervals("", {"new": np.array([-1.0, -2.0, -3.0])}, "loss")
    assert "new: -2.000 (-4.484 to +0.484)" in picture.markup
    ready = figures.intervals("", {"new": Interval(0.9, 0.6, 1.0)}, "accuracy", fmt=".0%")
    assert "new: 90% (60% to 100%)" in ready.markup


@pytest.mark.parametrize("seed", range(20))
def test_an_axis_has_the_ticks_that_matplotlib_would_choose(seed):
    rng = np.random.default_rng(seed)
    low, high = rng.random(2) * [-1, 1] * 10.0 ** rng.integers(-4, 5)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high).round(12)
    page = parsed(figures.intervals("", {}, "", span=(low, high)))
    assert [float(label.text) for label in page("text") if label.text] == pytest.approx(
        [tick for tick in ticks if low <= tick <= high]
    )


@pytest.mark.parametrize("end", [(0, 1), (0, 2), (1, 0), (1, 2)])
def test_every_arrow_shows_its_label_inside_the_picture(end):
    picture = figures.links("", {"x": "abc", "y": "def"}, {((0, 0), end): "copy"})
    (label,) = BeautifulSoup(picture.markup, "html.parser")("text", string="copy")
    assert float(label["transform"].rstrip(")").split(",")[1]) > 7  # half its height


def drawn(markup):
    """The digits and the pencil marks of the one board in some markup."""
    cells = BeautifulSoup(markup, "html.parser").select("svg g[transform]")
    texts = np.array([[int(text.text or 0) for text in cell("text")] for cell in cells])
    return texts[:, 0], texts[:, 1:] > 0


@pytest.mark.parametrize("side", [4, 6, 9])
def test_a_disc_adds_no_pencil_mark(side):
    rng = np.random.default_rng(side)
    digits, discs = rng.integers(side + 1, size=side**2), rng.random((side**2, side))
    marks = rng.random(discs.shape) < 0.3
    shown = drawn(figures.board("", digits, marks=marks, discs=discs).markup)
    assert np.array_equal(shown[0], digits)
    assert np.array_equal(shown[1], marks)


@pytest.mark.parametrize("digits", [[0] * 25, [0.0] * 16, [[0] * 4] * 4, [5] * 16, [-1] * 16, 0])
def test_what_is_not_a_board_is_refused(digits):
    with pytest.raises(InputError):
        figures.board("", digits)


@pytest.mark.parametrize("side", [4, 6, 9])
def test_a_number_board_keeps_orange_for_what_is_below_zero(side):
    values = np.arange(side**2) - 2
    page = parsed(figures.number_board("", values, outline=[1, 5], fmt=".0f"))
    cells = page.select("g[text-anchor] > g")
    assert [int(cell.text) for cell in cells] == values.tolist()
    assert [i for i, cell in enumerate(cells) if figures.ORANGE in str(cell)] == [0, 1]
    assert [i for i, cell in enumerate(cells) if cell("rect")[1]["stroke-width"] != "0"] == [1, 5]
    assert "-2, -1 outlined, 0" in page.svg["aria-label"]


@pytest.mark.parametrize(("side", "boxes", "heavy"), [(9, True, 8), (6, True, 7), (9, False, 4)])
def test_a_number_board_has_heavy_lines_round_its_boxes(side, boxes, heavy):
    page = parsed(figures.number_board("", np.zeros(side**2), boxes=boxes))
    assert len(page("polyline", stroke="currentColor")) == heavy


@pytest.mark.parametrize("values", [[0] * 25, [[0] * 4] * 4, [np.nan] * 16, 0])
def test_what_is_not_a_number_for_each_cell_is_refused(values):
    with pytest.raises(InputError, match="values must be"):
        figures.number_board("", values)


def frames(notebook):
    """The markup of every picture that a notebook stores, and of every frame of its sliders."""
    for cell in nbformat.read(notebook, as_version=4).cells:
        for output in cell.get("outputs", []):
            markup = output.get("data", {}).get("text/html", "")
            if "marks=" not in cell.source or "figures.board(" not in cell.source:
                continue
            if control := BeautifulSoup(markup, "html.parser").input:
                data = json.loads(control["data-frames"])
                for i in range(len(data["names"])):
                    yield "".join(p if isinstance(p, str) else p[i] for p in data["pieces"])
            elif markup:
                yield markup


@pytest.mark.parametrize("lesson", ["sudoku-transformer", "circuits"])
def test_the_pencil_marks_in_a_lesson_are_the_true_candidates(lesson):
    boards = [drawn(frame) for frame in frames(lesson_named(lesson).notebook)]
    assert len(boards) > 20
    false = [i for i, (b, marks) in enumerate(boards) if (marks != sudoku.candidates(b)).any()]
    assert false == []
