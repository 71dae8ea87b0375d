name: OpenCode Plugin Lab
description: Test an OpenCode plugin in the real OpenCode, sandboxed and offline
branding:
  icon: check-circle
  color: green

inputs:
  plugins:
    description: Plugin folders, tarballs or `npm:NAME@VERSION`, one a line. By default the manifest, or else the package, in the working directory.
  manifest:
    description: The manifest file.
  profile:
    description: A bundled profile, in place of a manifest.
  working-directory:
    description: The folder to run in. Every path but `binary` is relative to it.
    default: .
  opencode:
    description: OpenCode versions, separated by commas. By default the manifest's.
  config:
    description: Run only this configuration.
  tier:
    description: Run only this tier. By default the full one.
  suite:
    description: Run only this suite.
  strict:
    description: Whether warnings fail.
    default: "false"
  allow-remote:
    description: Whether `npm:` plugins may be downloaded.
    default: "false"
  sandbox:
    description: "`auto`, `docker` or `native`."
  against:
    description: >-
      The old version to compare the plugin's behaviour with: a git ref, a folder, a tarball, `npm:NAME@VERSION`,
      `published`, or `none`. By default the base commit of a pull request, and otherwise none.
  baseline:
    description: An earlier `test-report.json` to compare with in the summary and the comment. It may be absent.
  out:
    description: The output folder.
    default: reports
  command:
    description: "`run`; `merge` to join the shards in `shards`; or `install` to only put `lab-ci` on the PATH."
    default: run
  shard:
    description: Run only this part, as `I/N`.
  shards:
    description: For `merge`, the folder that holds the downloaded bundles of the shards.
    default: shards
  comment:
    description: "Whether to keep one comment on the pull request. Needs `pull-requests: write`."
    default: "false"
  token:
    description: The token for the comment. No other step receives it.
    default: ${{ github.token }}
  upload-artifact:
    description: Whether to upload the bundle. GitHub Enterprise Server needs `false`.
    default: "true"
  artifact-name:
    description: The artifact's name. By default one that differs for each job and matrix leg.
  leg:
    description: What tells this job's artifact and comment from those of the other legs of its matrix.
    default: ${{ toJSON(matrix) }}
  retention-days:
    description: How long to keep the artifact. By default the repository's setting.
  cache:
    description: Whether to keep downloaded hosts, the toolchain image and a binary built from source in the Actions cache.
    default: "true"
  binary:
    description: A `lab-ci` binary to use in place of this action's own.

outputs:
  result:
    description: "`pass`, `fail`, or `error` when the lab could not do its job."
    value: ${{ steps.run.outputs.result || steps.prepare.outputs.result }}
  passed:
    description: How many checks passed.
    value: ${{ steps.run.outputs.passed }}
  failed:
    description: How many checks failed.
    value: ${{ steps.run.outputs.failed }}
  skipped:
    description: How many checks were skipped.
    value: ${{ steps.run.outputs.skipped }}
  warnings:
    description: How many of the passes carry a warning.
    value: ${{ steps.run.outputs.warnings }}
  changes:
    description: How many changes of behaviour there are, against the old version and the snapshot.
    value: ${{ steps.run.outputs.changes }}
  coverage:
    description: The percentage of the plugins' functions that ran, rounded down. Empty when it was not measured.
    value: ${{ steps.run.outputs.coverage }}
  lcov:
    description: The path of `lcov.info`. Empty when coverage was not measured.
    value: ${{ steps.run.outputs.lcov }}
  report:
    description: The path of `test-report.json`.
    value: ${{ steps.run.outputs.report }}
  junit:
    description: The path of `junit.xml`.
    value: ${{ steps.run.outputs.junit }}
  html:
    description: The path of `report.html`.
    value: ${{ steps.run.outputs.html }}
  bundle:
    description: The folder that holds the reports, evidence, logs, tarballs and `SHA256SUMS`.
    value: ${{ steps.run.outputs.bundle }}
  tarball:
    description: The path of the tested tarball, when the run has one plugin.
    value: ${{ steps.run.outputs.tarball }}
  tarball-sha256:
    description: The SHA-256 of that tarball.
    value: ${{ steps.run.outputs.tarball-sha256 }}
  tarballs:
    description: Every tested tarball, as a JSON list of `plugin`, `path` and `sha256`.
    value: ${{ steps.run.outputs.tarballs }}
  artifact-name:
    description: The name of the uploaded bundle.
    value: ${{ steps.prepare.outputs.artifact-name }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      id: prepare
      shell: bash
      env:
        INPUT_ALLOW_REMOTE: ${{ inputs.allow-remote }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_OPENCODE: ${{ inputs.opencode }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_UPLOAD_ARTIFACT: ${{ inputs.upload-artifact }}
        # Whatever tells this use of the action from another in the same job or matrix.
        LEG: >-
          ${{ inputs.leg }}|${{ inputs.command }}|${{ inputs.working-directory }}|${{ inputs.plugins }}|${{ inputs.manifest }}
          |${{ inputs.profile }}|${{ inputs.config }}|${{ inputs.tier }}|${{ inputs.suite }}|${{ inputs.sandbox }}
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"

    - name: Get lab-ci
      id: fetch
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/fetch.sh"

    - name: Restore an earlier build of lab-ci
      id: restore-binary
      if: steps.fetch.outputs.build-key != '' && inputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.fetch.outputs.binary }}
        key: ${{ steps.fetch.outputs.build-key }}

    - name: Build lab-ci from source
      if: steps.fetch.outputs.build-key != ''
      shell: bash
      env:
        LAB_CI: ${{ steps.fetch.outputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/build.sh"

    # The automatic save of actions/cache needs a green job, and loses its inputs in a nested composite action.
    - name: Save the build of lab-ci
      if: steps.fetch.outputs.build-key != '' && inputs.cache == 'true' && steps.restore-binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.fetch.outputs.binary }}
        key: ${{ steps.fetch.outputs.build-key }}

    - name: Restore the hosts
      id: restore-hosts
      if: inputs.command == 'run' && inputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ steps.prepare.outputs.cache-dir }}/hosts
          ${{ steps.prepare.outputs.cache-dir }}/tools
        key: ${{ steps.prepare.outputs.hosts-prefix }}
        restore-keys: ${{ steps.prepare.outputs.hosts-prefix }}

    - name: Fetch the old version
      id: against
      if: inputs.command == 'run'
      shell: bash
      env:
        BASE_COMMIT: ${{ github.event.pull_request.base.sha }}
        FETCH_TOKEN: ${{ github.token }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/against.sh"

    - name: Run lab-ci
      id: run
      if: inputs.command != 'install'
      shell: bash
      env:
        LAB_CI: ${{ steps.fetch.outputs.binary }}
        LAB_CACHE_DIR: ${{ steps.prepare.outputs.cache-dir }}
        LAB_KEEP_TOOLCHAIN: ${{ inputs.cache }}
        AGAINST: ${{ steps.against.outputs.old }}
        INPUT_ALLOW_REMOTE: ${{ inputs.allow-remote }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_MANIFEST: ${{ inputs.manifest }}
        INPUT_OPENCODE: ${{ inputs.opencode }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_PLUGINS: ${{ inputs.plugins }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_SHARDS: ${{ inputs.shards }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_TIER: ${{ inputs.tier }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      # `exec`, so that the signal of a cancelled job reaches lab-ci.
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"

    - name: Clean up
      id: finish
      if: always() && inputs.command == 'run' && steps.run.outputs.result != ''
      shell: bash
      env:
        LAB_CI: ${{ steps.fetch.outputs.binary }}
        LAB_CACHE_DIR: ${{ steps.prepare.outputs.cache-dir }}
        HOSTS_PREFIX: ${{ steps.prepare.outputs.hosts-prefix }}
      run: bash "$GITHUB_ACTION_PATH/action/finish.sh"

    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.run.outputs.result != '' }}
      shell: bash
      env:
        LAB_CI: ${{ steps.fetch.outputs.binary }}
        BASELINE: ${{ steps.run.outputs.baseline }}
        BUNDLE: ${{ steps.run.outputs.bundle }}
        COMMENT_KEY: ${{ steps.prepare.outputs.comment-key }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"

    - name: Upload the bundle
      if: ${{ !cancelled() && inputs.upload-artifact == 'true' && steps.run.outputs.bundle != '' }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.prepare.outputs.artifact-name }}
        path: ${{ steps.run.outputs.bundle }}
        retention-days: ${{ inputs.retention-days }}
        if-no-files-found: error
        # A job that is run again replaces its bundle.
        overwrite: true

    - name: Save the hosts
      if: >-
        !cancelled() && inputs.cache == 'true' && steps.finish.outputs.hosts-key != ''
        && steps.finish.outputs.hosts-key != steps.restore-hosts.outputs.cache-matched-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ steps.prepare.outputs.cache-dir }}/hosts
          ${{ steps.prepare.outputs.cache-dir }}/tools
        key: ${{ steps.finish.outputs.hosts-key }}
