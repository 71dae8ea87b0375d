# On a version tag, publishes the very tarball that passed. The job that can publish runs none of the plugin's code.
# It uses npm's trusted publishing: publish the first version by hand, then name this workflow in the package's settings
# on npm and tick "Allow npm publish".
name: Publish

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  gate:
    uses: gitdamnit/opencode-plugin-lab/.github/workflows/release-gate.yml@v1
    permissions:
      contents: read

  publish:
    needs: gate
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      id-token: write # for trusted publishing
    env:
      TARBALL: ${{ needs.gate.outputs.tarball }}
      SHA256: ${{ needs.gate.outputs.sha256 }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.gate.outputs.artifact }}
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
          package-manager-cache: false
      - name: Check that these are the tested bytes
        run: echo "$SHA256  $TARBALL" | sha256sum --check --strict
      - run: npm publish "./$TARBALL" --access public
