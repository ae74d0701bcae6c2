apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backupschedules.platform.example.com
spec:
  group: platform.example.com
  scope: Namespaced
  names:
    kind: BackupSchedule
    plural: backupschedules
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [schedule]
              properties:
                schedule: { type: string }
                keep: { type: integer, minimum: 1 }
