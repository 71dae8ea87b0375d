#!/usr/bin/env bash
# Turns the inputs into arguments and becomes lab-ci, which writes the summary, annotations and outputs itself.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"

# lab-ci replaces this when it has a report.
set_output result error

[[ -d $INPUT_WORKING_DIRECTORY ]] || fail "The input working-directory is '$INPUT_WORKING_DIRECTORY', which is not a folder."
cd -- "$INPUT_WORKING_DIRECTORY" || exit
args=("$INPUT_COMMAND")

# option NAME VALUE: joined by `=`, so that no value is read as another option.
option() {
  [[ -z $2 ]] || args+=("--$1=$2")
}

option out "$INPUT_OUT"
if [[ -e $INPUT_BASELINE ]]; then
  # A copy, as the baseline may be the very report that this run replaces.
  baseline=$(mktemp "$RUNNER_TEMP/lab-ci-baseline.XXXXXX")
  [[ ! -d $INPUT_BASELINE ]] || INPUT_BASELINE+=/test-report.json
  cp -- "$INPUT_BASELINE" "$baseline"
  option baseline "$baseline"
  set_output baseline "$baseline"
elif [[ -n $INPUT_BASELINE ]]; then
  annotate notice "There is no baseline at '$INPUT_BASELINE', so nothing is compared."
fi

if [[ $INPUT_COMMAND == merge ]]; then
  exec "$LAB_CI" "${args[@]}" -- "$INPUT_SHARDS"
fi

option manifest "$INPUT_MANIFEST"
option profile "$INPUT_PROFILE"
option opencode "$(tr -s '\n' , <<<"$INPUT_OPENCODE" | sed 's/ *, */,/g; s/^,//; s/,$//')"
option config "$INPUT_CONFIG"
option tier "$INPUT_TIER"
option suite "$INPUT_SUITE"
option sandbox "$INPUT_SANDBOX"
option shard "$INPUT_SHARD"
option against "$AGAINST"
[[ $INPUT_STRICT == false ]] || args+=(--strict)
[[ $INPUT_ALLOW_REMOTE == false ]] || args+=(--allow-remote)
args+=(--)
while read -r plugin; do
  [[ -z $plugin ]] || args+=("$plugin")
done <<<"$INPUT_PLUGINS"
exec "$LAB_CI" "${args[@]}"
