import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from support.browser import chromium, probed

import scoutrl as sr
from scoutrl.cli.app import main
from scoutrl.core.counts import Counts
from scoutrl.core.solution import Bounds
from scoutrl.report.coverage import coverage
from scoutrl.report.maps import maps
from scoutrl.report.rendering import fixed

ODD = [
    "<script>window.ran = 1</script>",
    "$x^$",
    "=1+1",
    '"><img src=x onerror="window.ran = 1">',
    "{{ 7 }} 状态" + "y" * 80,
]
SECTIONS = ["tasks", "maps", "objectives", "coverage", "next", "assumptions"]


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)
        self.text = " ".join(self.text.split())
        self.sections = [values["id"] for tag, values in self.tags if tag == "section" and "id" in values]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data + " "


def read(path):
    return Page(path.read_text("utf-8"))


@pytest.fixture(scope="module")
def grid():
    return sr.solve(sr.explore(sr.envs.rooms(2, 3, horizon=12), episodes=2000, seed=0), sr.Tasks.reach(range(1, 21)))


@pytest.fixture(scope="module")
def odd():
    rng = np.random.default_rng(0)
    mdp = sr.MDP(rng.dirichlet(np.ones(5), (5, 3)), start=ODD[0], horizon=4, states=ODD, actions=ODD[:3])
    tasks = sr.Tasks.from_array(rng.random((5, 5, 3)), ODD, states=ODD, actions=ODD[:3])
    return sr.solve(sr.explore(mdp, episodes=500, seed=0), tasks)


@pytest.fixture(scope="module")
def odd_sweep():
    envs, methods = dict.fromkeys(ODD[:2], sr.envs.river_swim(4, horizon=6)), {ODD[3]: "scout", ODD[4]: "uniform"}
    return sr.sweep(envs, methods, episodes=[3, 100], seeds=2, store=None)


@pytest.fixture(scope="module")
def pages(grid, odd, odd_sweep, tmp_path_factory):
    paths = [tmp_path_factory.mktemp("pages") / "report.html" for _ in range(3)]
    for result, path in zip((grid, odd, odd_sweep), paths, strict=True):
        result.report(path)
    return paths


def test_a_grid_worlds_page_has_every_part_and_the_solutions_numbers(grid, pages):
    page = read(pages[0])
    assert page.sections == SECTIONS
    assert all(sentence in page.text for sentence in grid.assumptions) and "more episodes" in page.text
    for row in grid.table.iter_rows(named=True):
        shown = re.search(rf"{row['task']} (\S+) (\S+) to (\S+) (\S+) (\S+)", page.text)
        value, low, high, bound, estimate = map(float, shown.groups())
        assert (value, estimate) == pytest.approx((row["value"], row["gap_estimate"]), abs=5e-4)
        outwards = np.array([row["value_low"] - low, high - row["value_high"], bound - row["gap_bound"]])
        assert ((outwards >= 0) & (outwards <= 1e-3)).all()


def test_pages_need_no_other_file_and_labels_stay_text(pages):
    for page in map(read, pages):
        addresses = [values[name] for _, values in page.tags for name in ("src", "href") if name in values]
        assert all(address.startswith(("data:", "#")) for address in addresses)
        assert not any("onerror" in values for _, values in page.tags)
    assert all(label in read(pages[1]).text for label in ODD)


def test_in_a_browser_pages_fit_a_phone_and_run_no_label(pages):
    probe = """(page, window) => ({
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        ran: "ran" in window,
        charts: [...page.images].map(image => image.naturalWidth > 0 && image.width > 240),
    })"""
    for found in probed(pages, [360, 1280], probe):
        assert found["overflow"] == 0 and not found["ran"] and found["charts"] and all(found["charts"])


def test_in_a_browser_tasks_can_be_found_and_sorted(grid, pages):
    probe = """page => {
        const shown = () => [...page.querySelectorAll("#tasks tbody tr")].filter(row => row.offsetHeight);
        page.querySelectorAll("#tasks button")[1].click();
        const widest = shown()[0].cells[4].textContent, search = page.querySelector("input");
        search.value = "Reach 2";
        search.dispatchEvent(new Event("input"));
        return [widest, shown().map(row => row.cells[0].textContent).sort()];
    }"""
    widest = fixed(grid.table["gap_bound"].max(), 3, "up")
    assert probed(pages[:1], [360, 1280], probe) == [[widest, ["reach 2", "reach 20"]]] * 2


def test_the_file_itself_opens_in_a_browser(pages):
    assert Page(chromium(pages[0], "--dump-dom")).sections == SECTIONS


def test_arrows_lead_to_the_target():
    world = sr.envs.slippery_grid(3, slip=0, horizon=2)
    across, down = maps(sr.solve(world, sr.Tasks.reach([2, 6])), world)["policies"]
    shafts = [re.findall(r"M(\S+) (\S+)L(\S+) ([\d.]+)M", picture["arrows"]) for picture in (across, down)]
    assert np.array(shafts[0], float).tolist() == [[0.24, 0.5, 0.76, 0.5], [1.24, 0.5, 1.76, 0.5]]
    assert np.array(shafts[1], float).tolist() == [[0.5, 0.24, 0.5, 0.76], [0.5, 1.24, 0.5, 1.76]]
    assert (across["target"], down["target"]) == ([0, 2], [2, 0])


def test_coverage_names_the_action_that_was_never_tried():
    class Left(sr.Explorer):
        def propose(self, history):
            return sr.Proposal(np.zeros((history.horizon, history.n_states), int), 10)

    found = coverage(Counts(sr.explore(sr.envs.river_swim(), episodes=10, method=Left(), seed=0)))
    assert (found["states"], found["pairs"], found["tried"], found["thinnest"]) == (1, 2, 1, [(0, 1, 1.0, 0)])


def test_no_proof_is_claimed_without_bounds(tmp_path):
    data = sr.explore("FrozenLake-v1", horizon=10, episodes=50, seed=0)
    solution = sr.solve(replace(data, reward_ranges={"reward": None}))
    solution.report(tmp_path / "report.html")
    text = read(tmp_path / "report.html").text
    assert "no proof of quality" in text and solution.withheld[0] in text and "proved to be" not in text


def test_a_bound_that_says_nothing_is_not_boasted_of(tmp_path):
    data = sr.explore(sr.envs.river_swim(), episodes=100, method="uniform", seed=0)
    sr.solve(data, sr.Tasks.reach([0, 11])).report(tmp_path / "report.html")
    assert "too thin to prove much about 1 of 2 policies" in read(tmp_path / "report.html").text


@pytest.mark.parametrize("planner", ["ucbzero", "npg"])
def test_mixtures_and_stochastic_policies_get_a_page(planner, tmp_path):
    data = sr.explore(sr.envs.slippery_grid(2, horizon=3), episodes=30, seed=0)
    sr.solve(data, sr.Tasks.from_array(np.eye(8, 16)[:2].reshape(2, 4, 4)), planner=planner).report(tmp_path / "r.html")
    assert read(tmp_path / "r.html").sections == SECTIONS


def test_a_page_stays_small_however_many_the_tasks(grid, tmp_path):
    count = 20_000
    numbers, names = np.random.default_rng(0).random((5, count)), [f"{i} " + "<long>" * 50 for i in range(count)]
    many = replace(grid, names=names, policies=[grid.policy()] * count, value=numbers[0], bounds=Bounds(*numbers[1:]))
    replace(many, tasks=None, source=None).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1.5e6
    assert f" {numbers[3].argmax()} <long>" in read(tmp_path / "report.html").text


def test_a_page_stays_small_with_100_000_states(tmp_path):
    world = sr.envs.slippery_grid(317, horizon=3)
    data = sr.explore(world, episodes=50, method="uniform", seed=0)
    sr.solve(data, sr.Tasks.reach([1, 317]), certify=False).report(tmp_path / "report.html")
    assert read(tmp_path / "report.html").sections == SECTIONS and (tmp_path / "report.html").stat().st_size < 1e6


def test_the_command_takes_a_run_a_solution_or_a_sweep(grid, odd_sweep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid.source.save("run.parquet"), grid.save("solution.parquet"), odd_sweep.save("study/sweep.parquet")
    for arguments in (["run.parquet", "--reach", "3,5"], ["solution.parquet"], ["study"]):
        assert main(["report", *arguments]) == 0
    assert read(tmp_path / "run.html").sections == SECTIONS
    assert read(tmp_path / "solution.html").sections == ["tasks", "maps", "assumptions"]
    assert read(tmp_path / "study.html").sections == ["curves", "episodes", "last", "settings"]
    assert main(["report", "solution.parquet", "--out", "run.parquet"]) == 1
    assert main(["report", "study", "--reach", "3"]) == main(["report", "absent.parquet"]) == 1
    assert sr.load("run.parquet").episodes == 2000


def test_a_sweeps_page_names_the_leader_and_marks_capped_cells(tmp_path):
    gaps = {("fast", 10): 0.5, ("fast", 20): 0.0, ("slow", 10): 0.5, ("slow", 20): 0.5}
    same = {"env": "e", "tasks": "t", "planner": "p", "seed": 0}
    rows = [same | {"method": m, "episodes": k, "true_gap": gap, "relative_gap": gap} for (m, k), gap in gaps.items()]
    sr.Sweep.from_rows(rows, (), 0).report(tmp_path / "report.html")
    text = read(tmp_path / "report.html").text
    assert "fast needs the fewest episodes" in text and "e 20 > 20 0 of 1 seed" in text


def test_notebooks_show_tables_whose_labels_stay_text(odd, odd_sweep):
    for shown, n_rows in ((odd, 5), (odd.source, 10), (odd_sweep, 4)):
        page = Page(shown._repr_html_())
        tags = [tag for tag, _ in page.tags]
        assert tags.count("tr") == 1 + n_rows and "script" not in tags and "img" not in tags and ODD[0] in page.text
        assert "tex2jax_ignore" in page.tags[0][1]["class"]
