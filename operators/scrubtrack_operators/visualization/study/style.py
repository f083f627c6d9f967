"""How a figure is set for print, and saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure

# Most journals' full width, 180 mm.
WIDTH_IN = 7.09
# Okabe and Ito's, which differ for colour-blind eyes too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#8c6d31")
INK = "#222222"
# Unlike several plain spaces, it is kept in SVG.
GAP = "\N{NO-BREAK SPACE}" * 3


@dataclass(frozen=True)
class PrintFigure:
    """`name` is that of its two files."""

    name: str
    caption: str
    svg: bytes
    png: bytes

    @classmethod
    def of(cls, figure: Figure, name: str, caption: str) -> "PrintFigure":
        svg, png = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=300, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine("none")  # which keeps the layout, and half of the time
        figure.savefig(svg, format="svg", metadata={"Date": None})
        return cls(name, caption, svg.getvalue(), png.getvalue())


@contextmanager
def print_style() -> Iterator[None]:
    """Text stays text in SVG, so that it can be edited, and users' names are never formulas."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rc("font", size=7.5, **{"sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"]})
        mpl.rc("text", parse_math=False, color=INK)
        mpl.rc("svg", fonttype="none", hashsalt="scrubtrack")
        mpl.rc("axes", linewidth=0.6, edgecolor=INK, titlesize=8.5, titlelocation="left")
        mpl.rc("axes", titleweight="bold", axisbelow=True)
        mpl.rc("xtick.major", width=0.6, size=2.5)
        mpl.rc("ytick.major", width=0.6, size=2.5)
        mpl.rc("legend", frameon=False)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG has the letters
        yield
