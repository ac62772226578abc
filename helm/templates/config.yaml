apiVersion: v1
kind: ConfigMap
metadata: {{- include "trommel.metadata" (list . "-feeds" nil) | nindent 2 }}
data:
  feeds.yaml: | {{- include "trommel.feeds" . | nindent 4 }}
{{- if not .Values.rulesConfigMap }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "trommel.metadata" (list . "-rules" nil) | nindent 2 }}
data: {{- toYaml .Values.rules | nindent 2 }}
{{- else if .Values.rules }}
{{- fail "give either rules or rulesConfigMap" }}
{{- end }}
{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "trommel.serviceAccount" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "trommel.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
