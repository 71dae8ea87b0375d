name: Stand-in for actions/cache/save
description: Keeps a file as $CACHE/KEY. For folders it records only the key, as they are still there for the next job.
inputs:
  key: { description: The entry's name }
  path: { description: "A file, or folders" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        KEY: ${{ inputs.key }}
        SOURCE: ${{ inputs.path }}
      run: |
        echo "$KEY" >>"$RESULTS/saved-keys"
        if [[ -f $SOURCE ]]; then cp -p "$SOURCE" "$CACHE/$KEY"; else touch "$CACHE/$KEY"; fi
