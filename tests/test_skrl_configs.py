"""Where the config of a skrl or an RSL-RL checkpoint is found."""

import json
from pathlib import Path

import pytest

from srb.checkpoints.configs import agent_config
from srb.checkpoints.family import Checkpoint
from srb.settings.errors import UserError

SECTION = {"models": {"size": 1}, "agent": {"class": "PPO"}}


def found(checkpoint, files, **artifact):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return agent_config(Checkpoint(Path(checkpoint), "skrl_ppo", **artifact))


@pytest.mark.parametrize("checkpoint", ["run/checkpoints/agent_1.pt", "run/model_1.pt"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run/.hydra/config.yaml", {"agent": SECTION, "env": {"limit": "inf"}}),
        ("run/config.yaml", SECTION),
        ("run/config.yml", {"agent_cfg": SECTION}),
        ("run/params/agent.yaml", SECTION),
        ("run/metadata.json", {"run": {"agent_cfg": SECTION}, "token": "<redacted>"}),
    ],
)
def test_the_agents_section_is_found(checkpoint, name, content):
    assert found(checkpoint, {name: content}) == (Path(name), SECTION)


def test_hydras_config_comes_before_the_snapshot():
    files = {
        "run/.hydra/config.yaml": {"agent": SECTION},
        "run/metadata.json": {"run": {"agent_cfg": {"a": 1}}},
    }
    assert found("run/model_1.pt", files)[1] == SECTION


def test_the_config_of_another_run_is_not_taken():
    with pytest.raises(UserError, match="no config with it"):
        found("run/other/model_1.pt", {"run/config.yaml": SECTION})


def test_an_artifact_has_only_the_config_that_it_bundles():
    with pytest.raises(UserError, match="no config with it"):
        found("run/model_1.pt", {"run/metadata.json": {"run": {"agent_cfg": SECTION}}}, artifact=Path("run"))


@pytest.mark.parametrize(
    "marker", ["inf", "-inf", "nan", "a <redacted> b", "<recursive dict>", "<truncated list>"]
)
def test_a_sanitised_config_is_refused(marker):
    with pytest.raises(UserError, match=r"sanitised snapshot: layers\.1\.size"):
        found("run/model_1.pt", {"run/config.yaml": {"layers": [1, {"size": marker}]}})


def test_python_tags_are_read_and_not_run():
    text = """
    sizes: !!python/tuple [1, 1e-4]
    activation: !!python/name:torch.nn.ELU ''
    call: !!python/object/apply:os.mkdir [ran]
    ordered: !!python/object/apply:collections.OrderedDict [[[key, 2]]]
    """
    _, config = found("run/model_1.pt", {"run/params/agent.yaml": text})
    assert config == {
        "sizes": [1, 1e-4],
        "activation": "torch.nn.ELU",
        "call": ["ran"],
        "ordered": {"key": 2},
    }
    assert not Path("ran").exists()
