# Publishes the binaries and npm packages of a version tag, and moves the major tag that workflows use.
# Every job is safe to run again. See docs/releasing.md.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

env:
  # The same as in ci.yml.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  ci:
    uses: ./.github/workflows/ci.yml
    permissions:
      contents: read

  self-test:
    uses: ./.github/workflows/self-test.yml
    permissions:
      contents: read

  build:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: x86_64-apple-darwin }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: scripts/release-archive "$TARGET"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: archive-${{ matrix.target }}
          path: dist/*.tar.gz
          if-no-files-found: error
          overwrite: true

  publish:
    needs: [ci, self-test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # for the release
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: archive-*
          path: dist
          merge-multiple: true
      - run: scripts/release-archive --sums
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: .github/publish-release.sh "$GITHUB_REF_NAME" dist

  # After the release, because the macOS binaries fetch their sandbox's agent from it.
  npm:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    permissions:
      contents: read
      id-token: write # for provenance and trusted publishing
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
          package-manager-cache: false
      - name: Pack the release's own binaries
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download "$GITHUB_REF_NAME" --dir dist
          cd dist
          sha256sum --check --strict SHA256SUMS
          for archive in *.tar.gz; do
            tar -xzf "$archive" lab-ci
            ../scripts/npm-packages lab-ci npm
          done
      # As a trusted publisher, with no token. The first release is published by hand: see docs/releasing.md.
      - name: Publish the packages
        run: npm/publish.sh dist/npm --provenance

  major-tag:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write # for the tag
    steps:
      - name: Move the major tag, unless a later release has it
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          major=${GITHUB_REF_NAME%%.*}
          newest=$(gh release list --limit 1000 --exclude-drafts --exclude-pre-releases --json tagName --jq '.[].tagName' |
            grep "^$major\." | sort --version-sort | tail -n 1)
          [[ $newest == "$GITHUB_REF_NAME" ]] || exit 0
          if current=$(gh api "repos/$GH_REPO/git/ref/tags/$major" --jq .object.sha); then
            [[ $current != "$GITHUB_SHA" ]] || exit 0
            request=(--method PATCH "repos/$GH_REPO/git/refs/tags/$major" -F force=true)
          else
            request=("repos/$GH_REPO/git/refs" -f "ref=refs/tags/$major")
          fi
          gh api --silent "${request[@]}" -f "sha=$GITHUB_SHA" || {
            echo "::error::GitHub refused to move $major. The release is published; docs/releasing.md says how to move the tag."
            exit 1
          }
