"""Draws the shipped recovery on each terrain that has a shape: as it starts, on its way, and at the end."""

import argparse
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from srb.checkpoints.loader import load_model

TERRAINS, STEPS, WIDTH, HEIGHT, SEED = (
    ("rough", "slope", "stairs", "pipes", "plates"),
    (0, 45, 300),
    240,
    170,
    7,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--model", default="recovery")
    given = parser.parse_args()
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    import mujoco

    from srb.sim.recovery_env import RecoveryEnv

    sheet = Image.new("RGB", (WIDTH * len(TERRAINS), HEIGHT * len(STEPS)))
    for column, terrain in enumerate(TERRAINS):
        env = RecoveryEnv(terrain=terrain, start="back")
        source, robots = load_model(given.model, env.task, env.contract).source, env.robots(1)
        env.drop(robots, [SEED])
        model, camera = robots.model, mujoco.MjvCamera()
        shades = np.random.default_rng(0).uniform(0.65, 0.9, (model.ngeom, 1))
        model.geom_rgba[:, :3] = np.where(model.geom_bodyid[:, None] > 0, (1.0, 0.5, 0.1), shades)
        model.vis.headlight.ambient, model.vis.headlight.diffuse = (0.25,) * 3, (0.8,) * 3
        model.stat.extent, camera.distance, camera.azimuth, camera.elevation = 20.0, 1.35, 60, -25
        with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
            for step in range(STEPS[-1] + 1):
                if step in STEPS:
                    mujoco.mj_forward(model, data := robots.physics.get_data(0))
                    camera.lookat = data.qpos[:3]
                    renderer.update_scene(data, camera)
                    frame = Image.fromarray(renderer.render())
                    words = f"{terrain}, {robots.time_s[0]:.1f} s"
                    ImageDraw.Draw(frame).text(
                        (6, 4), words, "black", font_size=15, stroke_width=2, stroke_fill="white"
                    )
                    sheet.paste(frame, (column * WIDTH, STEPS.index(step) * HEIGHT))
                robots.step(np.array([source.act(robots.observe()[0])]))
    sheet.save(given.picture, optimize=True)
