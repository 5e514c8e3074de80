"""SBX, whose algorithms have the interface of Stable-Baselines3."""

from pathlib import Path

from stable_baselines3.common.save_util import load_from_zip_file

from srb.learning.learners import sb3


class OffPolicy(sb3.OffPolicy):
    def take_weights(self, path: Path) -> None:
        data, _, _ = load_from_zip_file(path, device="cpu")
        assert data
        ours, theirs = self.model.policy.actor_state, data["policy"].actor_state
        # Only the numbers: with the other's functions, acting would be compiled again.
        fields = {name: getattr(theirs, name) for name in ("params", "batch_stats") if hasattr(ours, name)}
        self.model.policy.actor_state = ours.replace(**fields)


class Td3(OffPolicy):
    SETTINGS = sb3.Td3Settings


LEARNERS = {
    **dict.fromkeys(("sbx_crossq", "sbx_sac", "sbx_tqc"), OffPolicy),
    **dict.fromkeys(("sbx_ddpg", "sbx_td3"), Td3),
    "sbx_ppo": sb3.OnPolicy,
}
