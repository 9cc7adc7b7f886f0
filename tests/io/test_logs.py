import numpy as np
import polars as pl
import pytest
from support.logs import ROWS, frame, shop, shop_logs

import scoutrl as sr


def value(data, **options):
    return sr.solve(data, planner="plugin", certify=False, **options).value[0]


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_rows_give_back_the_episodes(seed):
    table = shop_logs(200, seed)
    data = sr.read_logs(table.sample(fraction=1, shuffle=True, seed=seed))
    assert data.to_frame().equals(table) and data.horizon == 4 and not data.ordered
    assert "horizon is 4" in str(data.notes) and "0 (100%)" in str(data.notes)


def test_order_of_collection():
    data = sr.read_logs(frame().reverse(), ordered=True)
    assert data.ordered and data.to_frame()["reward"].to_list() == [0.0, 0.25, 0.5, -1.5, 2.0]


def test_episodes_without_ids():
    for table in (frame().drop("episode"), frame().drop("episode", "step")):
        assert sr.read_logs(table).to_frame().rows() == ROWS
    shuffled = frame().drop("episode")[[3, 0, 2, 4, 1]]
    assert not sr.read_logs(shuffled, horizon=3, start="home").has_episodes


def test_final_rows_and_leading_actions():
    states, ids = ["home", "home", "cart", "paid", "home", "cart", "home"], [1, 1, 1, 1, 2, 2, 2]
    rest = {
        "action": ["wait", "offer", "offer", None, "offer", "wait", None],
        "reward": [0.5, -1.5, 2, None, 0, 0.25, None],
        "terminated": [False, False, True, None, False, False, None],
    }
    table = pl.DataFrame({"episode": ids, "state": states, **rest}, strict=False)
    assert sr.read_logs(table).to_frame().rows() == ROWS
    leading = table.with_columns(pl.col(*rest).shift(1))
    assert sr.read_logs(leading, leading=True).to_frame().rows() == ROWS
    with pytest.raises(sr.ScoutError, match="row 1.*'action' is empty"):
        sr.read_logs(leading)


def test_a_state_of_several_columns_with_bins():
    rng = np.random.default_rng(0)
    free = rng.integers(2, size=600)
    table = {
        "userid": np.repeat(np.arange(20), 30),
        "decision_point": np.tile(np.arange(1, 31), 20),
        "free": free,
        "walked": rng.normal(size=600),
        "nudge": free * rng.integers(2, size=600) * 1.0,
    }
    table["gain"] = table["nudge"] + 0.0
    columns = {"state": ["free", "walked"], "action": "nudge", "rewards": ["gain"]}
    with pytest.raises(sr.ScoutError, match="'walked' is continuous.*bins"):
        sr.read_logs(table, **columns)
    data = sr.read_logs(table, bins={"walked": [0]}, **columns)
    assert list(data.states) == [(f, b) for f in (0, 1) for b in ("[-inf, 0)", "[0, inf)")]
    assert [data.states[s] == (1, "[0, inf)") for s in data.record.state] == list((free == 1) & (table["walked"] >= 0))
    policy = sr.solve(data, certify=False).policy("gain")
    assert all(policy.act(state, h) == state[0] for state in data.states for h in range(30))
    assert policy.act((1, 0.7), 0) == 1 and not policy.is_fallback((0, -3.2), 0)
    thirds = sr.read_logs(table, state="walked", action="nudge", bins={"walked": 3})
    assert np.abs(np.bincount(thirds.record.state) - 200).max() <= 1


def test_a_bare_table():
    table = {"s": [1, 1, 2, 2], "a": [1, 1, 1, 2], "r": [0, 2, 4, 1], "sp": [1, 2, 1, 2]}
    with pytest.raises(sr.ScoutError, match="horizon= and start="):
        sr.read_logs(table, horizon=2)
    assert value(sr.read_logs(table, horizon=2, start=1)) == 1 + (1 + 4) / 2
    assert value(sr.read_logs(table, horizon=2, start="uniform")) == (3.5 + 5) / 2
    assert value(sr.read_logs(table, horizon=1, start={1: 0.25, 2: 0.75})) == 0.25 + 3


def test_actions_are_those_logged_unless_listed():
    assert sr.read_logs(frame().head(3)).space.available.tolist() == [[True, False], [True, True], [True, True]]
    assert sr.read_logs(frame().head(3), available="all").space.available.all()
    data = sr.read_logs(frame(), available={"cart": ["offer", "wait", "call"]})
    assert list(data.actions) == ["offer", "wait", "call"] and data.space.available[:, 2].tolist() == [
        True,
        False,
        True,
    ]
    with pytest.raises(sr.ScoutError, match="row 1.*'wait', which is not available"):
        sr.read_logs(frame(), available=lambda state: ["offer"])


def test_rewards():
    table = frame().with_columns(reward_clicks=pl.Series([1, None, 0, 0, 1]))
    data = sr.read_logs(table, fill_rewards=0)
    assert data.record.rewards[:, 1].tolist() == [1, 0, 0, 0, 1] and "1 empty cells" in str(data.notes)
    assert sr.read_logs(table, rewards={"Reward": (-2, 2)}).reward_ranges == {"reward": (-2, 2)}
    assert sr.read_logs(table, rewards=["terminated"], terminated="terminated").to_frame().width == 7


def edited(column, row, cell):
    table = frame()
    table[row, column] = cell
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pl.concat([frame(), frame()[1]]), {}, "'step' holds 1, as does row 6"),
        (frame()[[0, 2, 3, 4]], {}, "row 2: 'step' holds 2.*lacks an earlier step"),
        (frame()[1:], {}, "lacks an earlier step"),
        (frame()[[0, 2, 3, 4]].drop("step"), {}, "row 1: 'next_state'.*goes on from another state"),
        (edited("terminated", 0, True), {}, "row 1.*goes on"),
        (edited("episode", 4, None), {}, "row 5: 'episode' is empty"),
        (edited("action", 1, None), {}, "row 2: 'action' is empty"),
        (edited("action", 4, None), {}, "row 5: 'reward'.*leading=True"),
        (frame(), {"rewards": {"reward": (0, 2)}}, "row 2.*outside its range"),
        (frame(), {"rewards": {"reward": (2, 0)}}, "low, high"),
        (frame(), {"rewards": ["profit"]}, "no column 'profit'; its columns are 'episode'"),
        (frame(), {"start": "nowhere"}, "no state 'nowhere'"),
        (frame(), {"terminal": ["cart"]}, "terminal, yet an action follows"),
        (frame(), {"bins": {"reward": 2}}, "no column of the state"),
        (frame(), {"n_states": 2}, "at least 3"),
        (frame(), {"horizon": 10**12}, "would need"),
        (frame(), {"ends": "yes"}, "ends must be"),
        (frame(), {"state": ["state", "step"]}, "next_state needs a column for each"),
        (frame().select("state", "action"), {}, "episode= or next_state="),
        (frame().with_columns(user=pl.Series([1, 2, 1, 1, 1])), {}, "what marks an episode"),
        (frame().drop("episode", "next_state").rename({"step": "ts"}).reverse(), {}, "before the row above"),
        (frame().rename({"step": "time"}), {}, "does 'time' order the rows"),
        (frame().drop("step").with_columns(ts=1), {}, "as does another row"),
    ],
)
def test_nothing_is_silent(table, options, message):
    with pytest.raises(sr.ScoutError, match=message):
        sr.read_logs(table, **options)


def test_ids_as_states_are_refused(monkeypatch):
    monkeypatch.setattr("scoutrl.io.tables.coding.MOST_LABELS", 2)
    with pytest.raises(sr.ScoutError, match="'next_state' gives 3 labels"):
        sr.read_logs(frame())


def holds(data):
    solution = sr.solve(data, delta=0.05)
    truth, bounds = sr.evaluate(shop(), solution).row(0, named=True), solution.table.row(0, named=True)
    is_within = bounds["value_low"] <= truth["value"] <= truth["optimal"] + 1e-9 <= bounds["value_high"] + 2e-9
    return is_within and truth["gap"] <= bounds["gap_bound"] + 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_the_guarantee_on_logs_sorted_by_outcome(seed):
    table = shop_logs(3000, seed).with_columns(
        episode=pl.struct(pl.col("reward").sum().over("episode"), "episode").rank("dense")
    )
    assert holds(sr.read_logs(table.sort("next_state"), rewards={"reward": (0, 1)}, horizon=4))


@pytest.mark.parametrize("seed", range(5))
def test_the_guarantee_where_users_leave_without_a_last_row(seed):
    table = shop_logs(20_000, seed).drop("next_state")
    options = {"rewards": {"reward": (0, 1)}, "horizon": 4}
    assert holds(sr.read_logs(table, **options))
    for ends in ("unknown", "limit"):
        assert holds(sr.read_logs(table.drop("terminated"), ends=ends, **options))
    assert not holds(sr.read_logs(table.drop("terminated"), ends="truncated", **options))  # a false declaration
