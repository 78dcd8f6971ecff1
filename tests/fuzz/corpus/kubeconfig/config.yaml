kind: Config
current-context: a
contexts: [{name: a, context: {cluster: &c c, user: u}}]
clusters:
- name: *c
  cluster: {server: "https://c.example.test", certificate-authority-data: YQ==, insecure-skip-tls-verify: yes}
users:
- name: u
  user:
    tokenFile: t
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: kubelogin
      args: [get-token, 0x1f, 1.5e3, ~, !!str 7]
      env: [{name: A, value: 'it''s'}]
      installHint: |
        two
        lines
