apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  guestbook.conf: |
    title = Guestbook
    entries_per_page = 20
    moderation = on
    theme = light
---
apiVersion: v1
kind: Secret
metadata:
  name: credentials
stringData:
  database-password: example-only
  spam-filter-token: example-too
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example.com/guestbook:1.5
          args: [migrate]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    leadline/after: Job/migrate
spec:
  replicas: 3
  selector:
    matchLabels:
      app: guestbook
  template:
    metadata:
      labels:
        app: guestbook
      annotations:
        # In the sandbox, each pod takes this long to become ready.
        sandbox.leadline/delay: 1s
    spec:
      containers:
        - name: app
          image: registry.example.com/guestbook:1.5
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: REGION
              value: eu
            - name: SPAM_FILTER_TOKEN
              valueFrom:
                secretKeyRef:
                  name: credentials
                  key: spam-filter-token
            - name: LOG_LEVEL
              value: info
            - name: DATABASE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: credentials
                  key: database-password
          resources:
            requests:
              cpu: "0.5"
              memory: 1024Mi
          volumeMounts:
            - name: settings
              mountPath: /etc/guestbook
      volumes:
        - name: settings
          configMap:
            name: settings
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: LoadBalancer
  selector:
    app: guestbook
  ports:
    - name: http
      port: 80
      targetPort: http
