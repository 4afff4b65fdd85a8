"""Draws docs/performance.svg from the tables of published models in docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"


def ratio_tables(page: str) -> list[list[tuple[str, float]]]:
    tables = [block.splitlines()[2:] for block in page.split("\n\n") if block.startswith("| Job | shoal")]
    cells = [[[cell.strip() for cell in row.split("|")] for row in table] for table in tables[:2]]
    return [[(row[1], float(row[4])) for row in table if row[4]] for table in cells]


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "shoal", "font.family": "sans-serif"})
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.6), sharex=True, layout="constrained")
    tables = ratio_tables((DOCS / "performance.md").read_text().split("## Published models")[1])
    for panel, title, table in zip(panels, ("On the GPU", "On one core"), tables, strict=True):
        jobs, ratios = zip(*reversed(table), strict=True)
        bars = panel.barh(jobs, [ratio - 1 for ratio in ratios], left=1, color="#2a6f97")
        panel.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3)
        panel.set(title=title, xscale="log", xlim=(1, 25), xlabel="Times as fast as pypomp")
        panel.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
