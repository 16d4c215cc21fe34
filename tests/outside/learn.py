"""Solve the problems of facstream's learners with other people's programs.

    learn.py cvxpy|skglm|pgmpy FOLDER

FOLDER holds `problem.json`, and for the solvers `features.npy`. The answer is JSON on stdout.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

GROUP = 128
UNIT = 512.0

Json = dict[str, Any]


def centred_features(folder: Path) -> NDArray[np.float64]:
    features = np.load(folder / "features.npy") / UNIT
    return np.asfortranarray(features - features.mean(axis=0))


def with_cvxpy(folder: Path, problem: Json) -> Json:
    """The minimum of the full JPML objective, and its value at facstream's classifiers."""
    import cvxpy as cp

    features = centred_features(folder)
    rows, width = features.shape
    weights = cp.Variable((len(problem["outputs"]), width))
    biases = cp.Variable(len(problem["outputs"]))
    scores = [features @ weights[index] for index in range(biases.size)]
    terms = []
    for index, output in enumerate(problem["outputs"]):
        targets, score = np.array(output["targets"]), scores[index] + biases[index]
        if problem["hinge"]:
            losses = cp.square(cp.pos(1 - cp.multiply(2 * targets - 1, score)))
        else:
            losses = cp.logistic(score) - cp.multiply(targets, score)
        own = weights[index]
        patches = cp.norm(cp.reshape(own, (-1, GROUP), order="C"), axis=1)
        terms.append(np.array(output["weights"]) @ losses / sum(output["weights"]))
        terms.append(output["alpha"] * (cp.norm1(own) if problem["l1"] else cp.sum(patches)))
        terms.append(output["ridge"] / 2 * cp.sum_squares(own))
    for first, second in problem["correlated"]:
        apart = cp.sum_squares(scores[first] - scores[second])
        terms.append(problem["correlation"] / 2 * apart / rows)
    smoothing = problem["smoothing"]
    for pair in problem["competing"]:
        sizes = sum(cp.huber(scores[index], smoothing) for index in pair) / (2 * smoothing)
        terms.append(problem["competition"] * cp.sum(cp.square(sizes)) / rows)
    objective = sum(terms)
    minimum = cp.Problem(cp.Minimize(objective)).solve(solver=cp.CLARABEL)

    theirs = np.array(problem["weights"])
    weights.value = theirs * UNIT
    biases.value = problem["biases"] + theirs @ np.load(folder / "features.npy").mean(axis=0)
    return {"minimum": minimum, "at_ours": float(objective.value)}


def with_skglm(folder: Path, problem: Json) -> Json:
    """The objective of patch learning that skglm reaches, and its CPU time.

    Its other solver for this problem, GroupBCD, is several times slower on SIFT features.
    """
    from skglm.datafits import LogisticGroup
    from skglm.penalties import WeightedGroupL2
    from skglm.solvers import GroupProxNewton
    from skglm.utils.data import grp_converter

    features = centred_features(folder)
    indices, starts = grp_converter(GROUP, features.shape[1])

    def solve(rows: NDArray[np.float64], output: Json) -> float:
        signs = 2 * np.array(output["targets"][: len(rows)]) - 1
        penalty = WeightedGroupL2(output["alpha"], np.ones(len(starts) - 1), starts, indices)
        solver = GroupProxNewton(tol=problem["tolerance"] * output["alpha"], fit_intercept=True)
        found = solver.solve(rows, signs, LogisticGroup(starts, indices), penalty)[0]
        loss = np.logaddexp(0, -signs * (rows @ found[:-1] + found[-1])).mean()
        lengths = np.linalg.norm(found[:-1].reshape(-1, GROUP), axis=1)
        return float(loss + output["alpha"] * lengths.sum())

    # The first call compiles the solver, which is not to be timed.
    solve(np.asfortranarray(features[:100]), problem["outputs"][0])
    started = time.process_time()
    objective = sum(solve(features, output) for output in problem["outputs"])
    return {"objective": objective, "cpu": time.process_time() - started}


def with_pgmpy(_folder: Path, problem: Json) -> Json:
    """Each network's marginals and most probable explanation, given a measurement per node."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    answers = []
    for case in problem["cases"]:
        network, names = (
            DiscreteBayesianNetwork(),
            [f"n{k}" for k in range(len(case["nodes"]))],
        )
        tables = []
        for name, node, evidence in zip(names, case["nodes"], case["evidence"], strict=True):
            # pgmpy's last parent varies fastest, and facstream's first.
            parents = [names[parent] for parent in reversed(node["parents"])]
            network.add_edges_from([(name, f"seen_{name}"), *((up, name) for up in parents)])
            present = np.array(node["present"])
            seen = np.array([1, np.exp(evidence)]) / (1 + np.exp(evidence))
            tables.append(TabularCPD(name, 2, [1 - present, present], parents, [2] * len(parents)))
            tables.append(TabularCPD(f"seen_{name}", 2, [1 - seen, seen], [name], [2]))
        network.add_cpds(*tables)
        inference, measured = (
            VariableElimination(network),
            {f"seen_{name}": 1 for name in names},
        )
        marginals = inference.query(names, measured, joint=False, show_progress=False)
        best = inference.map_query(names, measured, show_progress=False)
        answers.append(
            {
                "marginals": [float(marginals[name].values[1]) for name in names],
                "most_probable": [bool(best[name]) for name in names],
            }
        )
    return {"answers": answers}


if __name__ == "__main__":
    run = {"cvxpy": with_cvxpy, "skglm": with_skglm, "pgmpy": with_pgmpy}[sys.argv[1]]
    where = Path(sys.argv[2])
    print(json.dumps(run(where, json.loads((where / "problem.json").read_text()))))
