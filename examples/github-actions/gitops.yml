# Copy to .github/workflows/gitops.yml. Set the repository variable LEADLINE_PACKAGE to the URL of Leadline's package.
name: GitOps

on: pull_request

permissions:
  contents: read

concurrency:
  group: gitops-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # It reads the pull request's files, so it gets no secret and no right to write.
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # The runner has Helm and Kustomize already. Leadline comes before the checkout, which thus has no say in it.
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm install --global -- "${LEADLINE_PACKAGE:?Set this repository variable.}"
        env:
          LEADLINE_PACKAGE: ${{ vars.LEADLINE_PACKAGE }}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/leadline/tools
          key: leadline-tools-${{ runner.os }}
      # The checkout is the pull request merged into its base. An app that is pinned needs the history too.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Rehearse the change
        run: |
          git update-ref "refs/remotes/origin/$GITHUB_BASE_REF" HEAD^1
          leadline gitops diff "origin/$GITHUB_BASE_REF" --format markdown | tee "$RUNNER_TEMP/report.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gitops-report
          path: ${{ runner.temp }}/report.md

  # A fork's token cannot comment. Its report is on the run's summary page.
  comment:
    needs: diff
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        continue-on-error: true
        with:
          name: gitops-report
      - name: Keep one comment up to date
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          mark='<!-- leadline gitops -->'
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          api() { curl --fail --silent --show-error --header "Authorization: Bearer $TOKEN" "$@"; }

          # An earlier report must not stay as if it were this commit's.
          [ -s report.md ] || echo "Leadline has no report for this commit. The run's log says why." > report.md
          jq --raw-input --slurp --arg mark "$mark" '{body: ($mark + "\n" + .)}' report.md > comment.json

          for ((page = 1; ; page++)); do
            api "$issues/$NUMBER/comments?per_page=100&page=$page" > page.json
            id=$(jq --arg mark "$mark" \
              'first(.[] | select(.user.login == "github-actions[bot]" and (.body | startswith($mark))) | .id)' page.json)
            if [ -n "$id" ] || [ "$(jq length page.json)" -lt 100 ]; then break; fi
          done
          if [ -n "$id" ]; then
            api --request PATCH --json @comment.json "$issues/comments/$id" > /dev/null
          else
            api --json @comment.json "$issues/$NUMBER/comments" > /dev/null
          fi
