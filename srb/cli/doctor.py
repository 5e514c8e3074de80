"""`srb real_agent doctor`."""

from typing import Annotated, Any

from typer import Option

from srb.cli import gen
from srb.cli import options as o
from srb.cli.output import report
from srb.settings.errors import Exit

Result = dict[str, Any]
MOST_FRAMES = 6


def doctor(
    env: Annotated[
        str | None,
        Option(
            "--env", "--task", "-e", metavar="ID", help="Without it, list the topics and draft a profile."
        ),
    ] = None,
    overrides: o.Overrides = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    transport: o.Transport = "auto",
    json: o.Json = False,
) -> None:
    """Check the live robot; send no command."""
    from srb.workflows.doctor import doctor, survey
    from srb.workflows.options import RobotOptions

    robot = RobotOptions(overrides or (), hardware or (), profile, transport)
    if env is None:
        report(lambda: survey(robot), describe_survey, json)
    else:
        gen.generate_if_missing(env, overrides or (), hardware or (), json, Exit.FAILED)
        report(lambda: doctor(env, robot), describe_checkup, json)


def describe_survey(result: Result) -> str:
    lines = [f"ROS domain {result['domain']}"]
    width = max((len(one["topic"]) for one in result["topics"]), default=0)
    for heading, publishes in (("Subscribed to:", False), ("Published:", True)):
        if topics := [one for one in result["topics"] if one["publishes"] == publishes]:
            lines += [heading, *(f"  {one['topic']:{width}}  {_contents(one)}" for one in topics)]
    if result["profile"]:
        lines += [
            "If that is your robot, check these lines and save them as profiles/my_robot.yaml:",
            f"\n{result['profile']}\n",
            "Then: srb real_agent doctor --env waypoint_navigation --profile my_robot",
        ]
    elif result["topics"]:
        lines.append("Nothing takes a Twist, so there is no wheeled base to draft a profile for.")
        lines.append("To check a robot against a task: srb real_agent doctor --env ID")
    return "\n".join(lines + _findings(result))


def _contents(topic: Result) -> str:
    frames = [f"{parent}→{child}" for parent, child in topic["frames"]]
    shown = frames if len(frames) <= MOST_FRAMES else [*frames[:MOST_FRAMES], "..."]
    return f"{topic['type']}  {', '.join(shown)}".rstrip()


def describe_checkup(result: Result) -> str:
    lines, carriers = [f"ROS domain {result['domain']}"], result["carriers"]
    for carrier in sorted(set(carriers.values())):
        lines.append(
            f"Through {carrier}: {', '.join(name for name in carriers if carriers[name] == carrier)}"
        )
    lines += [
        f"Input {one['name']}: {one['rate_hz']:.3g} Hz; holds at {one['hold_age_s']:.2f} s old, "
        f"stops at {one['fault_age_s']:.2f} s"
        for one in result["inputs"]
    ]
    lines += _findings(result)
    if reasons := result["not_hardware_because"]:
        lines.append(f"Not hardware: this is {' and '.join(reasons)}.")
    return "\n".join([*lines, "Not ready to arm." if result["exit_code"] else "Ready to arm."])


def _findings(result: Result) -> list[str]:
    return [
        f"{one['level'].capitalize()} [{one['check']}] {one['topic']}: {one['problem']}. {one['remedy']}."
        for one in result["findings"]
    ]
