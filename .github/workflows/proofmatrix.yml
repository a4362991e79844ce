# Written by `proofmatrix github workflow`. To change it, edit [github] and run that again.
name: proofmatrix

on: ["push", "pull_request"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PROOFMATRIX_FILE: "matrix.toml"

jobs:
  plan:
    name: plan
    runs-on: ["ubuntu-latest"]
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          submodules: "recursive"
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - name: Install proofmatrix
        run: "pip install ."
      - name: Plan the jobs
        id: plan
        run: |
          matrix=$(proofmatrix github matrix --file="$PROOFMATRIX_FILE")
          printf 'matrix=%s\n' "$matrix" >>"$GITHUB_OUTPUT"

  cells:
    name: ${{ matrix.job }}. ${{ matrix.name }}
    needs: plan
    runs-on: ${{ matrix.runs_on }}
    # The gate decides, since a failure may be waived.
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    env:
      PROOFMATRIX_JOB: ${{ matrix.job }}/${{ matrix.jobs }}
      PROOFMATRIX_ARTIFACT: job-ae8ae6-${{ matrix.job }}-attempt-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          submodules: "recursive"
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - name: Install proofmatrix
        run: "pip install ."
      # The jobs must agree on the inputs, whatever their earlier steps have left in the checkout.
      - name: Ignore what is not in the commit
        run: proofmatrix github ignore-leftovers --file="$PROOFMATRIX_FILE"
      # Where an image cannot be made, the cells that need it say so in their records.
      - name: Name the images
        id: proofmatrix-cache
        continue-on-error: true
        run: proofmatrix github cache-key --file="$PROOFMATRIX_FILE" --job "$PROOFMATRIX_JOB"
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        id: proofmatrix-restore
        if: steps.proofmatrix-cache.outputs.key != ''
        with:
          path: ${{ runner.temp }}/images
          key: ${{ steps.proofmatrix-cache.outputs.key }}
          restore-keys: ${{ steps.proofmatrix-cache.outputs.tools }}
      - name: Load or build the images
        id: proofmatrix-images
        if: steps.proofmatrix-cache.outputs.key != ''
        continue-on-error: true
        run: proofmatrix github images --file="$PROOFMATRIX_FILE" --job "$PROOFMATRIX_JOB" --folder "$RUNNER_TEMP/images"
      - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        if: steps.proofmatrix-images.outcome == 'success' && steps.proofmatrix-restore.outputs.cache-hit != 'true'
        with:
          path: ${{ runner.temp }}/images
          key: ${{ steps.proofmatrix-cache.outputs.key }}
      - name: Run the cells
        run: |
          rm -rf "$RUNNER_TEMP/images"
          exec proofmatrix run --file="$PROOFMATRIX_FILE" --job "$PROOFMATRIX_JOB" --results "$RUNNER_TEMP/$PROOFMATRIX_ARTIFACT"
      # An artifact refuses some file names, and a tar file takes any.
      - name: Pack the results
        if: always()
        run: tar -C "$RUNNER_TEMP" -cf "$RUNNER_TEMP/$PROOFMATRIX_ARTIFACT.tar" "$PROOFMATRIX_ARTIFACT"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: ${{ env.PROOFMATRIX_ARTIFACT }}
          path: ${{ runner.temp }}/${{ env.PROOFMATRIX_ARTIFACT }}.tar
          if-no-files-found: error

  gate:
    name: proofmatrix gate
    needs: cells
    # A job that is skipped counts as a check that passed.
    if: always()
    runs-on: ["ubuntu-latest"]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          submodules: "recursive"
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - name: Install proofmatrix
        run: "pip install ."
      # The jobs must agree on the inputs, whatever their earlier steps have left in the checkout.
      - name: Ignore what is not in the commit
        run: proofmatrix github ignore-leftovers --file="$PROOFMATRIX_FILE"
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: job-ae8ae6-*
          merge-multiple: true
          path: ${{ runner.temp }}/jobs
      - name: Merge the results and decide
        run: |
          mkdir -p "$RUNNER_TEMP/jobs"
          find "$RUNNER_TEMP/jobs" -maxdepth 1 -name '*.tar' -print0 | xargs -0 -r -n1 tar -C "$RUNNER_TEMP/jobs" -xf
          proofmatrix github gate --file="$PROOFMATRIX_FILE" --folder "$RUNNER_TEMP/jobs" --results "$RUNNER_TEMP/reports"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: proofmatrix-reports
          path: ${{ runner.temp }}/reports
          overwrite: true
