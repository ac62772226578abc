apiVersion: 1
providers:
  - {name: trommel, type: file, options: {path: /etc/grafana/dashboards}}
