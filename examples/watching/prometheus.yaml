# To merge into Prometheus' own configuration.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: argocd-k8s-auth
    honor_labels: true
    static_configs:
      - targets: ["argocd-k8s-auth-metrics.argocd.svc:9091"]
