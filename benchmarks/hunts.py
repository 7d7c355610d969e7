"""Hunts for one class: how well they rank, and when they may stop.

    python benchmarks/hunts.py FOLDER {reviews,feedback,rare,stopping,claims} [--runs N]

For ``reviews``, FOLDER holds tables with the columns title, abstract and label_included; their
embeddings are kept beside them. For the others it holds ``embeddings/NAME.npz`` and
``views/NAME.npz``. ``reviews`` needs ASReview, and ``stopping`` buscarpy.
"""

import argparse
import csv
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from sklearn.svm import SVC, LinearSVC

from farsighted import ActiveLearner, media
from farsighted.quality.recall import Screening, assess_recall, plan_reading
from farsighted.selection.contract import take_affordable
from farsighted.vectors import unit_rows

RECALL = 0.95
SETS = ["newsgroups", "cifar10", "caltech101", "trash", "trec"]
SETS += ["cifar10_timed", "caltech", "cifar", "banking", "polarity", "fights"]


def load(folder, name, rows=slice(None)):
    """A set's views, classes, and costs in items of mean cost."""
    with np.load(next(folder.glob(f"*/{name}.npz"))) as saved:
        views = {key: saved[key][rows].astype(np.float32) for key in saved if key[0] == "X"}
        y = saved["y"][rows]
        costs = saved["cost"][rows] if "cost" in saved else np.ones(len(y))
    return views, y, costs / costs.mean()


def side_by_side(views):
    units = map(unit_rows, views.values())
    return unit_rows(np.hstack([unit_rows(unit - unit.mean(axis=0)) for unit in units]))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def one_of_each(y, rng):
    return np.array([rng.choice(np.flatnonzero(y)), rng.choice(np.flatnonzero(~y))])


def restart(learner, y, read):
    return learner.forget(np.arange(len(y))).teach(read, y[read])


def read_until(y, read):
    return int(np.searchsorted(np.cumsum(y[read]), RECALL * y.sum() - 1e-9)) + 1


def best_unread(scores, read):
    ranked = np.argsort(-scores, kind="stable")
    return ranked[~np.isin(ranked, read)]


def review_views(path, models):
    """A review's table, and its views as a new project would make them."""
    with path.open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    texts = [f"{record['title']}\n\n{record['abstract']}".strip() for record in table]
    counts, views = media.count_words(texts), {}
    for model in models or media.default_models("text", texts):
        kept = path.with_suffix(f".{model.split('/')[-1]}.npy")
        if model == media.WORDS:
            views[model] = media.apply_idf(counts, media.fit_idf(counts))
            continue
        if not kept.exists():
            items = [media.Media("text", text=text or path.stem) for text in texts]
            batches = media.embed(items, [media.resolve_model("text", model)])
            np.save(kept, media.join_batches(list(batches)).vectors[0])
        views[model] = np.load(kept)
    return table, views


def asreview_order(table, y, start):
    import asreview
    import pandas
    from asreview.models.models import get_ai_config

    cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config()["value"])
    cycle.n_query = 10

    class Enough:
        def stop(self, results, labels):
            return results["label"].sum() >= RECALL * y.sum()

    simulation = asreview.Simulate(
        pandas.DataFrame(table), y.astype(int), cycle, stopper=Enough(), print_progress=False
    )
    simulation.label(start)
    simulation.review()
    return simulation._results["record_id"].to_numpy(dtype=int)


def reviews(folder, runs=3, models=None):
    """Records read to find 95% of those included, ten a round."""
    row("Review", "Records", "Included", "ASReview", "farsighted", "Ratio")
    ratios = []
    for path in sorted(folder.glob("*.csv")):
        table, views = review_views(path, models)
        y = np.array([record["label_included"] == "1" for record in table])
        learner, counts = ActiveLearner(views, random_state=0), []
        for seed in range(runs):
            read = one_of_each(y, np.random.default_rng(seed))
            theirs = asreview_order(table, y, read)
            restart(learner, y, read)
            while y[read].sum() < RECALL * y.sum():
                rows = learner.select(10, find=True).indices
                learner.teach(rows, y[rows])
                read = np.append(read, rows)
            counts.append([read_until(y, theirs), read_until(y, read)])
        theirs, ours = np.mean(counts, axis=0)
        ratios.append(theirs / ours)
        row(path.stem, len(y), y.sum(), f"{theirs:.0f}", f"{ours:.0f}", f"{ratios[-1]:.2f}")
    print(f"Geometric mean: {gmean(ratios):.2f}")


def svm_scores(X, y, read):
    svm = SVC(C=10, gamma=0.5, class_weight="balanced").fit(X[read], y[read])
    return np.exp(X @ svm.support_vectors_.T - 1) @ svm.dual_coef_[0]


def feedback(folder, runs=20):
    """P@20 / recall@100 after a query's ten neighbours and two rounds of ten."""
    row("Set", "Classes wanted", "SVM", "Hunt", "Predictions")
    for name in SETS:
        views, classes, _ = load(folder, name, slice(2000))
        learner, X = ActiveLearner(views, random_state=0), side_by_side(views)
        kinds, everything = np.unique(classes), np.arange(len(X))
        for union in [1, 3] if len(kinds) > 5 else [1]:
            results = []
            for rng in map(np.random.default_rng, range(runs)):
                query = rng.integers(len(X))
                others = rng.choice(kinds[kinds != classes[query]], union - 1, replace=False)
                y = np.isin(classes, [classes[query], *others])
                nearest = np.argsort(-X @ X[query])
                read = np.union1d(nearest[:10], nearest[~y[nearest]][:1])  # An SVM needs a miss.
                restart(learner, y, read)
                for _ in range(2):
                    read = np.append(read, best_unread(svm_scores(X, y, read), read)[:10])
                    rows = learner.select(10, find=True).indices
                    learner.teach(rows, y[rows])
                rankings = [svm_scores(X, y, read), learner.find_scores(True, everything)]
                rankings.append(learner.predict_proba_rows()[:, 1])
                hits = y[np.argsort(-np.array(rankings), kind="stable")]
                found = hits[:, :100].sum(axis=1) / min(100, y.sum())
                results.append(np.column_stack([hits[:, :20].mean(axis=1), found]))
            row(name, union, *(f"{p:.3f} / {r:.3f}" for p, r in np.mean(results, axis=0)))


def rare(folder, runs=10):
    """Distinct members found for the cost of 40 items, from one member of a class at 1%."""
    row("Set", "Hunt", "Top scores", "SVM")
    cases = [("newsgroups", 1), ("caltech101", 1), ("cifar10", 1), ("cifar10", 3)]
    for name, copies in cases:
        views, classes, all_costs = load(folder, name)
        results = []
        for rng in map(np.random.default_rng, range(runs)):
            wanted = classes == rng.choice(classes)
            members, others = (rng.permutation(np.flatnonzero(side)) for side in (wanted, ~wanted))
            shots = np.repeat(np.append(members[: 40 // copies], others[: 3960 // copies]), copies)
            X, y, costs = views["X"][shots], wanted[shots], all_costs[shots]
            X *= rng.normal(1, 0.05, X.shape) if copies > 1 else 1
            learner, centred = ActiveLearner(X, costs, random_state=0), side_by_side({"X": X})
            results.append([])
            for method in ("hunt", "top", "svm"):
                restart(learner, y, read := np.array([0]))
                for _ in range(4):
                    if method == "hunt":
                        ranked = learner.select(10, find=True).indices
                    elif method == "top" or y[read].all():
                        ranked = best_unread(learner.find_scores(True, np.arange(len(y))), read)
                    else:
                        ranked = best_unread(svm_scores(centred, y, read), read)
                    rows = take_affordable(ranked, costs, 10)
                    learner.teach(rows, y[rows])
                    read = np.append(read, rows)
                results[-1].append(len(set(shots[read[y[read]]])) - 1)
        row(
            name + f", every item {copies} times" * (copies > 1), *np.mean(results, axis=0).round(1)
        )


def hunt_to_goal(learner, y, read, rng, growth):
    """Each look's figures, with the true number left and the reading still to come."""
    keys, costs, audit, looks = np.arange(len(y)), np.ones(len(y)), None, []
    restart(learner, y, read)
    while True:
        now, scores = Screening(keys, read, y[read], costs), partial(learner.find_scores, True)
        rows, audit = plan_reading(now, RECALL, audit, scores, rng)
        looks.append((now, audit))
        size = max(10, int(growth * len(read)))
        if rows is None:
            rows = learner.select(size, find=True).indices
        elif not rows.size:
            return read, looks
        learner.teach(rows[:size], y[rows[:size]])
        read = np.append(read, rows[:size])


def buscar_order(X, y, read, growth):
    """A class-balanced linear SVM's best items, until buscarpy's test lets it stop."""
    from buscarpy import calculate_h0

    while len(read) < len(y) and calculate_h0(y[read].astype(int), len(y), RECALL) >= 0.05:
        svm = LinearSVC(class_weight="balanced").fit(X[read], y[read])
        size = int(np.clip(growth * len(read), 10, len(y) / 100))
        read = np.append(read, best_unread(svm.decision_function(X), read)[:size])
    return read


def estimates(y, looks):
    """At each look: whether the interval held the number left, and cost left over the truth."""
    end = len(looks[-1][0].read)
    for now, audit in looks[:-1:2]:
        figures = assess_recall(now, RECALL, audit)
        if figures.left is not None:
            held = figures.left_low <= y.sum() - figures.found <= figures.left_high
            yield held, figures.cost_left / (end - figures.read)


def stopping(folder, runs=2):
    """The share of newsgroups that is read before a topic's hunt may stop."""
    views, classes, _ = load(folder, "newsgroups")
    learner, X = ActiveLearner(views, random_state=0), side_by_side(views)
    results, checks = {}, []
    for topic in np.unique(classes):
        y = classes == topic
        for seed in range(runs):
            rng = np.random.default_rng([topic, seed])
            start = one_of_each(y, rng)
            read, looks = hunt_to_goal(learner, y, start, rng, growth=0.1)
            checks += estimates(y, looks)
            orders = {"farsighted": read}
            if not seed:
                orders["SVM and buscarpy"] = buscar_order(X, y, start, growth=0.1)
            for method, order in orders.items():
                shares = read_until(y, order) / len(y), len(order) / len(y)
                figures = *shares, y[order].sum() / y.sum(), y[order].sum() < RECALL * y.sum()
                for topics in ("all", ("even", "odd")[topic % 2]):
                    results.setdefault((topics, method), []).append(figures)
    row("Topics", "Method", "Runs", "Read to 95%", "Read to stop", "Recall", "False claims")
    for key, figures in sorted(results.items()):
        row(*key, len(figures), *(f"{share:.1%}" for share in np.mean(figures, axis=0)))
    held, costs = np.transpose(checks)
    quantiles = np.quantile(costs, [0.1, 0.5, 0.9]).round(2)
    print(f"{held.mean():.0%} of {len(held)} intervals held; cost left over true: {quantiles}")


def claims(folder, runs=40):
    """False claims, when a share of the class is a cluster from another class."""
    row("Set", "Second cluster", "Runs", "False claims", "Read", "Intervals that held")
    for name in ("cifar10", "newsgroups"):
        views, classes, _ = load(folder, name, slice(None, None, 3))
        kinds = np.unique(classes)
        for share in (0, 0.06, 0.1):
            results, checks = [], []
            for seed in range(runs):
                rng = np.random.default_rng([seed, int(100 * share)])
                main, second = rng.choice(kinds, 2, replace=False)
                size = int(np.ceil(share / (1 - share) * np.sum(classes == main)))
                hidden = rng.permutation(np.flatnonzero(classes == second))[:size]
                rows = np.append(hidden, np.flatnonzero(classes != second))
                y = np.isin(classes[rows], [main, second])
                start = size + one_of_each(y[size:], rng)
                learner = ActiveLearner(views["X"][rows], random_state=0)
                read, looks = hunt_to_goal(learner, y, start, rng, growth=0.25)
                checks += estimates(y, looks[:-1:2] + looks[-1:])
                results.append([y[read].sum() < RECALL * y.sum(), len(read) / len(y)])
            false, spent = np.mean(results, axis=0)
            held = np.mean(checks, axis=0)[0]
            row(name, f"{share:.0%}", runs, round(false * runs), f"{spent:.0%}", f"{held:.0%}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (reviews, feedback, rare, stopping, claims)}
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--model", action="append", dest="models", help="for reviews; may repeat")
    given = vars(parser.parse_args())
    checks[given.pop("check")](**given)
