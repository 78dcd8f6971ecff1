# The times suit a run every ten minutes.
groups:
  - name: argocd-k8s-auth
    rules:
      # The exit code is the value and not a label, so a cause that changes does not reset the wait.
      - alert: ArgoCdClusterFailing
        expr: argocd_k8s_auth_cluster_exit_code > 0
        for: 15m  # two runs
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} fails doctor with exit code {{ $value }}"
          description: The log of the last argocd-k8s-auth-doctor job has the cause and its remedy.

      - alert: ArgoCdCredentialExpiring
        expr: (argocd_k8s_auth_cluster_expiry_timestamp_seconds - time()) / 86400 < 14
        labels: {severity: warning}
        annotations:
          summary: >-
            The {{ $labels.credential }} of {{ $labels.name }} has
            {{ printf "%.1f" $value }} days left

      - alert: ArgoCdCredentialAboutToExpire
        expr: (argocd_k8s_auth_cluster_expiry_timestamp_seconds - time()) / 3600 < 48
        labels: {severity: critical}
        annotations:
          summary: >-
            The {{ $labels.credential }} of {{ $labels.name }} has
            {{ printf "%.0f" $value }} hours left

      - alert: ArgoCdClusterNotChecked
        expr: argocd_k8s_auth_cluster_not_checked == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "doctor cannot try the login of {{ $labels.name }}"

      # A Pushgateway serves the last figures for ever, however old they are.
      - alert: ArgoCdDoctorStale
        expr: time() - argocd_k8s_auth_doctor_timestamp_seconds > 35 * 60
        labels: {severity: warning}
        annotations:
          summary: doctor has missed three runs, so the other alerts are out of date

      - alert: ArgoCdDoctorAbsent
        expr: absent(argocd_k8s_auth_doctor_timestamp_seconds)
        for: 35m
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no figures from doctor, so the other alerts cannot fire
