#!/usr/bin/env bash
# Installs a built wheel, and then the git checkout, in a clean environment, and runs the README's three
# lines in an empty folder with each. Usage: check_packaging.sh PYTHON, where PYTHON has `build`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" -m build --outdir "$work/dist" "$root" >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
"$1" -m venv "$work/env"
export PATH="$work/env/bin:$PATH"

# Python 3.11's own pip takes a git+file URL after a name only with a host.
for source in "file://$(echo "$work"/dist/*.whl)" "git+file://localhost$root"; do
    echo "== $source"
    pip uninstall --quiet --yes srb-real 2>/dev/null
    pip install --quiet --constraint "$root/requirements.lock" "srb-real[ros,sim] @ $source"
    cd "$(mktemp -d -p "$work")"
    srb real_agent gen --env waypoint_navigation env.robot=leo_rover --hardware ros_cmd_vel ros_tf ros_mw
    srb real_agent gen --env waypoint_navigation --check
    # The limits are for a robot; a busy build machine must not trip them.
    ${SANDBOX:-} srb real_agent rehearse --spec waypoint_navigation \
        safety.guard_silence_s=5 hardware.ros_tf.max_transform_age_s=5
done
