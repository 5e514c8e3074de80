#!/usr/bin/env bash
# Installs srb-real as its users do, and runs it outside the checkout.
# Usage: check_packaging.sh PYTHON, where PYTHON has uv. $PYTHON_3_10 may name a Python 3.10.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$1
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
cd "$work"

uv() { "$python" -m uv --quiet "$@"; }
fail() { echo "$*" >&2; exit 1; }
# The limits are for a robot; a busy build machine must not trip them.
export PATIENT="safety.guard_silence_s=20 safety.hold_age_s=20 safety.connect_timeout_s=30 hardware.ros_tf.max_transform_age_s=20"

install_base() {
    local old=${PYTHON_3_10:-$(uv python find --no-project 3.10 2>/dev/null || true)}
    if [[ ! $old ]]; then
        micromamba create --yes --quiet --prefix "$work/3.10" --channel conda-forge python=3.10 >/dev/null
        old=$work/3.10/bin/python
    fi
    "$old" -m venv base
    # An old pip takes a git+file URL after a name only with a host.
    base/bin/pip install --quiet --no-compile "srb-real @ git+file://localhost$root"
}
install_base &
installing=$!

echo "== The wheel, with [ros,sim]: the README's three lines"
uv build --out-dir dist "$root"
uv venv --python "$python" full
uv pip install --python full --constraint "$root/requirements.lock" "$(echo dist/*.whl)[ros,sim]"
mkdir demo
(
    cd demo
    PATH=$work/full/bin:$PATH
    srb real_agent gen --env waypoint_navigation env.robot=leo_rover --hardware ros_cmd_vel ros_tf ros_mw
    srb real_agent gen --env waypoint_navigation --check
    ${SANDBOX:-} srb real_agent rehearse --spec waypoint_navigation --episodes 1 $PATIENT
)

for version in 3.10 3.12; do
    echo "== The base install resolves to wheels for 64-bit Arm, on Python $version"
    uv pip compile --python "$python" --python-version $version --python-platform aarch64-manylinux_2_28 \
        --only-binary :all: --output-file "arm-$version.txt" "$root/pyproject.toml"
    grep -q '^onnxruntime==' "arm-$version.txt" || fail "It has no ONNX Runtime."
done

echo "== The last commit, by pip and a git URL, with no extra, on Python 3.10: the shipped policy drives the twin"
wait $installing
if base/bin/pip list | grep -Ei '^(torch|mujoco|rerun)'; then fail "The base install must not have those."; fi
${SANDBOX:-} bash -euo pipefail <<'END'
exec 3< <(exec full/bin/srb real_agent twin)
trap "kill $!" EXIT
eval "$(grep --max-count 1 'export ROS_DOMAIN_ID' <&3 || echo false)"
# A validation also writes the reports. On a twin it exits with 4.
base/bin/srb real_agent validate --spec waypoint_navigation --episodes 1 --yes --json $PATIENT >summary.json </dev/null || true
END
base/bin/python - <<'END'
import json, pathlib, sys
summary = json.loads(pathlib.Path("summary.json").read_text())
assert sys.version_info[:2] == (3, 10), sys.version
assert summary["complete"] and summary["criterion_a"]["status"] == "pass", summary
assert pathlib.Path(summary["session_dir"], "report.html").exists()
END

echo "== The same with no Cyclone DDS, as on Arm with no ROS: it says what a robot needs, and reads runs and models"
base/bin/pip uninstall --quiet --yes cyclonedds
refusal=$(${SANDBOX:-} base/bin/srb real_agent doctor --env waypoint_navigation 2>&1 || true)
echo "$refusal"
[[ $refusal == *Error:*ROS* && $refusal != *Traceback* ]] || fail "That is no help."
base/bin/srb real_agent compare logs/real_validation/*/2* demo/logs/real_validation/*/2*
base/bin/srb model inspect waypoint_navigation
