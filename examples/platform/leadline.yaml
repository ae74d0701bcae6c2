# yaml-language-server: $schema=../../schema/leadline.schema.json
project: platform

stacks:
  namespaces:
    namespace: platform
    labels: { tier: base }
    sources: [namespaces.yaml]

  definitions:
    namespace: platform
    labels: { tier: base }
    dependsOn: [namespaces]
    sources: [backup-schedule-crd.yaml]

  gateway:
    namespace: platform
    labels: { tier: base }
    dependsOn: [namespaces]
    sources:
      - chart: ./charts/gateway
        set:
          domain: ${vars.domain}
        # The chart has no value for this.
        patches:
          - target: { kind: Deployment }
            patch: |
              - op: add
                path: /spec/template/spec/automountServiceAccountToken
                value: false

  database:
    namespace: shop
    labels: { tier: apps }
    dependsOn: [namespaces]
    sources: [database.ts]

  shop:
    namespace: shop
    labels: { tier: apps }
    dependsOn: [definitions, gateway, database]
    variables:
      replicas: 1
      databaseHost: { stack: database, output: host }
    sources: [shop, secrets/shop.sops.yaml]

  toolbox:
    namespace: shop
    dependsOn: [namespaces]
    enabled: false
    sources: [toolbox.yaml]

environments:
  staging:
    context: staging
    variables:
      domain: staging.example.com
    stacks:
      toolbox: { enabled: true }

  prod:
    context: prod
    variables:
      domain: example.com
      replicas: 3
    stacks:
      gateway:
        values: gateway-prod.yaml
      shop:
        images:
          web: ghcr.io/stefanprodan/podinfo:6.7.0
        patches:
          - target: { kind: BackupSchedule }
            patch: |
              - { op: replace, path: /spec/keep, value: 30 }
