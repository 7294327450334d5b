"""The page of `check`, which is one file, and its summary for a notebook."""

import base64
import hashlib
from collections import defaultdict
from importlib.resources import files

from dualtake.core.channels import describe
from dualtake.core.drive import Recording
from dualtake.quality.assessment import Quality
from dualtake.quality.drive import DriveQuality
from dualtake.quality.findings import Finding, Harm
from dualtake.quality.lanes import STEPS
from dualtake.reporting import check_drawing, check_tables, check_wording
from dualtake.reporting.pages import render


def check_page(quality: Quality) -> str:
    script = (files("dualtake.reporting") / "templates/check.js").read_text(encoding="utf-8")
    findings: dict[Recording | None, list[tuple[int, Finding]]] = defaultdict(list)
    for number, cause in enumerate(quality.causes):
        for recording, finding in cause.occurrences:
            findings[recording].append((number, finding))

    def urgency(drive: DriveQuality) -> tuple[int, float]:
        """A drive goes with its most harmful cause, and there by how badly it is hit."""
        ranks = ((number, -finding.size) for number, finding in findings[drive.recording])
        return min(ranks, default=(len(quality.causes), 0))

    drives = sorted(quality.drives, key=urgency)
    return _render(
        "check.html",
        quality,
        {drive.recording: f"drive-{number}" for number, drive in enumerate(drives)},
        drives=drives,
        findings_of=findings,
        drawing=check_drawing,
        steps=STEPS,
        unit=lambda channel: describe(channel).unit,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def check_summary(quality: Quality) -> str:
    return _render("check_summary.html", quality, {})


def _render(template: str, quality: Quality, anchors: dict[Recording, str], **more: object) -> str:
    shared = {"tables": check_tables, "wording": check_wording, "Harm": Harm}
    return render(template, quality=quality, anchors=anchors, **shared, **more)
