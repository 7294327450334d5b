from typing import Annotated

from typer import Option

from dualtake.cli.options import Jobs, Study, Table, say


def takeovers(
    study: Study,
    output: Table,
    after: Annotated[
        float, Option(metavar="SECONDS", help="How long after a takeover to measure its quality.")
    ] = 10.0,
    jobs: Jobs = None,
) -> None:
    """Write each takeover and unanswered request, with its times and quality."""
    from dualtake.api.takeovers import takeovers

    table = takeovers(study, output, after=after, jobs=jobs, progress=True)
    taken = table.drop_nulls("time")
    say(
        f"Wrote {output}. Takeovers: {len(taken):,}, of which {taken['requested'].sum():,} "
        f"requested. Unanswered requests: {len(table) - len(taken):,}."
    )
