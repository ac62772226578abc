# For the chart and for deploy/compose.yaml alike. Each alert has an entry in docs/operations.md.
#
# Every dispatcher reports the same, hence `max`. `last_over_time` bridges a restart, which would otherwise end an alert
# and raise it again. The chart adds a selector to each metric, so none may have one here.
groups:
  - name: trommel
    rules:
      - alert: TrommelColumnLoss
        expr: |
          max by (namespace, job, feed, table, column) (
            last_over_time(trommel_column_loss_ratio[5m]) > last_over_time(trommel_column_loss_limit_ratio[5m])
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: {{ $labels.table }}.{{ $labels.column }} lost {{ $value | humanizePercentage }} of a file's cells"
          runbook: docs/operations.md#trommelcolumnloss

      - alert: TrommelDatasetHeld
        expr: max by (namespace, job, feed, cause) (last_over_time(trommel_held_datasets[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: {{ $value }} held as {{ $labels.cause }}"
          runbook: docs/operations.md#trommeldatasetheld

      - alert: TrommelFileLate
        expr: max by (namespace, job, feed, partner) (last_over_time(trommel_partner_late[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: the file of {{ $labels.partner }} is late"
          runbook: docs/operations.md#trommelfilelate

      - alert: TrommelHeaderDrift
        expr: max by (namespace, job, feed, rule_set) (last_over_time(trommel_header_drift[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: the header for {{ $labels.rule_set }} changed"
          runbook: docs/operations.md#trommelheaderdrift

      - alert: TrommelRulesBroken
        expr: max by (namespace, job, feed) (last_over_time(trommel_feed_rules_broken[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: its rules cannot be used"
          runbook: docs/operations.md#trommelrulesbroken

      - alert: TrommelLoadFailed
        expr: max by (namespace, job, feed) (last_over_time(trommel_failed_loads[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }}: {{ $value }} failed, and loaded nothing"
          runbook: docs/operations.md#trommelloadfailed

      - alert: TrommelLoadStuck
        expr: max by (namespace, job) (last_over_time(trommel_oldest_open_load_seconds[5m])) > 2 * 3600
        labels: {severity: critical}
        annotations:
          summary: A load has been open for {{ $value | humanizeDuration }}
          runbook: docs/operations.md#trommelloadstuck

      - alert: TrommelDeadLetters
        expr: max by (namespace, job) (last_over_time(trommel_dead_letters[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Jobs or messages were given up on: {{ $value }}"
          runbook: docs/operations.md#trommeldeadletters

      - alert: TrommelBacklogGrowing
        expr: |
          max by (namespace, job) (trommel_jobs_left) > 10 + max by (namespace, job) (trommel_jobs_left offset 10m)
            or
          max by (namespace, job) (trommel_feed_due_uploads) > 10 + max by (namespace, job) (trommel_feed_due_uploads offset 10m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The backlog has grown for half an hour, to {{ $value }} jobs
          runbook: docs/operations.md#trommelbackloggrowing

      - alert: TrommelNoWorkers
        expr: max by (namespace, job) (trommel_jobs_left) > 0 and max by (namespace, job) (trommel_workers) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker takes the {{ $value }} jobs that wait
          runbook: docs/operations.md#trommelnoworkers

      - alert: TrommelUploadsWaiting
        expr: max by (namespace, job, feed) (last_over_time(trommel_feed_oldest_waiting_seconds[5m])) > 6 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: an upload has waited {{ $value | humanizeDuration }} for a load"
          runbook: docs/operations.md#trommeluploadswaiting

      - alert: TrommelFeedFailing
        expr: min by (namespace, job, feed) (trommel_feed_failing) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }}: no dispatcher can keep it going"
          runbook: docs/operations.md#trommelfeedfailing

      - alert: TrommelWebhookFailing
        expr: max by (namespace, job, feed) (last_over_time(trommel_oldest_unannounced_load_seconds[5m])) > 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }}: a load has gone unannounced for {{ $value | humanizeDuration }}"
          runbook: docs/operations.md#trommelwebhookfailing

      - alert: TrommelDispatcherDown
        expr: absent(trommel_open_loads)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No dispatcher reports, so no other alert can fire
          runbook: docs/operations.md#trommeldispatcherdown
