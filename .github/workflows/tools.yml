name: tools

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  publish:
    name: build and push the tools
    runs-on: ubuntu-latest
    timeout-minutes: 240
    permissions:
      contents: write # The wheel and its sources are attached to the release.
      packages: write # The tools are pushed to the repository's own packages.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - name: Install proofmatrix
        run: pip install .
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: printf %s "$TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
      - name: Build and push the tools
        # A registry takes only lower-case names.
        run: PROOFMATRIX_TOOLS="ghcr.io/${GITHUB_REPOSITORY,,}" proofmatrix tools push --file .github/tools.toml
      - name: Build the wheel of the tools, and the archive of its sources
        run: pip install hatchling && python -m scripts.build_tools_wheel dist
      - name: Try the wheel, with no container engine
        env:
          DOCKER_HOST: unix:///nonexistent
        run: pip install dist/*.whl && cd "$RUNNER_TEMP" && proofmatrix try -- true
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: proofmatrix-tools
          path: dist/
          if-no-files-found: error
      # The licences ask that the sources are offered wherever the wheel is, so they go first.
      - name: Attach the sources and the wheel to the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --notes ""
          gh release upload "$GITHUB_REF_NAME" --clobber dist/*-sources.tar
          gh release upload "$GITHUB_REF_NAME" --clobber dist/*.whl
