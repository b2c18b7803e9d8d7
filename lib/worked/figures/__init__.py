"""The course's pictures. Nothing that computes imports this package."""

from worked.figures.backward import graph, matrices
from worked.figures.boards import board, number_board
from worked.figures.charts import bars, chips, grid, table, visible
from worked.figures.diagrams import flow, plane, strip, tree
from worked.figures.dials import dials
from worked.figures.estimates import intervals, paired
from worked.figures.inflows import inflows
from worked.figures.links import links
from worked.figures.palette import BLUE, GREEN, GREY, ORANGE, PINK
from worked.figures.picture import Picture, row, slider, stack
from worked.figures.plots import axes, show
from worked.figures.products import blend, product
from worked.figures.rulers import ruler
from worked.figures.scatter import scatter
from worked.figures.towers import towers
from worked.figures.wiring import arcs, planner, switchboard

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PINK",
    "Picture",
    "arcs",
    "axes",
    "bars",
    "blend",
    "board",
    "chips",
    "dials",
    "flow",
    "graph",
    "grid",
    "inflows",
    "intervals",
    "links",
    "matrices",
    "number_board",
    "paired",
    "plane",
    "planner",
    "product",
    "row",
    "ruler",
    "scatter",
    "show",
    "slider",
    "stack",
    "strip",
    "switchboard",
    "table",
    "towers",
    "tree",
    "visible",
]
