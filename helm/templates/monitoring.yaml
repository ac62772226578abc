{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "trommel.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "trommel.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $group := index ($.Files.Get "files/alerts.yaml" | fromYaml).groups 0 }}
{{- /* Each release watches its own dispatchers, whose job a ServiceMonitor names after their Service. */}}
{{- $scoped := printf "${0}{namespace=%q,job=\"%s-dispatcher\"}" $.Release.Namespace (include "trommel.name" $) }}
{{- $overrides := deepCopy .overrides }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
{{- $override := dig $rule.alert (dict) $overrides }}
{{- $_ := unset $overrides $rule.alert }}
{{- if kindIs "map" $override }}
{{- $_ := set $rule "expr" (regexReplaceAll "trommel_[a-z_]+" $rule.expr $scoped) }}
{{- $rules = append $rules (mergeOverwrite $rule (dict "labels" (deepCopy $.Values.prometheusRule.alertLabels)) $override) }}
{{- end }}
{{- end }}
{{- with keys $overrides }}{{ fail (printf "prometheusRule.overrides: there is no alert %s" (first .)) }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "trommel.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "trommel.metadata" (list . "-dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  trommel.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
