# Runs a pipeline and its gates. Copy this to .github/workflows/warploom.yml.
#
# Repository variables:
#   WARPLOOM_SOURCE  what pip installs warploom from, such as git+https://HOST/warploom.git@TAG
#   WARPLOOM_STORE   optional: an s3:// store, with AWS_REGION and the two secrets below.
#                    Without it, the store is kept in GitHub's cache.
#
# A pull request gets neither the bucket nor its keys, and leaves nothing for later runs. It works on
# a copy of the cached store, if there is one; else gates on drops and rises have no earlier version.
name: warploom

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: warploom-${{ github.ref }}  # runs of one branch never overlap

jobs:
  pipeline:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      WARPLOOM_STORE: ${{ github.event_name != 'pull_request' && vars.WARPLOOM_STORE || 'warploom-store' }}
      CACHED: ${{ github.event_name != 'pull_request' && !vars.WARPLOOM_STORE }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install warploom
        run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.WARPLOOM_SOURCE }}

      - name: Restore the store
        uses: actions/cache/restore@v5
        with:
          path: warploom-store
          key: warploom-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warploom-

      # A failed gate exits with 3. Either way, a summary goes to the job's page.
      - name: Run the pipeline
        if: ${{ github.event_name != 'pull_request' }}
        run: warploom run pipeline.toml --report report.html
        env:
          AWS_REGION: ${{ vars.AWS_REGION || 'us-east-1' }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}

      # These flags overrule the file's `store` and `report`.
      - name: Try the pull request's pipeline
        if: ${{ github.event_name == 'pull_request' }}
        run: warploom run pipeline.toml --store warploom-store --report report.html
        env:
          AWS_REGION: ${{ vars.AWS_REGION || 'us-east-1' }}
          AWS_SKIP_SIGNATURE: "true"  # only public s3:// inputs: the runner's own role is not used

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: report.html
          if-no-files-found: ignore

      # The folder is absent if the pipeline file names a store of its own.
      - name: Trim the cached store
        if: ${{ env.CACHED == 'true' && hashFiles('warploom-store/format.json') != '' }}
        run: warploom gc --keep 30

      - name: Save the store
        if: ${{ !cancelled() && env.CACHED == 'true' && hashFiles('warploom-store/format.json') != '' }}
        uses: actions/cache/save@v5
        with:
          path: warploom-store
          key: warploom-${{ github.run_id }}-${{ github.run_attempt }}
