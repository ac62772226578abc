{{- range $server := list "dispatcher" "worker" }}
{{- $own := get $.Values $server }}
{{- $component := dict "app.kubernetes.io/component" $server }}
{{- $selector := merge (include "trommel.selector" $ | fromYaml) $component | toJson }}
{{- $metadata := include "trommel.metadata" (list $ (printf "-%s" $server) $component) | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata }}
spec:
  {{- if not (and (eq $server "worker") $.Values.keda.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector: {matchLabels: {{ $selector }}}
  template: {{- include "trommel.pod" (list $ $server) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- $metadata }}
spec:
  maxUnavailable: {{ $own.maxUnavailable }}
  {{- /* Or an outage of the broker, in which no pod is ready, would stop every node from being drained. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {{ $selector }}}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata }}
spec:
  selector: {{ $selector }}
  {{- if eq $server "worker" }}
  clusterIP: None
  {{- end }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
    {{- if eq $server "dispatcher" }}
    - {name: http, port: 8080, targetPort: http}
    {{- end }}
{{- end }}
