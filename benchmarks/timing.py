"""Side-by-side timing, and the line that each comparison prints."""

import time
from collections.abc import Callable


def seconds_once(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(
    ours: Callable[[], object], theirs: Callable[[], object], rounds: int = 5, budget: float = 10
) -> tuple[float, float]:
    """Each side's best seconds. They take turns, and each stops once it has used the budget."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        for job, taken in zip((ours, theirs), times, strict=True):
            if sum(taken) < budget:
                taken.append(seconds_once(job))
    return min(times[0]), min(times[1])


def show(job: str, figure: str, target: str = "", met: bool = True) -> None:
    """Print one row of a Markdown table."""
    print(f"| {job} | {figure} | {target}{'' if met else ', **missed**'} |", flush=True)


def faster(job: str, ours: float, theirs: float, at_least: float | None = None) -> None:
    """Report how many times faster than a peer we are."""
    figure = f"{theirs / ours:,.1f}× ({ours:.3g} s against {theirs:.3g} s)"
    show(
        job, figure, f"{at_least:g}× or more" if at_least else "", theirs / ours >= (at_least or 0)
    )


def within(job: str, ours: float, theirs: float, at_most: float) -> None:
    """Report our time as a multiple of a baseline's."""
    figure = f"{ours / theirs:,.2f}× the time ({ours:.3g} s against {theirs:.3g} s)"
    show(job, figure, f"{at_most:g}× or less", ours / theirs <= at_most)


def seconds(job: Callable[[], object]) -> float:
    """The better of two runs, or just one that takes a while."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 0.3:
        times.append(seconds_once(job))
    return min(times)


def print_table(shapes: list[str], times: dict[str, list[float]]) -> None:
    """Print each job's seconds on each shape of data, as a Markdown table."""
    print(f"\n| Seconds | {' | '.join(shapes)} |\n|---{'|--:' * len(shapes)}|")
    for title, row in times.items():
        cells = [f"{taken:.0f}" if taken >= 10 else f"{max(taken, 0.001):.2g}" for taken in row]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
