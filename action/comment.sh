#!/usr/bin/env bash
# Posts or updates the comment. Whatever happens here, the verdict stays as it is.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"

args=("--key=$COMMENT_KEY")
if [[ -n $BUNDLE ]]; then args+=("--out=$BUNDLE"); else args+=(--no-report); fi
[[ -z $BASELINE ]] || args+=("--baseline=$BASELINE")
"$LAB_CI" comment "${args[@]}" || annotate warning "No comment was posted."
