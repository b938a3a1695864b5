"""Renders formulas as MathML, which browsers draw with no script from another host."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator


def visit_inline(html: HTML5Translator, node: nodes.math) -> None:
    html.body.append(tex2mathml(node.astext()))
    raise nodes.SkipNode


def visit_block(html: HTML5Translator, node: nodes.math_block) -> None:
    html.body.append(html.starttag(node, "div", CLASS="formula"))
    html.body.append(tex2mathml(node.astext(), as_block=True) + "</div>\n")
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (visit_inline, None), (visit_block, None))
