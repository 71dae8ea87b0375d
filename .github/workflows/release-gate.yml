# For plugin repositories: tests the tagged commit in full, gates its tarball, and hands that tarball on.
name: Release gate

on:
  workflow_call:
    inputs:
      working-directory:
        description: The plugin's folder.
        type: string
        default: .
      manifest:
        description: The manifest file, if it is not the working directory's own.
        type: string
        default: ""
      plugin:
        description: Which plugin to release, when the manifest has several.
        type: string
        default: ""
      opencode:
        description: Exact OpenCode versions to test and to require, separated by commas. By default the manifest's.
        type: string
        default: ""
      strict:
        description: Whether warnings fail.
        type: boolean
        default: false
      require-tag:
        description: Whether the commit needs a tag that matches the package's version.
        type: boolean
        default: true
      min-coverage:
        description: The least percentage of the plugin's functions that must have run. 0 demands none.
        type: number
        default: 0
      artifact:
        description: The name of the artifact that holds the tarball. The bundle's is this with `-evidence`.
        type: string
        default: tested-tarball
    outputs:
      artifact:
        description: The name of the artifact that holds the tarball.
        value: ${{ jobs.gate.outputs.artifact }}
      tarball:
        description: The tarball's file name.
        value: ${{ jobs.gate.outputs.tarball }}
      sha256:
        description: The tarball's SHA-256.
        value: ${{ jobs.gate.outputs.sha256 }}

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      artifact: ${{ inputs.artifact }}
      tarball: ${{ steps.gate.outputs.name }}
      sha256: ${{ steps.gate.outputs.sha256 }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Check that this workflow knows its own commit
        if: ${{ !job.workflow_sha }}
        run: |
          echo "::error::This server does not give job.workflow_sha. Copy the steps of release-gate.yml, and pin the action there."
          exit 1
      # The action of the commit that the caller pinned. Inside .git it is neither staged nor a change to the tree.
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .git/lab-ci
          persist-credentials: false
      - id: lab
        uses: ./.git/lab-ci
        with:
          working-directory: ${{ inputs.working-directory }}
          manifest: ${{ inputs.manifest }}
          opencode: ${{ inputs.opencode }}
          strict: ${{ inputs.strict }}
          against: none
          out: ${{ runner.temp }}/lab-ci-reports
          artifact-name: ${{ inputs.artifact }}-evidence
          # Other workflows can write to the cache, so a release does not read it.
          cache: false
      - id: gate
        name: Gate the tarball
        shell: bash
        env:
          BUNDLE: ${{ steps.lab.outputs.bundle }}
          TARBALLS: ${{ steps.lab.outputs.tarballs }}
          PLUGIN: ${{ inputs.plugin }}
          OPENCODE: ${{ inputs.opencode }}
          REQUIRE_TAG: ${{ inputs.require-tag }}
          MIN_COVERAGE: ${{ inputs.min-coverage }}
        run: |
          chosen=$(jq 'map(select(env.PLUGIN == "" or .plugin == env.PLUGIN))
            | if length == 1 then .[0] else error("set the input plugin to the name of one tested plugin") end' <<<"$TARBALLS")
          tarball=$(jq -r .path <<<"$chosen")
          args=(--out "$BUNDLE" --tarball "$tarball" --require-clean)
          [[ $REQUIRE_TAG == false ]] || args+=(--require-tag)
          [[ -z $OPENCODE ]] || args+=("--require-opencode=$OPENCODE")
          [[ $MIN_COVERAGE == 0 ]] || args+=("--min-coverage=$MIN_COVERAGE")
          lab-ci gate "${args[@]}"
          jq -r '"path=\(.path)", "name=\(.path | split("/") | last)", "sha256=\(.sha256)"' <<<"$chosen" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ inputs.artifact }}
          path: ${{ steps.gate.outputs.path }}
          if-no-files-found: error
          overwrite: true
