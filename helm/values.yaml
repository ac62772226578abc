# docs/operations.md walks through these. No secret is ever a value: each is a key of a Secret that you make.

# Where the fleet keeps its state, such as s3://acme/state. Required.
state: ""
# The only prefixes that loads may read and write, such as [s3://acme/incoming, s3://acme/clean]. Required.
allow: []

# As `feeds` and `webhook` in the feeds file: see docs/feeds.md. A change restarts the dispatchers.
feeds: {}
webhook: {}
# Rules files by name, which a feed refers to as rules/NAME. A change restarts nothing.
rules: {}
# Or else a ConfigMap of your own that holds them.
rulesConfigMap: ""

s3:
  # Empty for AWS.
  endpoint: ""
  region: us-east-1

secrets:
  amqpUrl: {name: trommel, key: amqp-url}
  token: {name: trommel, key: token}
  # For a service account's role, leave the names empty.
  accessKeyId: {name: "", key: access-key-id}
  secretAccessKey: {name: "", key: secret-access-key}
  # Needed only with a webhook.
  webhookSecret: {name: trommel, key: webhook-secret}
  # Needed only with KEDA: RabbitMQ's management API, as http://USER:PASSWORD@HOST.NAMESPACE:15672/VHOST.
  managementUrl: {name: trommel, key: management-url}

image:
  repository: trommel
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

serviceAccount:
  create: true
  # By default, the release's.
  name: ""
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

dispatcher:
  replicas: 2
  # How long a worker may be silent before its job goes to another.
  silenceSeconds: 30
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}
  # For the disruption budget.
  maxUnavailable: 1
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

worker:
  # Unless KEDA scales them.
  replicas: 2
  threads: 2
  # How long a job may go on once its pod is told to stop. Then it is given back.
  graceSeconds: 300
  resources:
    requests: {cpu: "2", memory: 512Mi}
    limits: {memory: 2Gi}
  maxUnavailable: 25%
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

keda:
  enabled: false
  minReplicas: 0
  maxReplicas: 10
  pollingInterval: 15
  # How long the queue is empty before the last worker goes.
  cooldownPeriod: 300

serviceMonitor:
  enabled: false
  interval: 30s
  # Those that your Prometheus selects by.
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
  # Added to every alert, for routing.
  alertLabels: {}
  # By an alert's name: `false` to leave it out, or fields to replace, such as {for: 1h}.
  overrides: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

networkPolicy:
  enabled: false
  # Peers that may call the API and see the pages. An ingress controller must be among them.
  clients: [{podSelector: {}}]
  # Peers that may read the metrics.
  scrapers: [{namespaceSelector: {}}]
  # Egress rules for RabbitMQ, S3, STS and the webhook, to which DNS is added. With none, egress is open.
  egress: []

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}
