# shellcheck shell=bash
# What a release is made of. Shared by the action, which uses releases, and scripts/release-archive, which makes them.

source_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$source_root/Cargo.toml")

# macOS has shasum only.
if command -v sha256sum >/dev/null; then sha256=(sha256sum); else sha256=(shasum -a 256); fi

digest_of_stdin() {
  "${sha256[@]}" | cut -d ' ' -f 1
}

# Tells this tree from any other commit's with no help from git or the runner: the action arrives without .git,
# and `github.action_ref` is empty or wrong when it is local or nested.
source_digest() (
  cd "$source_root" || exit
  find . \( -name .git -o -name node_modules -o -name .env -o -path ./target -o -path ./dist -o -path ./reports \) -prune \
    -o -type f -print0 | LC_ALL=C sort -z | xargs -0 "${sha256[@]}" | digest_of_stdin
)

# archive_name PLATFORM: takes a Rust target, or the output of `uname -sm`.
archive_name() {
  local arch os
  case $1 in
    *x86_64*) arch=x86_64 ;;
    *aarch64* | *arm64*) arch=aarch64 ;;
    *) return 1 ;;
  esac
  case $1 in
    *[Ll]inux*) os=linux ;;
    *[Dd]arwin*) os=macos ;;
    *) return 1 ;;
  esac
  echo "lab-ci-$version-$arch-$os.tar.gz"
}

host_target() {
  (cd "$source_root" && rustc --print host-tuple)
}

# build_binary PROFILE TARGET TARGET_DIR DESTINATION: static on Linux. Naming the target keeps that flag off build scripts.
build_binary() {
  local profile=$1 target=$2 flags='' source
  [[ $target != *linux* ]] || flags='-C target-feature=+crt-static'
  source=$(source_digest)
  (cd "$source_root" && LAB_SOURCE_SHA256=$source RUSTFLAGS=$flags \
    cargo build --profile "$profile" --locked --bin lab-ci --target "$target" --target-dir "$3")
  cp "$3/$target/$profile/lab-ci" "$4"
}
