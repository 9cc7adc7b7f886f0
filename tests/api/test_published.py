import pytest

import scoutrl as sr


@pytest.mark.parametrize(
    ("name", "horizon", "arguments", "optimum"),
    [
        ("FrozenLake-v1", 100, {}, 0.7441902878),
        ("FrozenLake8x8-v1", None, {}, 0.9132201502),
        ("Taxi-v4", 200, {}, 7.93),
        ("Taxi-v4", 200, {"is_rainy": True}, 3.9545745166),
        ("CliffWalking-v1", 100, {}, -13),
    ],
)
def test_optimal_values(name, horizon, arguments, optimum):
    mdp = sr.MDP.from_gymnasium(name, horizon, env_args=arguments)
    assert sr.solve(mdp).value[0] == pytest.approx(optimum, abs=1e-9)
