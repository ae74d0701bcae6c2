apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: ${vars.replicas}
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: ghcr.io/stefanprodan/podinfo:6.7.1
          env:
            - name: PUBLIC_URL
              value: https://shop.${vars.domain}
            - name: DATABASE_URL
              value: postgres://${vars.databaseHost}:5432/shop
          envFrom:
            - secretRef:
                name: payments
