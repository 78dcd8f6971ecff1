# It keeps the last run's figures for Prometheus to scrape. If you have a Pushgateway already,
# leave this file out and name yours in the job's --push-to.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-k8s-auth-metrics
spec:
  replicas: 1  # each would hold only what was pushed to it
  selector:
    matchLabels:
      app.kubernetes.io/name: argocd-k8s-auth-metrics
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argocd-k8s-auth-metrics
    spec:
      automountServiceAccountToken: false
      containers:
        - name: pushgateway
          image: prom/pushgateway:v1.11.1
          ports:
            - {name: metrics, containerPort: 9091}
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-k8s-auth-metrics
  labels:
    app.kubernetes.io/name: argocd-k8s-auth-metrics
spec:
  selector:
    app.kubernetes.io/name: argocd-k8s-auth-metrics
  ports:
    - {name: metrics, port: 9091, targetPort: metrics}
