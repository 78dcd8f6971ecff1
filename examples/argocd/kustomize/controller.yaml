apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-application-controller
spec:
  template:
    spec:
      containers:
        - name: argocd-application-controller
          env:
            # The cause of a failed login appears in the UI, for all who can see the application.
            - {name: ARGOCD_K8S_AUTH_ERRORS_TO_CLIENT, value: "true"}
          volumeMounts:
            # /usr/local/sbin is first on the image's PATH. Never mount on
            # /usr/local/bin/argocd-k8s-auth: it is a link to the binary of every Argo CD component.
            - name: argocd-k8s-auth
              mountPath: /usr/local/sbin/argocd-k8s-auth
              subPath: argocd-k8s-auth
              readOnly: true
