"""How a loaded object shows in a notebook."""

from html import escape

import polars as pl


def titled_table(title: str, table: pl.DataFrame) -> str:
    with pl.Config(tbl_hide_dataframe_shape=True):
        return f"<p><strong>{escape(title)}</strong></p>{table._repr_html_()}"
