import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from support.textbook import textbook_value

import scoutrl as sr

shop = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "examples" / "session_logs.py")))


def true_value(task, chances):
    p, ends = np.zeros((2, shop.HORIZON, 4, 3, 4))
    for page in range(4):
        p[:, page, :, page] = 1 - shop.DEEPER[page]
        p[:, page, :, min(page + 1, 3)] += shop.DEEPER[page]
        ends[:, page, :, page] = shop.LEAVE[page] + shop.DEEPER[page] * (page == 3)
    model = SimpleNamespace(p=p, ends=ends, start=np.array([0.7, 0.3, 0, 0]))
    means = {"click": shop.CLICK, "dwell": shop.SECONDS, "purchase": shop.DEEPER * [[0], [0], [0], [1]]}
    return textbook_value(model, means[task][..., None], chances=chances)


def test_the_answers_match_the_shop_that_wrote_the_logs(tmp_path):
    logs = shop.simulate(50_000)
    logs.write_csv(tmp_path / "sessions.csv")
    solution = shop.solve_logs(tmp_path / "sessions.csv")

    def chances(act):
        return np.eye(3)[[[shop.BANNERS.index(act(page, h)) for page in shop.PAGES] for h in range(shop.HORIZON)]]

    policies = {f"best for {name}": chances(solution.policy(name).act) for name in solution.names}
    policies |= {"logged": np.tile(shop.TODAY, (8, 4, 1)), "proposal": chances(lambda page, h: shop.proposal(page))}
    for policy, task, value, low, high, _ in sr.compare(solution, shop.proposal).rows():
        truth = true_value(task, policies[policy])
        assert low < truth < high
        assert abs(value - truth) < 0.02 * truth + 0.01
    assert logs["dwell"].sum() / 50_000 < 0.95 * true_value("dwell", policies["logged"])  # cuts bias the plain mean


def test_the_example_runs(capsys):
    shop.main(sessions=2000)
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("proposal", "purchase_weight", "more_episodes"))
