#!/usr/bin/env bash
# Puts lab-ci on the PATH: the caller's binary, or this source's release. With neither, it sets `build-key`.
# shellcheck source=action/runner.sh
source "$GITHUB_ACTION_PATH/action/runner.sh"
# shellcheck source=action/release.sh
source "$GITHUB_ACTION_PATH/action/release.sh"

release_url=${LAB_RELEASE_URL:-https://github.com/gitdamnit/opencode-plugin-lab/releases/download}/v$version

# install_in NAME: the path is the same in every job, because the Actions cache restores only to the path it saved.
install_in() {
  bin=$RUNNER_TEMP/lab-ci/$1
  mkdir -p "$bin"
  echo "$bin" >>"$GITHUB_PATH"
  set_output binary "$bin/lab-ci"
}

download() {
  curl --fail --silent --show-error --location --proto-redir =https --retry 3 --connect-timeout 20 --max-time 300 \
    --output "$downloads/$1" "$release_url/$1"
}

if [[ -n $INPUT_BINARY ]]; then
  [[ -f $INPUT_BINARY ]] || fail "The input binary is '$INPUT_BINARY', which is not a file."
  install_in "local-$(digest_of_stdin <"$INPUT_BINARY")"
  # A copy, since a binary that came from an artifact has lost its permissions.
  [[ -x $bin/lab-ci ]] || install -m 755 -- "$INPUT_BINARY" "$bin/lab-ci"
  exit
fi

archive=$(archive_name "$(uname -sm)") || fail "lab-ci runs on Linux and macOS, on x86_64 and arm64. This is $(uname -sm)."
source=$(source_digest)
install_in "$source"
[[ ! -x $bin/lab-ci ]] || exit 0

downloads=$(mktemp -d "$RUNNER_TEMP/lab-ci-download.XXXXXX")
trap 'rm -rf "$downloads"' EXIT
if download SOURCE_SHA256 && [[ $(<"$downloads/SOURCE_SHA256") == "$source" ]] && download SHA256SUMS && download "$archive"; then
  grep -qxF "$(digest_of_stdin <"$downloads/$archive")  $archive" "$downloads/SHA256SUMS" ||
    fail "$archive does not match its checksum in the release's SHA256SUMS, so it was not run."
  tar -xzf "$downloads/$archive" -C "$bin" lab-ci
  echo "Installed $archive; its checksum is right."
else
  echo "No release of exactly this source could be downloaded, so lab-ci is built from it."
  set_output build-key "${archive%.tar.gz}-$source"
fi
