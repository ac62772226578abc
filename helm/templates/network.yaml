{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "trommel.metadata" (list $ "" nil) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "trommel.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  {{- /* A rule with no peers would admit everyone. */}}
  ingress:
    {{- with .clients }}
    - {from: {{ toJson . }}, ports: [{port: http}]}
    {{- end }}
    {{- with .scrapers }}
    - {from: {{ toJson . }}, ports: [{port: metrics}]}
    {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "trommel.metadata" (list $ "" nil) | nindent 2 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}]
  {{- end }}
  rules:
    - host: {{ required "an ingress needs ingress.host" .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ include "trommel.name" $ }}-dispatcher, port: {name: http}}}
{{- end }}
{{- end }}
