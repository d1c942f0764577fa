"""What Parka aims at, and whether a run met it."""

from dataclasses import dataclass
from typing import TypedDict

from engine import Result


class Verdict(TypedDict):
    """`holds` is None if a contender that the target needs did not run."""

    target: str
    found: str
    holds: bool | None


@dataclass(frozen=True)
class Speed:
    """The subject is at least `times` as fast as the fastest of the peers. Below 1, it may be slower."""

    step: str
    times: float
    peers: tuple[str, ...]
    subject: str = "parka"
    optional: tuple[str, ...] = ()  # peers that count only if they ran

    def judge(self, results: dict[str, Result]) -> Verdict:
        seconds = {name: r["seconds"][self.step] for name, r in results.items() if self.step in r["seconds"]}
        peer = min(
            (name for name in self.peers + self.optional if name in seconds), key=seconds.__getitem__, default=None
        )
        against = self.peers[0] if len(self.peers) == 1 else "the fastest peer"
        aim = f"{self.times:g}x as fast as" if self.times >= 1 else f"within {1 / self.times:g}x of"
        target = f"{self.step}: {self.subject} {aim} {against}"
        if peer is None or self.subject not in seconds:
            return {"target": target, "found": "", "holds": None}
        ratio = seconds[peer] / seconds[self.subject]
        found = f"{ratio:.2f}x as fast as {peer}" if self.times >= 1 else f"{1 / ratio:.2f}x the time of {peer}"
        if ratio >= self.times and not seconds.keys() >= set(self.peers):
            return {"target": target, "found": found, "holds": None}
        return {"target": target, "found": found, "holds": ratio >= self.times}


@dataclass(frozen=True)
class Memory:
    """No step's RSS passes a limit."""

    mib: int
    subject: str = "parka"

    def judge(self, results: dict[str, Result]) -> Verdict:
        target = f"every step: {self.subject} under {self.mib} MiB"
        if self.subject not in results:
            return {"target": target, "found": "", "holds": None}
        peak, step = max((peak, step) for step, peak in results[self.subject]["memory"].items())
        return {"target": target, "found": f"{peak / 2**20:.0f} MiB in {step}", "holds": peak < self.mib << 20}
