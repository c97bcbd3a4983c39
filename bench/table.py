"""The table that the benchmarks print."""

import statistics
import sys


class Table:
    """Times in one unit, and plica's speed over the best of `peers` and of `references`.

    Each of `quotients` is a further ratio of two times, such as "NumPy/plica".
    """

    def __init__(
        self,
        unit: str,
        peers: list[str],
        references: list[str] | None = None,
        quotients: list[str] | None = None,
    ) -> None:
        self.unit = unit
        self.ratios = {f"vs {peers[0] if len(peers) == 1 else 'best'}": (peers, "plica")}
        if references:
            self.ratios[f"vs {references[0]}"] = (references, "plica")
        for quotient in quotients or []:
            above, below = quotient.split("/")
            self.ratios[quotient] = ([above], below)
        self.rows: list[list[float]] = []

    def add(self, title: str, times: dict[str, float]) -> None:
        if not self.rows:
            print(f"{self.unit:32}" + "".join(f"{name:>14}" for name in [*times, *self.ratios]))
        scale = {"ms": 1e3, "us": 1e6}[self.unit]
        ratios = [
            min(map(times.__getitem__, each)) / times[ours] for each, ours in self.ratios.values()
        ]
        self.rows.append([*(scale * each for each in times.values()), *ratios])
        self.show(title, self.rows[-1])

    def close(self) -> None:
        if not self.rows:
            sys.exit("nothing has that in its name")
        columns = list(zip(*self.rows, strict=True))
        self.show("geometric mean", [*map(statistics.geometric_mean, columns)])
        for name, each in zip(self.ratios, columns[-len(self.ratios) :], strict=True):
            print(f"{name}: from {min(each):.2f}x to {max(each):.2f}x")
        print()

    def show(self, title: str, row: list[float]) -> None:
        times, ratios = row[: -len(self.ratios)], row[-len(self.ratios) :]
        cells = [*(f"{each:14.2f}" for each in times), *(f"{each:13.2f}x" for each in ratios)]
        print(f"{title:32}" + "".join(cells), flush=True)
