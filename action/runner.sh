# shellcheck shell=bash
# Talking to the Actions runner. Sourced by each step's script.
set -euo pipefail

# annotate LEVEL MESSAGE: the message stays one line of text, whatever an input put in it.
annotate() {
  local message=${2//'%'/%25}
  message=${message//$'\r'/%0D}
  echo "::$1 title=lab-ci::${message//$'\n'/%0A}"
}

# fail MESSAGE
fail() {
  annotate error "$1"
  exit 1
}

# set_output NAME VALUE
set_output() {
  [[ $2 != *[$'\r\n']* ]] || fail "The $1 cannot hold a line break."
  printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}
