global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: trommel-dispatcher
    static_configs: [{targets: ["dispatcher:8080"]}]
  - job_name: trommel-worker
    dns_sd_configs: [{names: [worker], type: A, port: 8080}]
