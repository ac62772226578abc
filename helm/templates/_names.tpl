{{- define "trommel.name" -}}
{{- $name := ternary .Release.Name (printf "%s-trommel" .Release.Name) (contains "trommel" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "trommel.selector" -}}
app.kubernetes.io/name: trommel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "trommel.labels" -}}
{{ include "trommel.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root, what to add to the release's name, and further labels. */}}
{{- define "trommel.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "trommel.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "trommel.labels" $root | nindent 2 }}
  {{- with index . 2 }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "trommel.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "trommel.name" .) }}
{{- end }}

{{/* The servers name it after the state. */}}
{{- define "trommel.queue" -}}
trommel.{{ .Values.state | trimPrefix "s3://" | trimSuffix "/" | replace "/" "." }}.jobs
{{- end }}

{{- define "trommel.feeds" -}}
{{- $file := dict "feeds" .Values.feeds }}
{{- with .Values.webhook }}{{ $_ := set $file "webhook" . }}{{ end }}
{{- toYaml $file }}
{{- end }}
