#!/usr/bin/env bash
# Builds lab-ci from the action's own source, unless the cache has just restored it.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"
# shellcheck source=action/release.sh
source "$GITHUB_ACTION_PATH/action/release.sh"

[[ ! -x $LAB_CI ]] || exit 0
command -v cargo >/dev/null ||
  fail "This ref of the action has no release, and building it needs Rust. Install Rust, use a released tag, or set the input binary."
# The quick profile, since a job waits for this.
build_binary release "$(host_target)" "${LAB_TARGET_DIR:-$RUNNER_TEMP/lab-ci/target}" "$LAB_CI"
