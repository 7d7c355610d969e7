"""What it costs to get 95% and 98% of a pool right, against plain margin sampling.

    python benchmarks/finishing.py FOLDER unit|costs|aside|parts [--seeds N] [--plot PNG]
    python benchmarks/finishing.py FOLDER random

See label_sets.py for what FOLDER holds. Runs are kept in FOLDER/finishing; delete one to run it
again. ``random`` compares test accuracy with that of random labels, where classes cut across
clusters.
"""

import argparse
from pathlib import Path

import label_sets as sets
import numpy as np

from farsighted import ActiveLearner

TUNED = ["caltech101", "cifar10", "newsgroups", "trash"]
ASIDE = ["banking", "trec", "polarity", "digits"]
LEVELS = (0.95, 0.98)
# With equal costs, doubt-per-cost is plain margin sampling.
CONTENDERS = {
    "margin": {"strategy": "doubt-per-cost"},
    "farsighted": {},
    "margin, our classifier": {"strategy": "doubt-per-cost", "model": "graph"},
}


def finish(learner, y, costs, level=LEVELS[-1]):
    """The spend and the share of the pool that is right, after each round."""
    labelled, points = np.zeros(len(y), dtype=bool), [(0, 0)]
    while points[-1][1] < level:
        rows = learner.select(max(25, points[-1][0] / 5, costs[~labelled].min())).indices
        labelled[rows] = True
        rest = np.flatnonzero(~labelled)
        wrong = learner.teach(rows, y[rows]).predict_rows(rest)[0] != y[rest]
        points.append((costs[labelled].sum(), 1 - wrong.sum() / len(y)))
    return np.array(points)


def spend_to_reach(points, level):
    first = np.argmax(points[:, 1] >= level)
    return np.interp(level, *points[first - 1 : first + 1, ::-1].T)


def run(folder, name, priced, title, seed):
    path = folder / "finishing" / f"{name} - {'costs' if priced else 'unit'} - {title} - {seed}.npy"
    if not path.exists():
        data = sets.load(folder, name)
        costs = data.cost if priced else np.ones(len(data.y))
        if priced and np.ptp(costs) == 0:
            costs = np.random.default_rng(0).lognormal(0, 0.8, len(costs))
        costs = costs / costs.mean()
        learner = ActiveLearner(data.X, costs, random_state=seed, **CONTENDERS[title])
        path.parent.mkdir(exist_ok=True)
        np.save(path, finish(learner, data.y, costs))
    return np.load(path)


def report(runs):
    savings = []
    for name, by_title in runs.items():
        spends = {
            title: np.mean([[spend_to_reach(r, level) for level in LEVELS] for r in own], axis=0)
            for title, own in by_title.items()
        }
        savings.append([spends["margin"] / spend for spend in list(spends.values())[1:]])
        cells = (f"{title} {spend[0]:.0f} / {spend[1]:.0f}" for title, spend in spends.items())
        print(f"{name}:", "; ".join(cells), "; saving", *np.round(savings[-1], 2), flush=True)
    print("geometric mean saving:", *np.exp(np.log(savings).mean(axis=0)).round(2))


def plot(runs, path):
    from matplotlib.figure import Figure

    figure = Figure((8, 5.6), layout="constrained")
    for axes, (name, by_title) in zip(figure.subplots(2, 2).flat, runs.items(), strict=True):
        for (title, own), colour in zip(by_title.items(), ["C1", "black", "C0"], strict=False):
            for seed, points in enumerate(own):
                spent, wrong = points[:, 0], 100 * (1 - points[:, 1])
                axes.plot(spent, wrong, color=colour, linewidth=1, label=None if seed else title)
        axes.set(title=name, xlim=0, yscale="log", ylim=(1.8, 30))
        axes.set_yticks([2, 5, 10, 20], ["2%", "5%", "10%", "20%"])
        axes.minorticks_off()
        axes.grid(axis="y", linewidth=0.4)
    figure.supxlabel("Spend, in items of mean cost")
    figure.supylabel("Share of the pool that is wrong")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=90)


def against_random(folder, seeds=100):
    data, sizes = sets.load(folder, "fights"), (20, 40, 80, 160)
    passive = {"strategy": "random"}
    contenders = {"random": passive, "random, our classifier": passive | {"model": "graph"}}
    for title, options in (contenders | {"farsighted": {}}).items():
        scores = np.empty((seeds, len(sizes)))
        for seed in range(seeds):
            order = np.random.default_rng(seed).permutation(len(data.y))
            pool, test = map(data.at, np.split(order, [len(order) * 7 // 10]))
            learner = ActiveLearner(pool.X, random_state=seed, **options)
            for size in range(20, sizes[-1] + 1, 20):
                rows = learner.select(20).indices
                learner.teach(rows, pool.y[rows])
                if size in sizes:
                    scores[seed, sizes.index(size)] = (learner.predict(test.X) == test.y).mean()
        error = scores.std(axis=0).max() / seeds**0.5
        print(f"{title} at {sizes}:", *scores.mean(axis=0).round(3), f"(each +-{error:.3f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("group", choices=["unit", "costs", "aside", "parts", "random"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    if given.group == "random":
        against_random(given.folder)
        parser.exit()
    runs = {
        name: {
            title: [
                run(given.folder, name, given.group == "costs", title, seed)
                for seed in range(given.seeds)
            ]
            for title in list(CONTENDERS)[: 3 if given.group == "parts" else 2]
        }
        for name in (ASIDE if given.group == "aside" else TUNED)
    }
    report(runs)
    if given.plot:
        plot(runs, given.plot)
