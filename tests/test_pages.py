"""report.html, index.html and badge.svg, in a browser with no network."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from srb.robustness import cluster
from srb.workflows.robustness import robustness
from srb.workflows.verdict import rebuild_summary
from tests.support.runs import ROOT, history, run, written_run
from tests.support.sweeps import ROVER, in_this_process
from tests.support.walks import written_walk

MARKUP = '</title></p><script>document.title="x"</script><img src=x>{{ 7 * 7 }} ' + "long" * 60


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("the pages are tested in Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[1280, 360], ids=["laptop", "phone"])
def visit(browser, request):
    context = browser.new_context(viewport={"width": request.param, "height": 740}, offline=True)
    page, trouble = context.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent.url))

    def go(path):
        page.goto(path.resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
        return page

    yield go
    context.close()
    assert trouble == []


def test_the_report_opens_with_its_verdict_and_draws_the_run(visit, rover):
    _, folder = run("safety.limits.linear.max=0.1", n_episodes=2, notes=MARKUP)
    page = visit(folder / "report.html")
    assert page.inner_text("body").startswith("FAIL (exit 1)\n\nThe success rate of 0% is below 50%.")
    assert (page.inner_text(".notes"), page.locator("script, img").count()) == (MARKUP, 0)
    marks = {
        "#paths polyline.real": 2,
        "#paths polyline.sim": 2,
        "#metrics rect.interval": 4,
        "#timing polyline": 1,
    }
    assert {mark: page.locator(mark).count() for mark in marks} == marks
    wanted, sent = (page.locator(f"#commands .{kind}").first.bounding_box() for kind in ("wanted", "sent"))
    assert wanted["height"] > 2 * sent["height"] > 0
    assert (
        min(page.eval_on_selector_all("svg text", "all => all.map(t => t.getBoundingClientRect().height)"))
        > 10
    )


def test_faults_are_on_the_time_line(visit):
    events = [
        {"event": "holding", "cause": MARKUP},
        {"event": "fault", "reason": "sensor_stale", "message": MARKUP},
    ]
    rebuild_summary(folder := written_run([True, False], events=events, header={"task": MARKUP}))
    page = visit(folder / "report.html")
    episode, fault = (
        page.locator(f"#timeline {mark}").bounding_box() for mark in ("rect.failure", "circle.fault")
    )
    assert fault["x"] + fault["width"] / 2 == pytest.approx(episode["x"] + episode["width"] / 2, abs=2)
    assert (page.title(), page.locator("script, img").count()) == (f"FAIL (exit 2): {MARKUP}", 0)


@pytest.mark.parametrize("robot", ["go2", "g1"])
def test_a_walker_stands_on_the_floor_in_each_picture_of_its_fall(visit, robot):
    rebuild_summary(folder := written_walk(robot, heading=2.0, falls_at_s=2.0))
    page = visit(folder / "report.html")
    # Of its shapes' middles, in centimetres down from the floor. No shape is thicker than 15.
    lowest = page.eval_on_selector_all(
        ".moments .real", "all => all.map(g => g.getBBox().y + g.getBBox().height)"
    )
    assert (len(lowest), min(lowest) > -7.5, max(lowest) <= 0.05) == (24, True, True)
    assert page.locator("#joints polyline.real").count() == {"go2": 12, "g1": 29}[robot]
    assert "0.5 m/s forward" in page.inner_text("header")


def test_the_index_has_trends_and_links_that_outlast_a_move(visit):
    for successes in ([True, True], [True, False], [False, False]):
        rebuild_summary(written_run(successes))
    with (ROOT / "_index.jsonl").open("a") as index:
        odd = {
            "task": MARKUP,
            "session_id": "odd",
            "session_dir": "javascript:alert(1)",
            "metrics": {MARKUP: 1},
        }
        index.write(json.dumps(history()[-1] | odd) + "\n")
    rebuild_summary(written_run([True], header={"kind": "rehearsal", "not_hardware": ["the twin"]}))
    page = visit(ROOT.rename("moved") / "index.html")
    marks = {"polyline.trend": 3, "line.whisker": 6, "script, img": 0}
    assert {mark: page.locator(mark).count() for mark in marks} == marks
    assert MARKUP in page.locator("h2").nth(1).inner_text()
    assert "rehearsal" in page.inner_text("#others")
    assert set(page.eval_on_selector_all("a", "all => all.map(a => a.protocol)")) == {"file:"}
    page.locator("a").first.click()
    assert page.inner_text("h1") == "FAIL (exit 1)"


def test_the_badges_words_fit_it(visit):
    rebuild_summary(folder := written_run([False]))
    page = visit(folder / "badge.svg")
    words, whole = (page.locator(mark).last.bounding_box() for mark in ("text", "rect"))
    assert page.locator("text").all_text_contents() == ["real-eval", "fail (criterion a)"]
    assert words["x"] + words["width"] < whole["width"]


def test_a_sweep_shades_the_gap_in_which_the_policy_breaks(visit, monkeypatch):
    monkeypatch.setattr(cluster, "workers", in_this_process)
    options = {"terms": ["bus_jitter_s=0.01", "slip=0.1,0.9"], "episodes": 2, "refinements": 0}
    page = visit(Path(robustness(overrides=["env.episode_length_s=10"], **ROVER, **options)["report"]))
    assert page.locator("#ranking a").all_inner_texts() == ["1. slip", "2. bus_jitter_s"]
    chart = page.locator("#term-1 figure").first
    gap, holds, broken = (
        chart.locator(mark).last.bounding_box()
        for mark in ("rect.interval", "circle.success", "circle.failure")
    )
    middles = [dot["x"] + dot["width"] / 2 for dot in (holds, broken)]
    assert middles == pytest.approx([gap["x"], gap["x"] + gap["width"]], abs=2)
    assert (holds["y"] < broken["y"], chart.locator("line.whisker").count()) == (True, 3)
