#!/usr/bin/env bash
# Names the old version for `--against`, and fetches its commit if the checkout lacks it. No plugin has run yet.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"

old=${INPUT_AGAINST:-$BASE_COMMIT}
# The next step tells of a folder that is not there.
{ [[ -n $old && $old != none && $old != false ]] && cd -- "$INPUT_WORKING_DIRECTORY" 2>/dev/null; } || exit 0

if [[ $old == published || $old == npm:* || -e $old ]]; then
  set_output old "$old"
  exit 0
fi

if ! git rev-parse --git-dir &>/dev/null; then
  [[ -z $INPUT_AGAINST ]] || fail "The input against is '$old', and the working directory is in no git checkout."
  annotate notice "There is no git checkout, so nothing is compared with the base commit."
  exit 0
fi

commit_of() {
  git rev-parse --verify --quiet --end-of-options "$1^{commit}"
}

# fetch DEPTH REF...: a clone that is whole stays so.
fetch() {
  local options=(--quiet --no-tags --no-recurse-submodules) header=http.$GITHUB_SERVER_URL/.extraheader
  [[ $(git rev-parse --is-shallow-repository) == false ]] || options+=("--depth=$1")
  # In variables, so that the token is in no file and no command line. The empty value drops the checkout's own header.
  GIT_TERMINAL_PROMPT=0 GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0='' GIT_CONFIG_KEY_1=$header \
    GIT_CONFIG_VALUE_1="AUTHORIZATION: basic $(printf 'x-access-token:%s' "$FETCH_TOKEN" | base64 | tr -d '\n')" \
    git fetch "${options[@]}" --end-of-options origin "${@:2}"
}

if [[ -n $INPUT_AGAINST ]]; then
  # With a colon, git would write a ref of that name.
  if ! commit_of "$old" >/dev/null; then
    { [[ $old != *:* ]] && fetch 1 "${old#origin/}"; } || fail "The input against is '$old', which is no folder, file or ref that can be fetched."
    old=$(commit_of FETCH_HEAD)
  fi
  set_output old "$old"
  exit 0
fi

head=$(commit_of HEAD) || exit 0
# A shallow clone hides a commit's parents, but not its text.
mapfile -t parents < <(git cat-file commit "$head" | sed -n '/^$/q; s/^parent //p')
if [[ $GITHUB_REF == refs/pull/*/merge && $head == "$GITHUB_SHA" && ${#parents[@]} == 2 ]]; then
  # The usual checkout is a merge into the base, whose branch may have moved since the event.
  old=${parents[0]}
  commit_of "$old" >/dev/null || fetch 1 "$old" || annotate warning "The base commit could not be fetched."
else
  # What the base has gained since the branch began is no change of the branch's.
  git merge-base "$old" "$head" &>/dev/null || fetch 200 "$old" "$head" || true
  if ! old=$(git merge-base "$old" "$head" 2>/dev/null); then
    annotate warning "The commit at which this branch began could not be found, so nothing is compared."
    exit 0
  fi
fi

if [[ $old == "$head" ]]; then
  annotate notice "The checkout is the base itself, so nothing is compared."
else
  set_output old "$old"
fi
