# Copy into .gitlab-ci.yml, or include it from there. It needs two CI/CD variables:
#   LEADLINE_PACKAGE  the URL of Leadline's package
#   COMMENT_TOKEN     a project access token with the role Reporter and the scope api, for the environment gitops-comment
.gitops:
  stage: test
  image: mambaorg/micromamba:2
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

# It reads the merge request's files, so it gets no token.
gitops-diff:
  extends: .gitops
  timeout: 20m
  variables:
    GIT_DEPTH: "0"
  script:
    - micromamba install --yes --name base --channel conda-forge nodejs=22 git kubernetes-helm=3 kustomize
    - (cd /tmp && npm install --global -- "${LEADLINE_PACKAGE:?Set this variable.}")
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    # BASE is where the source branch left its target, or the target itself in a merged results pipeline.
    - base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - git update-ref "refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" "$base"
    - status=0
    - >-
      leadline gitops diff "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" --format markdown
      --repo "$CI_MERGE_REQUEST_PROJECT_URL=." > /tmp/report.md || status=$?
    - rm -rf gitops-report.md && cp /tmp/report.md gitops-report.md
    - exit "$status"
  artifacts:
    when: always
    paths: [gitops-report.md]

gitops-comment:
  extends: .gitops
  needs: [gitops-diff]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  environment:
    name: gitops-comment
    action: access
  variables:
    GIT_STRATEGY: none
  before_script:
    - micromamba install --yes --name base --channel conda-forge curl jq
  script:
    - |
      mark='<!-- leadline gitops -->'
      notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      api() { curl --fail --silent --show-error --header "Authorization: Bearer $COMMENT_TOKEN" "$@"; }

      # An earlier report must not stay as if it were this commit's.
      [ -s gitops-report.md ] || echo "Leadline has no report for this commit. The job's log says why." > gitops-report.md
      jq --raw-input --slurp --arg mark "$mark" '{body: ($mark + "\n" + .)}' gitops-report.md > comment.json

      me=$(api "$CI_API_V4_URL/user" | jq .id)
      for ((page = 1; ; page++)); do
        api "$notes?per_page=100&page=$page" > page.json
        id=$(jq --arg mark "$mark" --argjson me "$me" \
          'first(.[] | select(.author.id == $me and (.body | startswith($mark))) | .id)' page.json)
        if [ -n "$id" ] || [ "$(jq length page.json)" -lt 100 ]; then break; fi
      done
      if [ -n "$id" ]; then
        api --request PUT --json @comment.json "$notes/$id" > /dev/null
      else
        api --json @comment.json "$notes" > /dev/null
      fi
