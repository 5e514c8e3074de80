"""robomimic and LeRobot read our datasets with their own loaders. `make test-formats` installs them."""

import os
from pathlib import Path

import numpy as np
import pytest

from srb.datasets import store
from srb.workflows.dataset import export
from tests.support.demos import collect_pictures, read_demos

os.environ["HF_HUB_OFFLINE"] = "1"
IMAGES = ["image_front", "image_wrist"]


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("packed", [True, False])
def test_robomimic_reads_it_packed_or_in_parts(monkeypatch, packed):
    from robomimic.utils import file_utils, obs_utils
    from robomimic.utils.dataset import SequenceDataset

    if not packed:
        monkeypatch.setattr(store, "free_bytes", lambda _: 0)
    path = str(collect_pictures())
    obs_utils.initialize_obs_utils_with_obs_specs({"obs": {"low_dim": ["vector"], "rgb": IMAGES}})
    assert file_utils.get_env_metadata_from_dataset(path)["env_name"] == "srb_real/cameras"
    shapes = file_utils.get_shape_metadata_from_dataset(path)
    assert (shapes["ac_dim"], list(shapes["all_shapes"]["image_front"])) == (2, [3, 48, 64])
    for mask, demo in zip(("train", "valid"), read_demos(), strict=True):
        keys = ("actions", "rewards", "dones")
        loaded = SequenceDataset(
            path, ["vector", *IMAGES], keys, filter_by_attribute=mask, load_next_obs=True
        )
        assert len(loaded) == 5
        for step in range(5):
            sample = loaded[step]
            for key in keys:
                np.testing.assert_allclose(sample[key][0], demo[key][step])
            for group in ("obs", "next_obs"):
                for key, value in sample[group].items():
                    np.testing.assert_equal(value[0], demo[f"{group}/{key}"][step])


def test_robomimic_trains_on_it():
    import torch
    from robomimic.algo import algo_factory
    from robomimic.config import config_factory
    from robomimic.utils import file_utils, obs_utils, train_utils

    config = config_factory("bc")
    with config.values_unlocked():
        config.train.data = str(collect_pictures())
        config.observation.modalities.obs.low_dim = ["vector"]
        config.algo.optim_params.policy.learning_rate.initial = 1e-3
    obs_utils.initialize_obs_utils_with_config(config)
    shapes = file_utils.get_shape_metadata_from_dataset(config.train.data, ["vector"])
    data, _ = train_utils.load_data_for_training(config, ["vector"])
    model = algo_factory("bc", config, shapes["all_shapes"], shapes["ac_dim"], torch.device("cpu"))
    loader = torch.utils.data.DataLoader(data, batch_size=10)
    losses = [train_utils.run_epoch(model, loader, epoch)["Loss"] for epoch in range(60)]
    assert losses[-1] < 0.8 * losses[0]


def test_lerobot_reads_the_export():
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    export(collect_pictures(), "lerobot", Path("out"))
    loaded = LeRobotDataset("srb/cameras", root="out")
    assert (loaded.num_episodes, len(loaded), loaded.fps) == (2, 10, 30)
    for number, demo in enumerate(read_demos()):
        for step in range(5):
            frame = loaded[5 * number + step]
            pixels = (frame["observation.images.front"].permute(1, 2, 0) * 255).round()
            np.testing.assert_equal(pixels.numpy(), demo["obs/image_front"][step])
            np.testing.assert_equal(frame["observation.state"].numpy(), demo["obs/vector"][step])
            np.testing.assert_equal(frame["action"].numpy(), demo["actions"][step])
            assert float(frame["measured_time"]) == pytest.approx(demo["times/observed"][step], abs=1e-6)
            assert (frame["episode_index"], frame["next.done"]) == (number, step == 4)
