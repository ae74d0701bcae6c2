apiVersion: platform.example.com/v1
kind: BackupSchedule
metadata:
  name: orders
spec:
  schedule: 0 3 * * *
  keep: 3
