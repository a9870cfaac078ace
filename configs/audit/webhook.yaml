# Tells kube-apiserver where to send its audit events. Pass it as
# --audit-webhook-config-file, beside --audit-policy-file.
apiVersion: v1
kind: Config
clusters:
  - name: loopwatch
    cluster:
      # The last part of the path is the cluster's name in alerts. The API server
      # does not resolve a Service's name, so use an address or an outside name.
      server: https://loopwatch.example.com:9880/audit/prod
      # The authority that signed loopwatch's http.tls certificate.
      certificate-authority: loopwatch-ca.crt
users:
  - name: kube-apiserver
    user:
      # The token of loopwatch's http.ingest_auth. It is sent only over https.
      tokenFile: loopwatch-token
contexts:
  - name: loopwatch
    context: {cluster: loopwatch, user: kube-apiserver}
current-context: loopwatch
