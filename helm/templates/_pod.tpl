{{/* The pod of either server. Takes the root and the server's name. */}}
{{- define "trommel.pod" -}}
{{- $root := index . 0 }}
{{- $server := index . 1 }}
{{- $all := $root.Values }}
{{- $own := get $all $server }}
{{- $isDispatcher := eq $server "dispatcher" -}}
metadata:
  labels:
    {{- include "trommel.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ $server }}
    {{- with $own.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- $checksum := dict "checksum/feeds" (include "trommel.feeds" $root | sha256sum) }}
  {{- with merge (dict) $own.podAnnotations (ternary $checksum (dict) $isDispatcher) }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "trommel.serviceAccount" $root }}
  automountServiceAccountToken: false
  {{- /* They would add variables such as TROMMEL_PORT. */}}
  enableServiceLinks: false
  securityContext: {{- toYaml $all.podSecurityContext | nindent 4 }}
  {{- /* After its grace, a worker takes up to 5 s to give its job back. */}}
  terminationGracePeriodSeconds: {{ ternary 30 (add $all.worker.graceSeconds 15) $isDispatcher }}
  {{- with $all.image.pullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $key, $value := pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with $value }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- if $isDispatcher }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "trommel.selector" $root | nindent 10 }}
          app.kubernetes.io/component: dispatcher
  {{- end }}
  containers:
    - name: {{ $server }}
      image: {{ printf "%s:%s" $all.image.repository ($all.image.tag | default $root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $all.image.pullPolicy }}
      args: [{{ $server }}]
      env:
        {{- include "trommel.env" $root | nindent 8 }}
        {{- include (printf "trommel.%s.env" $server) $root | nindent 8 }}
        {{- with $own.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - {name: metrics, containerPort: 9090}
        {{- if $isDispatcher }}
        - {name: http, containerPort: 8080}
        {{- end }}
      startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 90}
      livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 10}
      readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
      {{- if $isDispatcher }}
      {{- /* Requests keep coming until every node has heard that the pod is going. */}}
      lifecycle: {preStop: {sleep: {seconds: 5}}}
      {{- end }}
      resources: {{- toYaml $own.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $isDispatcher }}
        - {name: feeds, mountPath: /etc/trommel/feeds.yaml, subPath: feeds.yaml, readOnly: true}
        {{- /* With a subPath, changes would never arrive. */}}
        - {name: rules, mountPath: /etc/trommel/rules, readOnly: true}
        {{- end }}
        {{- with $own.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $isDispatcher }}
    - {name: feeds, configMap: {name: {{ include "trommel.name" $root }}-feeds}}
    - {name: rules, configMap: {name: {{ $all.rulesConfigMap | default (printf "%s-rules" (include "trommel.name" $root)) | quote }}}}
    {{- end }}
    {{- with $own.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "trommel.env" -}}
- {name: TROMMEL_STATE, value: {{ quote .Values.state }}}
- {name: TROMMEL_AMQP_URL, valueFrom: {secretKeyRef: {{ toJson .Values.secrets.amqpUrl }}}}
- {name: AWS_REGION, value: {{ quote .Values.s3.region }}}
{{- with .Values.s3.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- if .Values.secrets.accessKeyId.name }}
{{- $_ := required "secrets.secretAccessKey.name goes with secrets.accessKeyId.name" .Values.secrets.secretAccessKey.name }}
- {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {{ toJson .Values.secrets.accessKeyId }}}}
- {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {{ toJson .Values.secrets.secretAccessKey }}}}
{{- end }}
{{- end }}

{{- define "trommel.dispatcher.env" -}}
- {name: TROMMEL_LISTEN, value: "0.0.0.0:8080"}
- {name: TROMMEL_LISTEN_METRICS, value: "0.0.0.0:9090"}
- {name: TROMMEL_ALLOW, value: {{ join "," .Values.allow | quote }}}
- {name: TROMMEL_FEEDS, value: /etc/trommel/feeds.yaml}
- {name: TROMMEL_SILENCE, value: {{ quote .Values.dispatcher.silenceSeconds }}}
- {name: TROMMEL_TOKEN, valueFrom: {secretKeyRef: {{ toJson .Values.secrets.token }}}}
- {name: TROMMEL_WEBHOOK_SECRET, valueFrom: {secretKeyRef: {{ merge (dict "optional" true) .Values.secrets.webhookSecret | toJson }}}}
{{- end }}

{{- define "trommel.worker.env" -}}
- {name: TROMMEL_LISTEN, value: "0.0.0.0:9090"}
- {name: TROMMEL_THREADS, value: {{ quote .Values.worker.threads }}}
- {name: TROMMEL_GRACE, value: {{ quote .Values.worker.graceSeconds }}}
{{- end }}
