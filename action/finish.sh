#!/usr/bin/env bash
# Removes the containers of a run that was killed, and names the cached hosts by what they are.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"
# shellcheck source=action/release.sh
source "$GITHUB_ACTION_PATH/action/release.sh"

"$LAB_CI" stop || annotate warning "lab-ci stop failed, so a container may be left."

[[ -d $LAB_CACHE_DIR/hosts ]] || exit 0
cd -- "$LAB_CACHE_DIR" || exit
set_output hosts-key "$HOSTS_PREFIX$(printf '%s\n' hosts/* tools/* | digest_of_stdin)"
