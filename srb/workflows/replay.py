"""`srb real_agent replay-twin`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from srb.contract.inputs import Array
from srb.recording.run_log import LOG_NAME, Record
from srb.recording.tally import Tally, tally_run
from srb.recording.tracks import FRAMES, Track, channel_units, read_tracks
from srb.recording.viewer import check_destination, show
from srb.recording.walker import Walker, walker_of
from srb.reports.extras import BASELINE_NAME, GHOST_NAME, ROLLOUT_NAME, kept_ghost
from srb.settings.errors import UserError, require
from srb.validation.alignment import Difference, WalkerDifference, aligned
from srb.validation.srb_session import as_ours
from srb.workflows.ghost import simulate_ghost

Tracks = Mapping[int, Track]


def replay_twin(
    session: Path,
    baseline: Path | None = None,
    save: Path | None = None,
    checkpoint: str | Path | None = None,
    on_ready: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Show a run and its simulation together until the viewer is closed, or `save` that to a file.

    Returns where they part, and gives that to `on_ready` before the viewer opens.
    """
    require("rerun", "view", "A replay")
    _check_destination(save, [session / ROLLOUT_NAME, session / BASELINE_NAME, *filter(None, [baseline])])
    with TemporaryDirectory(prefix="srb-replay-") as name:
        scratch = Path(name)
        folder = as_ours(session, scratch / "srb")
        tally, real = tally_run(folder), read_tracks(folder)
        if not real:
            raise UserError(f"The run in {session} has no steps to replay.")
        walker = walker_of(tally.header)
        if baseline:
            from srb.recording.rerun_reader import read_rollout

            joints = walker.joints if walker else ()
            simulated: Tracks = read_rollout(baseline, channel_units(tally.header), joints).tracks
        else:
            simulated = _own_starts(folder, tally, checkpoint, scratch)
        replay = save or scratch / "replay.rrd"
        result: dict[str, Any] = {
            "episodes": _write(replay, tally.header, walker, real, simulated),
            "replay": save and str(save),
        }
        if walker:
            result["robot"] = walker.robot
        if on_ready:
            on_ready(result)
        if not save:
            show(replay, scratch)
    return result


def _check_destination(save: Path | None, sources: list[Path]) -> None:
    check_destination(save)
    if save and save.resolve() in {source.resolve() for source in sources}:
        raise UserError(
            f"--save would overwrite {save}, which is one of the two recordings. Name a new file."
        )


def _own_starts(folder: Path, tally: Tally, checkpoint: str | Path | None, scratch: Path) -> Tracks:
    if (ghost := kept_ghost(folder, tally)) and ghost.header["whole"]:
        return read_tracks(folder / GHOST_NAME)
    try:
        if not simulate_ghost(folder, tally, scratch, checkpoint):
            raise UserError(f"{folder / LOG_NAME} has no starts that the simulator can take.")
    except UserError as error:
        raise UserError(
            f"{error} A replay needs the run's starts and its policy, which --checkpoint can name, "
            "or --baseline with the baseline.rrd of `srb agent eval`."
        ) from None
    return read_tracks(scratch)


def _write(
    path: Path, header: Record, walker: Walker | None, real: Tracks, simulated: Tracks
) -> list[dict[str, Any]]:
    from srb.recording.rerun_file import GAP_S, Side, identity, layout_for, recording

    (app_id, name), episodes = identity(header, "real"), []
    with recording(
        path, app_id, f"{name}-replay", layout_for(header, ["real", "sim"], _places(real))
    ) as stream:
        solid, ghost = Side(stream, "real", header), Side(stream, "sim", header)
        for ep, track in real.items():
            start_s = max(solid.end_s, ghost.end_s) + GAP_S
            solid.begin(ep, start_s)
            solid.add(track)
            result: dict[str, Any] = {"ep": ep, "starts_at_s": start_s, "compared": False}
            episodes.append(result)
            ghost.begin(ep, start_s)
            if (other := simulated.get(ep)) is None:
                ghost.hide()
                continue
            other = other[other.t <= track.t[-1] + 1e-6]
            if track.has_poses and other.has_poses:
                difference = Difference.between(track, other := aligned(other, track))
                solid.plot("difference/position", difference.t, difference.position_m)
                solid.plot("difference/heading", difference.t, difference.heading_degrees)
                farthest_m = float(difference.position_m.max())
                result |= {"compared": True, "parting": difference.parting(), "farthest_m": farthest_m}
            elif walker and track.is_walker and other.is_walker:
                strides = WalkerDifference.between(track, other := aligned(other, track), walker.joints)
                for gap, values in strides.gaps.items():
                    solid.plot(f"difference/{gap.partition('_')[0]}", strides.t, values)
                widest = {gap: float(abs(values).max()) for gap, values in strides.gaps.items()}
                result |= {"compared": True, "parting": strides.parting(), "widest": widest}
            ghost.add(other)
    return episodes


def _places(tracks: Tracks) -> list[Array]:
    return [track.columns[frame][:, :3] for track in tracks.values() if track.has_poses for frame in FRAMES]
