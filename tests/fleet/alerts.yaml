# For `promtool test rules`. A check with no `exp_alerts` expects none.
rule_files: [../../helm/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: Each column has its own limit
    interval: 1m
    input_series:
      - {series: 'trommel_column_loss_ratio{feed="f", table="t", column="a"}', values: 0 0 0.02 0}
      - {series: 'trommel_column_loss_limit_ratio{feed="f", table="t", column="a"}', values: 0.01x3}
      - {series: 'trommel_column_loss_ratio{feed="f", table="t", column="b"}', values: 0.02x3}
      - {series: 'trommel_column_loss_limit_ratio{feed="f", table="t", column="b"}', values: 0.05x3}
    alert_rule_test:
      - {eval_time: 1m, alertname: TrommelColumnLoss}
      - eval_time: 2m
        alertname: TrommelColumnLoss
        exp_alerts:
          - exp_labels: {severity: warning, feed: f, table: t, column: a}
            exp_annotations:
              summary: "f: t.a lost 2% of a file's cells"
              runbook: docs/operations.md#trommelcolumnloss
      - {eval_time: 3m, alertname: TrommelColumnLoss}

  - name: Two dispatchers raise one alert, and it outlasts their restart
    interval: 1m
    input_series:
      - {series: 'trommel_held_datasets{feed="f", cause="unfit", instance="1"}', values: 0 2 stale _ 2 0}
      - {series: 'trommel_held_datasets{feed="f", cause="unfit", instance="2"}', values: 0 2 stale _ 2 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TrommelDatasetHeld}
      - eval_time: 3m
        alertname: TrommelDatasetHeld
        exp_alerts:
          - exp_labels: {severity: warning, feed: f, cause: unfit}
            exp_annotations:
              summary: "f: 2 held as unfit"
              runbook: docs/operations.md#trommeldatasetheld
      - {eval_time: 5m, alertname: TrommelDatasetHeld}

  - name: Only the partner who is late is named
    interval: 1m
    input_series:
      - {series: 'trommel_partner_late{feed="f", partner="a"}', values: 0 1 0}
      - {series: 'trommel_partner_late{feed="f", partner="b"}', values: 0 0 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TrommelFileLate}
      - eval_time: 1m
        alertname: TrommelFileLate
        exp_alerts:
          - exp_labels: {severity: warning, feed: f, partner: a}
            exp_annotations:
              summary: "f: the file of a is late"
              runbook: docs/operations.md#trommelfilelate
      - {eval_time: 2m, alertname: TrommelFileLate}

  - name: Drift
    interval: 1m
    input_series:
      - {series: 'trommel_header_drift{feed="f", rule_set="r"}', values: 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TrommelHeaderDrift}
      - eval_time: 1m
        alertname: TrommelHeaderDrift
        exp_alerts:
          - exp_labels: {severity: warning, feed: f, rule_set: r}
            exp_annotations:
              summary: "f: the header for r changed"
              runbook: docs/operations.md#trommelheaderdrift
      - {eval_time: 2m, alertname: TrommelHeaderDrift}

  - name: One dispatcher with broken rules is enough
    interval: 1m
    input_series:
      - {series: 'trommel_feed_rules_broken{feed="f", instance="1"}', values: 0 1 0}
      - {series: 'trommel_feed_rules_broken{feed="f", instance="2"}', values: 0 0 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TrommelRulesBroken}
      - eval_time: 1m
        alertname: TrommelRulesBroken
        exp_alerts:
          - exp_labels: {severity: warning, feed: f}
            exp_annotations:
              summary: "f: its rules cannot be used"
              runbook: docs/operations.md#trommelrulesbroken
      - {eval_time: 2m, alertname: TrommelRulesBroken}

  - name: A failure, until a retry makes it good
    interval: 1m
    input_series:
      - {series: 'trommel_failed_loads{feed="f"}', values: 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TrommelLoadFailed}
      - eval_time: 1m
        alertname: TrommelLoadFailed
        exp_alerts:
          - exp_labels: {severity: critical, feed: f}
            exp_annotations:
              summary: "f: 1 failed, and loaded nothing"
              runbook: docs/operations.md#trommelloadfailed
      - {eval_time: 2m, alertname: TrommelLoadFailed}

  - name: Two hours
    interval: 1m
    input_series:
      - {series: 'trommel_oldest_open_load_seconds', values: 0+60x121 0}
    alert_rule_test:
      - {eval_time: 120m, alertname: TrommelLoadStuck}
      - eval_time: 121m
        alertname: TrommelLoadStuck
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "A load has been open for 2h 1m 0s"
              runbook: docs/operations.md#trommelloadstuck
      - {eval_time: 122m, alertname: TrommelLoadStuck}

  - name: Dead letters
    interval: 1m
    input_series:
      - {series: 'trommel_dead_letters', values: 0 3 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TrommelDeadLetters}
      - eval_time: 1m
        alertname: TrommelDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Jobs or messages were given up on: 3"
              runbook: docs/operations.md#trommeldeadletters
      - {eval_time: 2m, alertname: TrommelDeadLetters}

  - name: One huge load is no growth
    interval: 1m
    input_series:
      - {series: 'trommel_jobs_left{job="growing"}', values: 0x9 0+5x60}
      - {series: 'trommel_jobs_left{job="draining"}', values: 0x9 9000-5x60}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrommelBacklogGrowing}
      - eval_time: 50m
        alertname: TrommelBacklogGrowing
        exp_alerts:
          - exp_labels: {severity: warning, job: growing}
            exp_annotations:
              summary: "The backlog has grown for half an hour, to 200 jobs"
              runbook: docs/operations.md#trommelbackloggrowing

  - name: Uploads that find no room are a backlog too
    interval: 1m
    input_series:
      - {series: 'trommel_jobs_left{job="full"}', values: 32x70}
      - {series: 'trommel_feed_due_uploads{job="full", feed="orders"}', values: 0x9 0+5x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: TrommelBacklogGrowing
        exp_alerts:
          - exp_labels: {severity: warning, job: full}
            exp_annotations:
              summary: "The backlog has grown for half an hour, to 200 jobs"
              runbook: docs/operations.md#trommelbackloggrowing

  - name: No workers is well while there are no jobs
    interval: 1m
    input_series:
      - {series: 'trommel_jobs_left', values: 0x19 4x20}
      - {series: 'trommel_workers', values: 0x34 1x5}
    alert_rule_test:
      - {eval_time: 19m, alertname: TrommelNoWorkers}
      - {eval_time: 29m, alertname: TrommelNoWorkers}
      - eval_time: 30m
        alertname: TrommelNoWorkers
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No worker takes the 4 jobs that wait"
              runbook: docs/operations.md#trommelnoworkers
      - {eval_time: 35m, alertname: TrommelNoWorkers}

  - name: A marker that never comes
    interval: 1m
    input_series:
      - {series: 'trommel_feed_oldest_waiting_seconds{feed="f"}', values: 0+60x430}
    alert_rule_test:
      - {eval_time: 400m, alertname: TrommelUploadsWaiting}
      - eval_time: 425m
        alertname: TrommelUploadsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, feed: f}
            exp_annotations:
              summary: "f: an upload has waited 7h 5m 0s for a load"
              runbook: docs/operations.md#trommeluploadswaiting

  - name: One sound dispatcher is enough
    interval: 1m
    input_series:
      - {series: 'trommel_feed_failing{feed="f", instance="1"}', values: 1x40}
      - {series: 'trommel_feed_failing{feed="f", instance="2"}', values: 0x19 1x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: TrommelFeedFailing}
      - {eval_time: 29m, alertname: TrommelFeedFailing}
      - eval_time: 30m
        alertname: TrommelFeedFailing
        exp_alerts:
          - exp_labels: {severity: critical, feed: f}
            exp_annotations:
              summary: "f: no dispatcher can keep it going"
              runbook: docs/operations.md#trommelfeedfailing

  - name: A quarter of an hour
    interval: 1m
    input_series:
      - {series: 'trommel_oldest_unannounced_load_seconds{feed="f"}', values: 0+60x16 0}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrommelWebhookFailing}
      - eval_time: 16m
        alertname: TrommelWebhookFailing
        exp_alerts:
          - exp_labels: {severity: warning, feed: f}
            exp_annotations:
              summary: "f: a load has gone unannounced for 16m 0s"
              runbook: docs/operations.md#trommelwebhookfailing
      - {eval_time: 17m, alertname: TrommelWebhookFailing}

  - name: Silence
    interval: 1m
    input_series:
      - {series: 'trommel_open_loads', values: 0 0 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: TrommelDispatcherDown}
      - {eval_time: 6m, alertname: TrommelDispatcherDown}
      - eval_time: 7m
        alertname: TrommelDispatcherDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No dispatcher reports, so no other alert can fire"
              runbook: docs/operations.md#trommeldispatcherdown
