from typing import Annotated

from typer import Option

from dualtake.cli.options import AsPublished, Jobs, Scheduler, SourceOption, Study, Table, say


def features(
    study: Study,
    output: Table,
    feature_set: Annotated[
        str, Option("--set", help="paper, default, extended or series.")
    ] = "paper",
    raw: Annotated[bool, Option("--raw", help="Leave the paper's features unscaled.")] = False,
    all_windows: Annotated[bool, Option("--all", help="Also windows without a label.")] = False,
    as_published: AsPublished = False,
    source: SourceOption = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the eligible, labelled windows with their features."""
    from dualtake.api.features import features

    table = features(
        study,
        output,
        feature_set=feature_set,
        raw=raw,
        all_windows=all_windows,
        as_published=as_published,
        source=source,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
    )
    say(f"Wrote {len(table):,} windows, {table['label'].sum():,} of them positive, to {output}")


def cache(clear: Annotated[bool, Option("--clear", help="Delete what it holds.")] = False) -> None:
    """Say where features are cached, and how much."""
    from dualtake.support.cache import cache_folder, cache_size, clear_cache

    if clear:
        clear_cache()
    print(f"{cache_folder()}: {cache_size() / 2**20:,.0f} MiB")
