import itertools

import incerta
import numba
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

BOUNDS = [(-5, 5)] * 4


def test_every_form_of_a_function_takes_the_same_path_to_the_minimum():
    def sphere(x, centre):
        return (x[0] - centre[0]) ** 2 + (x[1] - centre[1]) ** 2

    doubles = numba.types.CPointer(numba.float64)
    compiled = numba.cfunc(numba.float64(doubles, numba.int64, doubles))(
        lambda x, n, centre: (x[0] - centre[0]) ** 2 + (x[1] - centre[1]) ** 2
    )
    options = {"args": (np.array([1.0, -2.0]),), "evaluations": 3000, "seed": 1}
    plain = incerta.minimize(sphere, BOUNDS[:2], **options)
    np.testing.assert_allclose(plain.x, [1, -2], atol=1e-6)
    assert plain.success and plain.nfev <= 3000 and plain["fun"] == sphere(plain.x, [1, -2])
    for other in (
        incerta.minimize(sphere, Bounds([-5, -5], 5), vectorized=True, **options),
        incerta.minimize(compiled, BOUNDS[:2], **options),
        incerta.minimize(sphere, torch.tensor(BOUNDS[:2]), vectorized=True, **options),
    ):
        np.testing.assert_array_equal(other.x, plain.x)
    assert isinstance(other.x, torch.Tensor)


def test_without_limits_it_solves_rosenbrock():
    np.testing.assert_allclose(incerta.minimize(rosen, BOUNDS, vectorized=True).x, 1, atol=1e-5)


@pytest.mark.parametrize("budget", [4, 50, 999])
def test_a_small_budget_is_kept_and_the_function_may_keep_or_change_its_points(budget):
    seen = []

    def function(x):
        seen.append((x, x.copy()))
        value = float(x @ x)
        x += 100
        return value

    best = incerta.minimize(function, BOUNDS, evaluations=budget, x0=[0.5] * 4)
    assert best.nfev == len(seen) <= budget and seen[0][1].tolist() == [0.5] * 4
    assert all(np.array_equal(kept, copy + 100) for kept, copy in seen)
    assert best.fun == min(copy @ copy for _, copy in seen)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    "constraints",
    [
        LinearConstraint([[1, 1]], 2.5, np.inf),
        [NonlinearConstraint(lambda x: np.array([x[0] + x[1], x[0]]), [2.5, -np.inf], np.inf)],
        {"type": "ineq", "fun": lambda x, least: x[0] + x[1] - least, "args": (2.5,)},
        [{"type": "eq", "fun": lambda x: x[0] - 1}, Bounds([0, 1.5], 4)],
    ],
)
def test_constraints_and_whole_numbers(constraints, vectorized):
    options = {"constraints": constraints, "integrality": [True, False], "vectorized": vectorized, "evaluations": 6000}
    best = incerta.minimize(lambda x: x[0] ** 2 + x[1] ** 2, [(-4.5, 4.5)] * 2, **options)
    assert best.success
    np.testing.assert_allclose(best.x, [1, 1.5], atol=1e-3)


def test_constraints_that_cannot_be_met_are_no_success():
    best = incerta.minimize(rosen, BOUNDS, constraints={"type": "ineq", "fun": lambda x: x[0] - 6}, evaluations=500)
    assert not best.success and "constraints" in best.message


def test_two_objectives_give_their_front():
    for vectorized in (False, True):
        front = incerta.minimize(
            lambda x: (x[0] ** 2, (x[0] - 2) ** 2), [(-5, 5)], objectives=2, generations=30, vectorized=vectorized
        )
        assert len(front.x) > 50 and front.x.min() > -0.05 and front.x.max() < 2.05
    assert incerta.rank_fronts(front.fun)[0].max() == 0
    assert incerta.hypervolume(front.fun, [4, 4]) == pytest.approx(40 / 3, rel=0.01)


def test_a_callback_sees_each_best_point_and_can_stop():
    seen = []

    def callback(result):
        seen.append(result)
        if result.nit == 20:
            raise StopIteration

    best = incerta.minimize(rosen, BOUNDS, callback=callback)
    assert best.nit == 20 and "callback" in best.message
    assert all(rosen(result.x) == result.fun for result in seen)


def test_ask_and_tell_match_minimize_across_a_checkpoint():
    optimizer = incerta.Optimizer(BOUNDS, seed=3)
    for step in range(61):
        if step == 30:
            optimizer.save("search.checkpoint")
            optimizer = incerta.Optimizer(BOUNDS)
            optimizer.restore("search.checkpoint")
        points = optimizer.ask()
        with pytest.raises(ValueError, match="points need"):
            optimizer.tell([1.0])
        optimizer.tell(rosen(points.T))
    whole = incerta.minimize(rosen, BOUNDS, seed=3, population=100, evaluations=optimizer.result.nfev, vectorized=True)
    np.testing.assert_array_equal(optimizer.result.x, whole.x)
    with pytest.raises(ValueError, match="ask first"):
        optimizer.tell([1.0])
    with pytest.raises(ValueError, match="search.checkpoint"):
        incerta.Optimizer([(-5, 6)] * 4).restore("search.checkpoint")


def test_mistakes_are_refused():
    with pytest.raises(ValueError, match=r"\[variables, points\]"):
        incerta.minimize(lambda x: x.sum(axis=1), BOUNDS, vectorized=True)
    with pytest.raises(TypeError, match="fun returned None"):
        incerta.minimize(lambda x: None, BOUNDS)
    with pytest.raises(ValueError, match="variable 1"):
        incerta.minimize(rosen, [(0, 1), (0, None)])
    with pytest.raises(TypeError, match="unexpected keyword argument 'maxiter'"):
        incerta.minimize(rosen, BOUNDS, maxiter=5)
    with pytest.raises(ValueError, match="must be declared as"):
        incerta.minimize(numba.cfunc("float64(float64)")(lambda x: x), BOUNDS)


def test_a_knapsack_matches_enumeration(rng):
    values, weights = rng.integers(1, 50, (2, 10))
    choices = np.array(list(itertools.product([0, 1], repeat=10)))
    best = incerta.solve_knapsack(values, weights, 100)
    assert best.optimal and best.value == best.counts @ values == (choices @ values)[choices @ weights <= 100].max()
    assert incerta.solve_knapsack([3, 5], [2, 3], 7, counts="unbounded").value == 11
    with pytest.raises(ValueError, match="values holds 9.99 at position 0"):
        incerta.solve_knapsack([9.99], [1], 1)


def test_a_tour_goes_round_a_circle(rng):
    angles = rng.permutation(30) * 2 * np.pi / 30
    tour = incerta.shortest_tour(np.c_[np.cos(angles), np.sin(angles)], evaluations=200)
    assert sorted(tour.order) == list(range(30)) and tour.length == pytest.approx(60 * np.sin(np.pi / 30))


def test_a_portfolio_has_the_closed_form_and_matches_assets_by_name(rng):
    means = pd.Series({"a": 0.1, "b": 0.1})
    covariance = pd.DataFrame([[0.3, 0], [0, 0.1]], ["b", "a"], ["b", "a"])
    assert incerta.choose_portfolio(means=means, covariance=covariance).weights.to_dict() == pytest.approx(
        {"a": 0.75, "b": 0.25}
    )
    returns = rng.normal([0.01, 0.02, 0.03], [0.01, 0.05, 0.1], (300, 3))
    for portfolio in incerta.efficient_front(returns, points=5):
        assert portfolio.risk == pytest.approx(np.std(returns @ portfolio.weights, ddof=1))


def test_a_circuit_meets_its_table(examples):
    assert (
        incerta.evolve_circuit([0, 1, 1, 0], inputs=["a", "b"], outputs=["y"]).equations[0].endswith(("a ^ b", "b ^ a"))
    )
    assert incerta.evolve_circuit(examples / "xor.pla").wrong_bits == 0


def test_a_function_or_a_constraint_may_reuse_its_array():
    out = np.zeros(1)
    constraint = NonlinearConstraint(lambda x: np.add(x[:1], 0, out=out), 2, np.inf)
    best = incerta.minimize(lambda x: np.add(x @ x, 0, out=out), BOUNDS[:2], constraints=constraint, evaluations=3000)
    np.testing.assert_allclose([*best.x, best.fun], [2, 0, 4], atol=0.01)


def test_many_starting_points_enlarge_a_small_population(rng):
    points = rng.random((50, 4))
    assert incerta.minimize(rosen, BOUNDS, x0=points, evaluations=200).fun <= rosen(points.T).min()
