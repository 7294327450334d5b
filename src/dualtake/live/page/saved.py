"""The page as one file that holds its ride, and opens later without the monitor."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

from pydantic_core import to_json


def page_file(name: str) -> str:
    return (files("dualtake.live") / "page" / name).read_text(encoding="utf-8")


def as_json(snapshot: Mapping[str, Any]) -> bytes:
    # Ten times as quick as `json`, which would hold the interpreter for milliseconds.
    return to_json(snapshot, inf_nan_mode="null")


def saved_page(snapshot: Mapping[str, Any]) -> bytes:
    style, script = page_file("page.css"), page_file("charts.js") + page_file("page.js")
    allowed = f"style-src '{_hashed(style)}'; script-src '{_hashed(script)}'; img-src data:"
    top, _, rest = page_file("index.html").partition("<!-- files -->")
    body, _, bottom = rest.partition("<!-- /files -->")[2].partition("</body>")
    ride = as_json(snapshot).decode().replace("<", "\\u003c")
    return f"""{top}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; {allowed}">
<style>{style}</style>{body}
<noscript>{escape(snapshot["account"]["text"])} The charts need JavaScript.</noscript>
<script type="application/json" id="saved">{ride}</script>
<script>{script}</script>
</body>{bottom}""".encode()


def _hashed(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
