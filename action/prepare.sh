#!/usr/bin/env bash
# Checks the inputs, and names this leg's artifact, comment and cache.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"
# shellcheck source=action/release.sh
source "$GITHUB_ACTION_PATH/action/release.sh"

# The result, unless lab-ci gets as far as giving one.
[[ $INPUT_COMMAND == install ]] || set_output result error

[[ $INPUT_COMMAND =~ ^(run|merge|install)$ ]] || fail "The input command is '$INPUT_COMMAND', not run, merge or install."
# Were `strict: yes` read as false, the run could be green by mistake.
for input in "allow-remote=$INPUT_ALLOW_REMOTE" "cache=$INPUT_CACHE" "comment=$INPUT_COMMENT" "strict=$INPUT_STRICT" \
  "upload-artifact=$INPUT_UPLOAD_ARTIFACT"; do
  [[ ${input#*=} =~ ^(true|false)$ ]] || fail "The input ${input%%=*} is '${input#*=}', not true or false."
done
[[ $INPUT_ARTIFACT_NAME != *[\":\<\>\|\*\?\\/]* ]] || fail 'The input artifact-name cannot hold any of " : < > | * ? \ /'
[[ $INPUT_SHARD =~ ^([0-9]+/[0-9]+)?$ ]] || fail "The input shard is '$INPUT_SHARD', not of the form I/N."

short_digest() {
  printf '%s\n' "$@" | digest_of_stdin | cut -c 1-10
}

leg=$(short_digest "$GITHUB_WORKFLOW" "$GITHUB_JOB" "$LEG" "$INPUT_OPENCODE" "$INPUT_SHARD" "$INPUT_ARTIFACT_NAME")
label=$GITHUB_JOB
[[ -z $INPUT_SHARD ]] || label=shard-${INPUT_SHARD/\//-of-}
set_output artifact-name "${INPUT_ARTIFACT_NAME:-lab-ci-$label-$leg}"
set_output comment-key "$leg"
set_output cache-dir "${LAB_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/lab-ci}"
# With the month in it, a job that follows `latest` does not carry every old host along for ever.
set_output hosts-prefix "lab-ci-hosts-$version-$RUNNER_OS-$RUNNER_ARCH-$(date -u +%Y-%m)-$(short_digest "$INPUT_OPENCODE")-"
