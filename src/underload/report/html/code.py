"""Source code, diffs and terminal output."""

import ast
import re
from collections.abc import Sequence

from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import (
    Comment,
    Generic,
    Keyword,
    Name,
    Number,
    Operator,
    String,
    is_token_subtype,
)
from pygments.util import ClassNotFound

from underload.errors import UnderloadError, unknown
from underload.record import Measurement, Record
from underload.report import symptoms, words
from underload.report.changes import GAP, FileChange, Line, changes
from underload.report.html.fragment import Fragment, escape, remark, stacked, variant_name

_TOKEN_CLASSES = (
    (Comment, "ul-c"),
    (Keyword, "ul-k"),
    (Operator.Word, "ul-k"),
    (String, "ul-s"),
    (Number, "ul-n"),
    (Name.Function, "ul-f"),
    (Name.Class, "ul-f"),
    (Name.Decorator, "ul-f"),
    (Generic.Deleted, "ul-cut"),
    (Generic.Inserted, "ul-added"),
)
_SIGN_CLASSES = {"-": "ul-old", "+": "ul-new", " ": "ul-same", GAP: "ul-same ul-c"}


def source(text: str, filename: str, only: str | Sequence[str] | None = None) -> Fragment:
    """Highlighted code. `only` names the top-level functions, classes and assignments to keep."""
    if only:
        text = _excerpt(text, filename, [only] if isinstance(only, str) else only)
    text = words.clean(text).strip("\n")
    body = _pre("\n".join(_highlighted(text, filename)))
    return _box(escape(filename), body, f"# {filename}\n{text}")


def output(text: str, caption: str = "") -> Fragment:
    """Text as a terminal showed it."""
    text = words.clean(text).strip("\n").rstrip()
    return _box(escape(caption), _pre(escape(text)), text)


def wrapped_output(text: str, caption: str) -> Fragment:
    """Output with no columns to keep in line, such as a log or a command."""
    # A browser would break an option after its dashes.
    html = re.sub(r"(?<!\S)-\S+", r"<span>\g<0></span>", escape(text))
    return _box(escape(caption), _pre(html, "ul-wrap"), text)


def errors(variant: Measurement) -> Fragment:
    boxes, advised = [], set()
    for cause, tally, text in symptoms.failures(variant):
        # Drivers add the same advice to related errors. Once is enough.
        first_line, _, advice = text.partition("\n")
        message = f"{first_line}\n…" if advice and advice in advised else text
        advised.add(advice)
        head = f'<b class="ul-bad">{escape(cause)}</b> <span>{tally}</span>'
        body = _pre(escape(message), "ul-wrap") if message else ""
        boxes.append(_box(head, body, f"{cause}  {tally}\n{message}".strip(), "ul-error"))
    if not boxes:
        return remark(f"{variant.name}: no errors in {words.count(variant.sent, 'request')}.")
    return stacked(boxes)


def diff(record: Record, old: Measurement, new: Measurement, brief: bool = False) -> Fragment:
    changed = changes(record, old, new)
    if not changed:
        return remark(f"{new.name} has the same settings and code as {old.name}.")
    body, text = "", [f"{old.name} → {new.name}: {new.title}"]
    for name, was, now in changed.settings:
        body += (
            f'<div class="ul-setting"><span>{escape(name)}</span> <span><del>{escape(was)}</del>'
            f" → <ins>{escape(now)}</ins></span></div>"
        )
        text.append(f"{name}: {was} → {now}")
    for file in changed.files:
        lines = file.brief_lines if brief else file.lines
        body += "" if brief else f'<div class="ul-file">{escape(file.heading)}</div>'
        body += _file_diff(file, lines)
        text += [file.heading, *(f"{line.sign} {line.text}".rstrip() for line in lines)]
    head = (
        f"<span>{variant_name(new)} {escape(new.title)}</span> "
        f"<span>against {escape(old.name)}</span>"
    )
    return _box("" if brief else head, body, "\n".join(text))


def _file_diff(file: FileChange, lines: Sequence[Line]) -> str:
    old, new = (_highlighted(text, file.new_name) for text in (file.old_text, file.new_text))
    rows = []
    for sign, position, _ in lines:
        code = "" if sign == GAP else (old if sign == "-" else new)[position]
        rows.append(f'<span class="{_SIGN_CLASSES[sign]}">{sign} {code}\n</span>')
    return _pre(f"<span>{''.join(rows)}</span>", "ul-diff")


def _box(head: str, body: str, text: str, kind: str = "") -> Fragment:
    head = head and f'<div class="ul-head">{head}</div>'
    return Fragment(f'<div class="ul-box {kind}">{head}{body}</div>', text, ("code",))


def _pre(content: str, kind: str = "") -> str:
    # A box that scrolls must be reachable by keyboard.
    return f'<pre class="{kind}" tabindex="0">{content}</pre>'


def _highlighted(text: str, filename: str) -> list[str]:
    """One piece of HTML for each line of the text."""
    try:
        lexer = get_lexer_for_filename(filename, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    lines = [""]
    for token, value in lexer.get_tokens("\n".join(text.splitlines()) + "\n"):
        kind = next(
            (name for family, name in _TOKEN_CLASSES if is_token_subtype(token, family)), None
        )
        for index, part in enumerate(map(escape, value.split("\n"))):
            if index:
                lines.append("")
            lines[-1] += f'<span class="{kind}">{part}</span>' if kind and part else part
    return lines[:-1]


def _excerpt(text: str, filename: str, names: Sequence[str]) -> str:
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise UnderloadError(f"Cannot pick names from {filename}: {error.msg}.") from None
    defined = [name for node in tree.body for name in _names(node)]
    for name in names:
        if name not in defined:
            raise unknown(f"definition in {filename}", name, defined)
    lines = text.split("\n")
    excerpt, last_end = "", 0
    for node in tree.body:
        if set(_names(node)) & set(names):
            start = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
            while start > last_end and lines[start - 1].startswith("#"):
                start -= 1
            excerpt += "\n" if start == last_end else "\n\n\n"
            last_end = node.end_lineno or node.lineno
            excerpt += "\n".join(lines[start:last_end])
    return excerpt


def _names(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Assign():
            inside = [each for target in node.targets for each in ast.walk(target)]
            return [
                each.id
                for each in inside
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
            ]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []
