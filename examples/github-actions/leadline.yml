# Copy to .github/workflows/leadline.yml. It expects a leadline.yaml, and Leadline among the project's dependencies.
name: Leadline

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# One deploy at a time, and never one cut short.
concurrency:
  group: leadline-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  # It runs the pull request's own code, so it gets no secret and no right to write.
  diff:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      # The checkout is the pull request merged into its base, which is its first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/cache@v4
        with:
          path: ~/.cache/leadline/tools
          key: leadline-tools-${{ runner.os }}-${{ hashFiles('package-lock.json') }}
      - name: Rehearse the change
        run: npx --no -- leadline diff HEAD^1 --format markdown | tee "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: comment
          path: ${{ runner.temp }}/plan.md

  # A fork's token cannot comment. Its plan is on the run's summary page.
  comment:
    needs: diff
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: comment
      - name: Post the plan
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          if [ -s plan.md ]; then
            gh pr comment "$PULL_REQUEST" --body-file plan.md --edit-last --create-if-none
          fi

  plan:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production-plan
    outputs:
      changes: ${{ steps.plan.outputs.changes }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - name: Plan against the cluster
        id: plan
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT > "$KUBECONFIG")
          status=0
          npx --no -- leadline plan --out "$RUNNER_TEMP/saved.plan" --detailed-exitcode --format markdown \
            >> "$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 2 ]; then echo "changes=true" >> "$GITHUB_OUTPUT"; else exit "$status"; fi
      - uses: actions/upload-artifact@v4
        if: steps.plan.outputs.changes == 'true'
        with:
          name: plan
          path: ${{ runner.temp }}/saved.plan

  # It waits for the environment's required reviewers, who read the plan on the run's summary page.
  apply:
    needs: plan
    if: needs.plan.outputs.changes == 'true'
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}
      - name: Apply the approved plan
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT > "$KUBECONFIG")
          npx --no -- leadline apply --plan "$RUNNER_TEMP/saved.plan"
