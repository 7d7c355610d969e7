"""The experiments of Vijayanarasimhan, Jain and Grauman (2010), on embeddings of other data.

    python benchmarks/paper_experiments.py curves FOLDER [--plot FILE]
    python benchmarks/paper_experiments.py sweep|feedback|fixed-size|iterations|many-classes FOLDER

FOLDER holds NAME.npz files with X, y, cost and in_pool. Tables are printed as Markdown.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from farsighted import ActiveLearner
from farsighted.selection import BBAL, BMALQP, BMALGreedy
from farsighted.similarity.kernels import GraphDeformed
from farsighted.simulation import Curve, Dataset, simulate

VARIED_COSTS = ("newsgroups", "caltech101", "cifar10_timed")
STRATEGIES = {"BBAL": "bbal", "myopic": "myopic", "passive": "random", "cheapest": "cheapest"}
# The paper's pools held about 200 items, and one of its two sets had eight classes.
POSITIVES, NEGATIVES, TEST_NEGATIVES, CLASSES = 35, 215, 500, 10
SHARES_SPENT = np.linspace(0, 1, 201)


def load(folder: Path, name: str) -> Dataset:
    with np.load(folder / f"{name}.npz") as arrays:
        X = arrays["X"].astype(np.float32)
        return Dataset(X, arrays["y"], arrays["cost"], test=~arrays["in_pool"])


def tasks(data: Dataset) -> Iterator[Dataset]:
    """Ten random classes, each against the rest, in pools of the paper's size."""
    rng, y = np.random.default_rng(0), np.array(data.y)
    names, sizes = np.unique(y[data.pool], return_counts=True)
    for name in rng.permutation(names[sizes >= POSITIVES])[:CLASSES]:
        pool, test = rng.permutation(data.pool), rng.permutation(data.test)
        pool = np.r_[pool[y[pool] == name][:POSITIVES], pool[y[pool] != name][:NEGATIVES]]
        test = np.r_[test[y[test] == name], test[y[test] != name][:TEST_NEGATIVES]]
        rows = np.r_[rng.permutation(pool), test]
        held_out = np.arange(len(rows)) >= len(pool)
        yield Dataset(data.X[rows], y[rows] == name, data.costs[rows], test=held_out)


def mean_curves(
    data: Dataset, strategies: dict, pool_rounds: float, until: float = 1.0, starts: int = 5
) -> dict[str, Curve]:
    """AP against the share of the pool's cost spent, from 5 + 5 labels, over classes and starts.

    The budget would exhaust the pool in ``pool_rounds``; runs stop soon after the share ``until``.
    """
    scores: dict[str, list] = {title: [] for title in strategies}
    for task in tasks(data):
        total = task.costs[task.pool].sum()
        results = simulate(
            task,
            strategies,
            budget=total / pool_rounds,
            rounds=int(1.4 * until * pool_rounds) + 1,
            seeds=starts,
            positive=True,
            start_per_class=5,
            model="svm",
            jobs=1,
        )
        for title, runs in results.runs.items():
            scores[title] += [np.interp(SHARES_SPENT, r.spent / total, r.scores) for r in runs]
    return {
        title: Curve(SHARES_SPENT, SHARES_SPENT, np.mean(each, axis=0), np.std(each, axis=0))
        for title, each in scores.items()
    }


def row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def header(*cells: object) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def savings(costs: dict[str, float]) -> list[str]:
    ours, *others = costs.values()
    return [f"{1 - ours / other:.0%}" if other else "none to save" for other in others]


def curves(folder: Path, plot: Path | None = None) -> None:
    """Figures 1 and 2: the share of the pool's cost that reaches a level of AP."""
    found = {name: mean_curves(load(folder, name), STRATEGIES, 20) for name in VARIED_COSTS}
    against = [f"Saving on {title}" for title in list(STRATEGIES)[1:]]
    header("Set", "First AP", "Final AP", "Level", *STRATEGIES, *against)
    for name, by_title in found.items():
        first, final = by_title["passive"].scores[[0, -1]]
        levels = {"90% of final": 0.9 * final, "90% of the rise": first + 0.9 * (final - first)}
        for label, level in levels.items():
            costs = {title: curve.cost_to_reach(level) for title, curve in by_title.items()}
            row(name, first, final, label, *(f"{c:.1%}" for c in costs.values()), *savings(costs))
    if plot:
        draw(found, plot)


def draw(found: dict[str, dict[str, Curve]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, (name, by_title) in zip(figure.subplots(1, len(found)), found.items(), strict=True):
        for title, curve in by_title.items():
            axes.plot(curve.spent, curve.scores, label=title)
        axes.set(title=name, xlabel="Share of the pool's cost", xlim=(0, 0.6))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Average precision")
    figure.axes[0].legend(frameon=False)
    figure.savefig(file, dpi=90)


def sweep(folder: Path) -> None:
    """Figure 4: AP once a quarter of the pool's cost is spent, as the budget grows."""
    budgets = {"One item": POSITIVES + NEGATIVES} | {f"1/{n}": n for n in (40, 30, 20, 10)}
    strategies = {title: STRATEGIES[title] for title in ("BBAL", "myopic", "passive")}
    header("Set", "Strategy", *budgets)
    for name in VARIED_COSTS:
        data = load(folder, name)
        found = [mean_curves(data, strategies, n, until=0.25, starts=2) for n in budgets.values()]
        for title in strategies:
            row(name, title, *(np.interp(0.25, SHARES_SPENT, f[title].scores) for f in found))


def fixed_size(folder: Path) -> None:
    """Figure 5: budgeted batches against BMAL's, by AP at shares of the pool's cost."""
    strategies = {
        "BBAL": "bbal",
        "BMAL": BMALQP(deform=False),
        "BMAL, deformed kernel": {"strategy": "bmal-qp", "model": "deformed-svm"},
    }
    shares = (0.05, 0.1, 0.15, 0.25)
    header("Set", "Strategy", *(f"{share:.0%}" for share in shares))
    for name in VARIED_COSTS:
        for title, curve in mean_curves(load(folder, name), strategies, 20, until=0.3).items():
            row(name, title, *np.interp(shares, curve.spent, curve.scores))


def feedback(folder: Path, queries: int = 200) -> None:
    """Table 2: P@20 / recall@100 after one round of relevance feedback, at unit costs."""
    strategies = {
        "BBAL": "bbal",
        "BMAL (QP)": BMALQP(deform=False),  # The kernel given is already deformed.
        "BMAL (greedy)": BMALGreedy(deform=False),
    }
    sizes = range(5, 31, 5)
    header("Set", "Strategy", *sizes)
    for name in ("newsgroups", "cifar10"):
        data, rng = load(folder, name), np.random.default_rng(0)
        rows = rng.permutation(np.concatenate([each[:100] for each in data.members.values()]))
        X, y = data.X[rows], np.array(data.y)[rows]
        gram = GraphDeformed(max_points=len(X)).fit(X)(X, X)
        asked = rng.choice(len(X), queries, replace=False)
        for title, strategy in strategies.items():
            scores = [_one_query(X, y, gram, query, strategy, sizes) for query in asked]
            row(name, title, *(f"{p:.3f} / {r:.3f}" for p, r in np.mean(scores, axis=0)))


def _one_query(X, y, gram, query, strategy, sizes) -> list[tuple[float, float]]:
    relevant, numbers = y == y[query], np.arange(len(X))[:, None]
    nearest = np.argsort(np.linalg.norm(X - X[query], axis=1))
    # An SVM needs a negative, so the nearest one joins the ten neighbours.
    start = np.union1d(nearest[:10], nearest[~relevant[nearest]][:1])
    learner = ActiveLearner(
        numbers, strategy=strategy, kernel=lambda A, B: gram[A[:, 0]][:, B[:, 0]], random_state=0
    ).teach(start, relevant[start])
    scores = []
    for size in sizes:
        batch = learner.select(size).indices
        ranking = np.argsort(
            -learner.teach(batch, relevant[batch]).decision_function(numbers)[:, 1]
        )
        scores.append((relevant[ranking[:20]].mean(), relevant[ranking[:100]].sum() / 100))
        learner.forget(batch)
    return scores


def iterations(folder: Path) -> None:
    """How long BBAL alternates, and whether that changes its batch, in ten rounds a class."""
    header("Set", "Mean iterations", "Most", "Batches unchanged")
    for name in VARIED_COSTS:
        counts, unchanged = [], []
        for task in tasks(load(folder, name)):
            X, y, costs = task.X[task.pool], np.array(task.labels(task.pool)), task.costs[task.pool]
            both = [ActiveLearner(X, costs, strategy=BBAL(max_iterations=n)) for n in (30, 1)]
            rows = np.r_[np.flatnonzero(y)[:5], np.flatnonzero(~y)[:5]]
            for _ in range(10):
                last, first = (each.teach(rows, y[rows]).select(costs.sum() / 20) for each in both)
                rows = last.indices
                if last.details["objective"]:
                    counts.append(len(last.details["objective"]))
                    unchanged.append(set(rows) == set(first.indices))
        row(name, np.mean(counts), max(counts), f"{sum(unchanged)} of {len(unchanged)}")


def many_classes(folder: Path) -> None:
    """Not in the paper: all classes at once, from no labels, to 90% of the SVM's full accuracy."""
    against = [f"Saving on {title}" for title in list(STRATEGIES)[1:]]
    header("Set", "Full accuracy", *STRATEGIES, *against)
    for name in VARIED_COSTS:
        data, costs, full = load(folder, name), {}, None
        budget = data.mean_cost * (5 if "cifar" in name else 25)
        for title, strategy in STRATEGIES.items():
            for rounds in (4, 12, 36, 108):
                settings = {"budget": budget, "rounds": rounds, "full_score": full, "jobs": 1}
                results = simulate(data, [strategy], model="svm", **settings)
                full = results.full_score
                if (cost := results.cost_to_reach(strategy, 0.9)) is not None:
                    costs[title] = cost / data.mean_cost
                    break
        row(name, full, *map(round, costs.values()), *savings(costs))


if __name__ == "__main__":
    experiments = {
        each.__name__.replace("_", "-"): each
        for each in (curves, sweep, feedback, fixed_size, iterations, many_classes)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path, help="for curves, a PNG file to write")
    arguments = parser.parse_args()
    if arguments.experiment == "curves":
        curves(arguments.folder, arguments.plot)
    else:
        experiments[arguments.experiment](arguments.folder)
