{{- if .Values.keda.enabled }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {{- include "trommel.metadata" (list . "" nil) | nindent 2 }}
spec:
  secretTargetRef:
    - {{ merge (dict "parameter" "host") .Values.secrets.managementUrl | toJson }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "trommel.metadata" (list . "" nil) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "trommel.name" . }}-worker}
  minReplicaCount: {{ .Values.keda.minReplicas }}
  maxReplicaCount: {{ .Values.keda.maxReplicas }}
  pollingInterval: {{ .Values.keda.pollingInterval }}
  cooldownPeriod: {{ .Values.keda.cooldownPeriod }}
  triggers:
    - type: rabbitmq
      authenticationRef: {name: {{ include "trommel.name" . }}}
      metadata:
        {{- /* Over AMQP a job that is being done does not count, and its worker would be scaled away. */}}
        protocol: http
        queueName: {{ include "trommel.queue" . | quote }}
        mode: QueueLength
        {{- /* A load keeps two jobs out for each worker, and four more, so this grows until the backlog is met. */}}
        value: "1"
{{- end }}
