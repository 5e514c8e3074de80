import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from srb.settings.errors import UserError
from srb.validation.baseline import read_baseline
from srb.validation.spec import Spec
from srb.workflows.simulate import evaluate
from srb.workflows.verdict import rebuild_summary
from tests.support.runs import W, run


def baseline(tracked=("tracking_error",), **source):
    return read_baseline(Spec(task=W, checkpoint=W, metrics_to_track=tracked, sim_baseline=source))


def test_a_baseline_is_judged_and_outlives_its_file(on_target):
    Path("sim.json").write_text('{"tracking_error": 0.03}', encoding="utf-8-sig")
    summary, folder = run(metrics_to_track=["tracking_error"], sim_baseline={"metrics_json": "sim.json"})
    assert summary["criterion_a"]["detail"] == "tracking_error of 0.05 is above 0.0429"
    Path("sim.json").unlink()
    assert rebuild_summary(folder) == summary


def test_both_files_of_a_simulated_evaluation_give_the_same_baseline():
    folder = Path(evaluate("eval", W, ["env.episode_length_s=2"], model=W, episodes=3)["run_dir"])
    from_json = baseline(metrics_json=str(folder / "metrics.json"))
    assert from_json.pop("n_episodes") == 3
    assert baseline(local_rrd=str(folder / "baseline.rrd")) == pytest.approx(from_json)
    with pytest.raises(UserError, match="other than zero for 'grip'"):
        baseline(["grip"], local_rrd=str(folder / "baseline.rrd"))


@pytest.mark.parametrize("source", ["metrics_json", "local_rrd"])
@pytest.mark.parametrize("content", [None, "", "[1]"])
def test_a_baseline_that_cannot_be_read_is_refused_before_the_run(source, content):
    if content is not None:
        Path("sim").write_text(content)
    with pytest.raises(UserError, match="/sim"):
        run(sim_baseline={source: "sim"})
    assert not Path("logs").exists()


class WandbStandIn(BaseHTTPRequestHandler):
    """Answers the client's GraphQL queries about its user and about the run team/sim/abc."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("variables") or {}
        summary = {"tracking_error": 0.04, "_runtime": 9, "note": "text"}
        found = {
            "id": "1",
            "name": "abc",
            "state": "finished",
            "config": "{}",
            "summaryMetrics": json.dumps(summary),
        }
        viewer = {"id": "1", "entity": "team", "username": "team", "teams": {"edges": []}}
        project = {"run": found if "abc" in asked.values() else None}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": {"viewer": viewer, "project": project}}).encode())

    def log_message(self, *_):
        pass


def test_a_baseline_from_weights_and_biases(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), WandbStandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("HOME", str(tmp_path))
        assert baseline(wandb_run_id="team/sim/abc") == {"tracking_error": 0.04}
        with pytest.raises(UserError, match="Weights & Biases failed"):
            baseline(wandb_run_id="team/sim/other")
        server.shutdown()
