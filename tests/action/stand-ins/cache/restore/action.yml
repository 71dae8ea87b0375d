name: Stand-in for actions/cache/restore
description: Finds the newest entry of $CACHE whose name starts with the key, and restores it if it is a file.
inputs:
  key: { description: The entry's name or its start }
  path: { description: "A file, or folders" }
outputs:
  cache-hit: { description: Whether the key matched in full, value: "${{ steps.find.outputs.key == inputs.key }}" }
  cache-matched-key: { description: The entry's name, value: "${{ steps.find.outputs.key }}" }
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      env:
        KEY: ${{ inputs.key }}
        DESTINATION: ${{ inputs.path }}
      run: |
        found=$(find "$CACHE" -name "$KEY*" -printf '%T@ %f\n' | sort -n | tail -n 1 | cut -d ' ' -f 2)
        echo "key=$found" >>"$GITHUB_OUTPUT"
        if [[ -n $found && -s $CACHE/$found ]]; then cp -p "$CACHE/$found" "$DESTINATION"; fi
