"""Fill in the templates. Jinja escapes whatever comes from users.

A page is one file, yet its scripts stay the modules that they are in the source: an import map
gives each as a `data:` address.
"""

import base64
import secrets
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from scrubtrack_operators.visualization.drawing import colour
from scrubtrack_operators.visualization.report.columns import clock, number

_JAVASCRIPT = "data:text/javascript;charset=utf-8;base64,"


def render_page(template: str, script: str | None, *, served: bool, **values: object) -> str:
    """A whole page, which runs the module `script`. Only one that is `served` may make requests."""
    modules = _modules("report") | (_modules("review") if served else {})
    nonce = secrets.token_urlsafe()
    return render_part(
        template,
        script=script,
        served=served,
        modules=modules,
        styles=_styles(),
        nonce=nonce,
        **values,
    )


def render_part(template: str, **values: object) -> Markup:
    return Markup(_templates().get_template(template).render(values))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters |= {"clock": clock, "number": number, "colour": colour}
    return templates


@cache
def _modules(folder: str) -> dict[str, str]:
    return {
        f"{folder}/{name}": _JAVASCRIPT + base64.b64encode(code).decode()
        for name, code in _read(f"scripts/{folder}", ".js").items()
    }


@cache
def _styles() -> Markup:
    return Markup(b"".join(_read("styles", ".css").values()).decode())


def _read(folder: str, suffix: str) -> dict[str, bytes]:
    found = sorted(files(__package__).joinpath(folder).iterdir(), key=lambda file: file.name)
    return {file.name: file.read_bytes() for file in found if file.name.endswith(suffix)}
