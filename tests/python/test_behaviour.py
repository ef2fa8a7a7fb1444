"""Threads, signals, processes and exceptions."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import incerta
import numpy as np
import oracles
import pytest
import scipy.sparse

X = np.random.default_rng(1).normal(size=(2000, 5))
SWAP = [[0, 1], [1, 0]]
CYCLE = np.c_[np.arange(100_000), np.roll(np.arange(100_000), 1)]
# Each would take far longer than the test waits.
LONG_CALLS = {
    "fit": lambda **more: incerta.Regressor(64, method="ensemble", steps=10**8, **more).fit(X, X[:, 0]),
    "report": lambda **more: incerta.report(X, X[:, 0] ** 2, warmup=10**7, **more),
    "sample": lambda **more: incerta.sample(lambda x: (-x @ x / 2, -x), 2, warmup=10**8, **more),
    "minimize": lambda **more: incerta.minimize(np.sum, [(0, 1)] * 3, evaluations=10**12, **more),
    "pagerank": lambda **more: incerta.pagerank(CYCLE, personalization={0: 1}, damping=1 - 1e-9, **more),
    "mixture": lambda **more: incerta.fit_mixture(X, 30, restarts=1000, **more),
    "select": lambda **more: incerta.select_points(np.tile(X.T, (6, 100)), count=10**5, **more),
    "tour": lambda **more: incerta.shortest_tour(X[:, :2], seconds=600, **more),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_lets_other_threads_run_reports_progress_and_answers_ctrl_c(name):
    shares = []

    def press_once_it_has_reported():
        while not shares:
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press_once_it_has_reported, daemon=True).start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        LONG_CALLS[name](progress=shares.append)
    signal.signal(signal.SIGINT, before)
    assert all(0 <= share <= 1 for share in shares)


class Mine(Exception):
    pass


def test_an_exception_in_a_callback_comes_back_as_itself():
    error = Mine()
    calls = []

    def fail_later(x):
        calls.append(threading.get_ident())
        if len(calls) > 150:
            raise error
        return -x @ x / 2, -x

    def fail(_):
        raise error

    for call in (
        lambda: incerta.minimize(lambda x: fail_later(x)[0], [(0, 1)] * 3),
        lambda: incerta.minimize(np.sum, [(0, 1)], callback=fail),
        lambda: incerta.sample(fail_later, 2),
        lambda: LONG_CALLS["fit"](progress=fail),
    ):
        calls.clear()
        with pytest.raises(Mine) as caught:
            call()
        assert caught.value is error and set(calls) <= {threading.get_ident()}


def test_progress_is_shown_when_asked_and_can_stop_a_call(capsys):
    incerta.shortest_tour(X[:200, :2], seconds=0.5)
    assert capsys.readouterr().err == ""
    incerta.shortest_tour(X[:200, :2], seconds=0.5, progress=True)
    shown = capsys.readouterr().err
    assert "searching: " in shown and shown.endswith(" \r")
    assert "callback" in LONG_CALLS["minimize"](progress=lambda share: False).message


def test_threads_and_callbacks_may_call_the_library_at_once(rng):
    draws = rng.normal(size=(16, 8, 300, 20))

    def split_of(one):
        return incerta.decompose_entropy(one, "logits")

    with ThreadPoolExecutor(4) as pool:
        for split, one in zip(pool.map(split_of, draws), draws):
            oracles.assert_split(split, one)
    nested = incerta.minimize(
        lambda x: incerta.minimize(lambda y: (y[0] - x[0]) ** 2 + x[0], [(0, 1)], evaluations=100).fun,
        [(0, 1)],
        evaluations=100,
    )
    assert nested.fun < 0.05


def test_the_thread_count_is_obeyed_and_changes_no_bit(rng):
    draws = rng.normal(size=(8, 3000, 20)).astype("f4")
    results = []
    for threads in (1, 3):
        incerta.set_threads(threads)
        assert f"{threads} thread" in incerta.describe_backend()
        results.append(incerta.decompose_entropy(draws, "logits").epistemic)
    incerta.set_threads(None)
    np.testing.assert_array_equal(*results)


PROCESSES = """
import multiprocessing
import {first}
import {second}
import numpy as np
from sklearn.cluster import KMeans

def work(model):
    incerta.set_threads(2)
    draws = np.random.default_rng(1).normal(size=(8, 5000, 20))
    return incerta.decompose_entropy(draws, "logits").total.sum() + model.predict(draws[0, :, :2]).sum()

if __name__ == "__main__":
    X = np.random.default_rng(1).normal(size=(3000, 2))
    model = incerta.Regressor(()).fit(X, X[:, 0])
    expected = work(model)
    torch.ones(4_000_000).exp().sum()
    KMeans(3).fit(X)
    for method in {methods}:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(work, [model, model]) == [expected, expected]
    print(work(model) == expected)
"""


@pytest.mark.parametrize(
    ("first", "second", "methods"), [("torch", "incerta", ["fork"]), ("incerta", "torch", ["fork", "spawn"])]
)
def test_it_works_beside_other_openmp_runtimes_and_in_child_processes(first, second, methods, python):
    assert python(PROCESSES.format(first=first, second=second, methods=methods)) == "True\n"


def test_a_stopped_call_with_no_partial_result_raises():
    net = incerta.Predictor((5, 512, 512, 2), np.zeros((16, 6 * 512 + 513 * 512 + 513 * 2), "f4"))
    steps = scipy.sparse.csr_array((np.ones(len(CYCLE)), tuple(CYCLE.T)))
    for call in (
        lambda stop: net.predict_variance(np.zeros((10**6, 5), "f4"), progress=stop),
        lambda stop: net.predict_entropy(np.zeros((10**6, 5), "f4"), "logits", progress=stop),
        lambda stop: incerta.advance(steps, {0: 1}, 10**7, progress=stop),
    ):
        with pytest.raises(RuntimeError, match="stopped"):
            call(lambda share: np.False_)


DAEMONS = """
import threading, time, incerta, numpy as np

def forever(call):
    while True:
        call()

draws = np.zeros((8, 2000, 10))
for call in (
    lambda: incerta.decompose_entropy(draws, "logits"),
    lambda: incerta.minimize(lambda x: sum(range(1000)), [(0, 1)], evaluations=10**12),
    lambda: incerta.shortest_tour(np.random.rand(500, 2), seconds=600),
):
    threading.Thread(target=forever, args=(call,), daemon=True).start()
time.sleep(0.3)
print("done")
"""


def test_the_interpreter_may_exit_while_daemon_threads_are_in_calls(python):
    assert python(DAEMONS) == "done\n"
