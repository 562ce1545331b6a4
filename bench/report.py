"""Prints each measurement beside what it is compared with, and keeps count of the goals."""

from typing import NamedTuple


class Comparison(NamedTuple):
    name: str
    ours: float
    theirs: float
    unit: str
    goal: float


def figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


class Report:
    def __init__(self) -> None:
        self.met: list[str] = []
        self.missed: list[str] = []
        self.beside_lucene: list[Comparison] = []

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def show(self, name: str, ours: float, unit: str, rest: str = "") -> None:
        print(f"  {name:<34}{figure(ours, unit):>10}   {rest}".rstrip(), flush=True)

    def faster(
        self,
        name: str,
        ours: float,
        unit: str,
        peer: str,
        theirs: float | None,
        goal: float | None = None,
    ) -> None:
        """A time that should be at least `goal` times as fast as a peer's, if that was measured."""
        if theirs is None:
            return self.show(name, ours, unit)
        ratio = theirs / ours
        if goal and peer == "Lucene":
            self.beside_lucene.append(Comparison(name, ours, theirs, unit, goal))
        verdict = self._judge(name, f">= {goal}x", ratio >= goal) if goal else ""
        self._compare(name, ours, unit, peer, theirs, f"{ratio:.2f}x as fast", verdict)

    def within(
        self,
        name: str,
        ours: float,
        unit: str,
        other: str,
        theirs: float | None,
        goal: float | None = None,
    ) -> None:
        """A cost that should be at most `goal` times another, if that was measured."""
        if theirs is None:
            return self.show(name, ours, unit)
        ratio = ours / theirs
        verdict = self._judge(name, f"<= {goal}x", ratio <= goal) if goal else ""
        self._compare(name, ours, unit, other, theirs, f"{ratio:.2f}x as much", verdict)

    def under(self, name: str, ours: float, unit: str, limit: float) -> None:
        verdict = self._judge(name, f"< {figure(limit, unit)}", ours < limit)
        self.show(name, ours, unit, f"{'':<54}{verdict}")

    def summarize(self) -> None:
        print(f"\n{len(self.met)} of {len(self.met) + len(self.missed)} goals met")
        if self.missed:
            print("Missed:", "; ".join(self.missed))

    def _compare(
        self, name: str, ours: float, unit: str, other: str, theirs: float, ratio: str, verdict: str
    ) -> None:
        self.show(name, ours, unit, f"{other:<24}{figure(theirs, unit):>10}{ratio:>17}   {verdict}")

    def _judge(self, name: str, goal: str, is_met: bool) -> str:
        (self.met if is_met else self.missed).append(name)
        return f"goal {goal}: {'met' if is_met else 'MISSED'}"
