"""What was chosen and why, in words."""

from collections.abc import Iterator

from fastsc.auto.damage import Damage
from fastsc.auto.verdict import Count, Verdict

_SHOWN = 3
_STABILITY = ((0.9, "stable"), (0.6, "fairly stable"), (-1, "unstable, so treat it as one reading"))


def _of_count(count: Count) -> Iterator[str]:
    if count.clarity == "no clusters":
        yield "Number of clusters: the rows show no clusters"
    elif not count.scores:
        yield f"Number of clusters: {count.k} ({count.measure})"
    else:
        verdict = "clear" if count.clarity == "clear" else "but no number is clear"
        ranked = sorted(count.scores.items(), key=lambda item: -item[1])[: _SHOWN + 1]
        yield f"Number of clusters: chose {count.k}, {verdict}"
        yield f"  by {count.measure}: {', '.join(f'{k} ({score:.2f})' for k, score in ranked)}"


def _of_data(verdict: Verdict, damage: Damage | None) -> Iterator[str]:
    if verdict.table is not None and verdict.table.frame.rescales:
        yield "Columns: their units are unlike, so each was divided by its spread"
    if damage is not None:
        for kind, entries in (("Missing", damage.missing), ("Corrupted", damage.corrupted)):
            if entries.any():
                yield f"{kind} entries: {entries.sum()}, completed from their rows' subspaces"


def explain(verdict: Verdict, stability: float, damage: Damage | None) -> list[str]:
    """Return the lines that `summary()` adds for the automatic default."""
    lines = [*(_of_count(verdict.count) if verdict.count else ()), *_of_data(verdict, damage)]
    lines.append(f"Method: {verdict.reason}")
    if verdict.mixture is None and verdict.voters:
        lines += [f"  {voter.graph.name}" for voter in verdict.voters[:_SHOWN]]
        if len(verdict.voters) > 1:
            words = next(words for least, words in _STABILITY if stability >= least)
            lines.append(f"Agreement of the best graphs: ARI {stability:.2f}, {words}")
    return lines
