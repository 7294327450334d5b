"""Findings gathered by their cause, with the most harmful first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from dualtake.core.drive import Recording
from dualtake.quality.findings import Finding, Harm, Remedy, drive_entry, ignoring, without_values


class Occurrence(NamedTuple):
    """`recording` is None where the finding is about a whole study or mobility."""

    recording: Recording | None
    finding: Finding


@dataclass(frozen=True)
class Cause:
    """All findings of one kind, the worst first. Channels that fail together share a cause."""

    occurrences: list[Occurrence]
    of_frame: bool = False

    @property
    def harm(self) -> Harm:
        return self._worst.kind.harm

    @property
    def channels(self) -> list[str]:
        return sorted({f.channel for _, f in self.occurrences if f.channel})

    @property
    def title(self) -> str:
        title, causes = self._worst.kind.title, {f.cause for _, f in self.occurrences}
        if "…" in title and len(causes) == 1:
            title = self._worst.cause
        unnamed = [name for name in self.channels if not title.startswith(f"{name} ")]
        return f"{', '.join(unnamed)}: {title}" if unnamed else title

    @property
    def recordings(self) -> list[Recording]:
        return list(dict.fromkeys(r for r, _ in self.occurrences if r))

    @property
    def examples(self) -> list[Occurrence]:
        """The worst finding at each place."""
        worst: dict[str, Occurrence] = {}
        for each in self.occurrences:
            worst.setdefault(each.finding.place, each)
        return list(worst.values())

    @property
    def fix(self) -> str:
        worst = self._worst
        return worst._replace(remedy=self._remedy(worst)).problem(of_frame=self.of_frame).fix

    @property
    def toml(self) -> str:
        """What to add to study.toml: a setting for its top, or entries for its end."""
        if self.of_frame or not self._worst.remedy.lines:
            return ""
        if not self._worst.remedy.per_drive:
            return "\n".join(self._worst.remedy.lines)
        entries = (drive_entry(r, self._remedy(f).lines) for r, f in self.examples if r)
        return "\n\n".join(entries)

    @property
    def _worst(self) -> Finding:
        return self.occurrences[0].finding

    def _remedy(self, finding: Finding) -> Remedy:
        ignores = finding.channel and finding.remedy == ignoring(finding.channel)
        return ignoring(*self.channels) if ignores else finding.remedy


def gather(occurrences: Iterable[Occurrence], *, of_frame: bool = False) -> list[Cause]:
    """By harm, and then by how much of the study is affected."""
    by_channel = defaultdict(list)
    for each in occurrences:
        harm, title, advice = each.finding.kind
        by_channel[harm, title, without_values(advice), each.finding.channel].append(each)
    together: dict[object, list[Occurrence]] = defaultdict(list)
    for key, group in by_channel.items():
        together[key[:-1], frozenset(each.finding.place for each in group)] += group
    causes = (
        Cause(sorted(group, key=lambda each: -each.finding.size), of_frame)
        for group in together.values()
    )
    return sorted(causes, key=lambda c: (c.harm, -sum(each.finding.size for each in c.examples)))
