# Run with: promtool test rules alerts_test.yml
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: trouble that passes wakes nobody
    interval: 1m
    input_series:
      - {series: 'up{job="tend", instance="a"}', values: 1 0 0 1x30}
      - {series: 'up{job="other", instance="a"}', values: 0x30}
      - {series: 'tend_engine_up{instance="a"}', values: 1 0 1x30}
      - {series: 'tend_resources{instance="a", outcome="failed"}', values: 1x10 0x20}
      - {series: 'tend_resources{instance="a", outcome="kept"}', values: 9x30}
      - {series: 'tend_flapping_resources{instance="a"}', values: 1 1 0x30}
      - {series: 'tend_feed_up{instance="a", feed="splunk"}', values: 0x10 1x20}
      - {series: 'tend_feed_events_total{instance="a", feed="splunk", result="sent"}', values: 0+5x30}
      - {series: 'tend_feed_events_total{instance="a", feed="splunk", result="pruned"}', values: 0x30}
      - {series: 'tend_pauses{instance="a"}', values: 1x30}
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertstate="firing"}[30m])
        eval_time: 30m
        exp_samples: []

  - name: trouble that lasts
    interval: 1m
    input_series:
      - {series: 'up{job="tend", instance="a"}', values: 0x70}
      - {series: 'tend_engine_up{instance="b"}', values: 0x70}
      - {series: 'tend_resources{instance="c", outcome="failed"}', values: 2x70}
      - {series: 'tend_resources{instance="c", outcome="drifted"}', values: 1x70}
      - {series: 'tend_flapping_resources{instance="c"}', values: 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1x55}
      - {series: 'tend_holds{instance="c"}', values: 1x70}
      - {series: 'tend_program_rejected{instance="c"}', values: 1x70}
      - {series: 'tend_held_back_removals{instance="c"}', values: 40x70}
      - {series: 'tend_history_warnings{instance="c"}', values: 1x70}
      - {series: 'tend_feed_up{instance="c", feed="splunk"}', values: 0x70}
      - {series: 'tend_feed_lag_seconds{instance="c", feed="splunk"}', values: 0+60x70}
      - {series: 'tend_feed_up{instance="c", feed="webhook"}', values: 1x70}
      - {series: 'tend_feed_lag_seconds{instance="c", feed="webhook"}', values: 900x70}
    alert_rule_test:
      - alertname: TendResourcesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: c, outcome: failed, severity: critical}
            exp_annotations: {summary: "2 resources keep failing on c; see tend status."}
    promql_expr_test:
      - expr: sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TendDown", instance="a"}', value: 1}
          - {labels: '{alertname="TendEngineStuck", instance="b"}', value: 1}
          - {labels: '{alertname="TendResourcesFailing", instance="c"}', value: 1}
          - {labels: '{alertname="TendFlapping", instance="c"}', value: 1}
          - {labels: '{alertname="TendStatementsHeld", instance="c"}', value: 1}
          - {labels: '{alertname="TendProgramRejected", instance="c"}', value: 1}
          - {labels: '{alertname="TendRemovalWaits", instance="c"}', value: 1}
          - {labels: '{alertname="TendHistoryTrouble", instance="c"}', value: 1}
          - {labels: '{alertname="TendFeedBehind", instance="c"}', value: 2}
      - expr: sum(ALERTS{alertname="TendDriftLeft", alertstate="firing"})
        eval_time: 61m
        exp_samples: [{labels: "{}", value: 1}]

  - name: a forgotten pause
    interval: 1m
    input_series:
      - {series: 'tend_pauses{instance="a"}', values: 1x1500}
    promql_expr_test:
      - expr: sum(ALERTS{alertname="TendPausedTooLong", alertstate="firing"})
        eval_time: 24h1m
        exp_samples: [{labels: "{}", value: 1}]

  - name: a loss that is reported at a start alerts for an hour
    interval: 1m
    input_series:
      - {series: 'tend_feed_events_total{instance="a", feed="splunk", result="pruned"}', values: 30x90}
    promql_expr_test:
      - expr: sum(ALERTS{alertname="TendFeedLostEvents", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 1}]
      - expr: ALERTS
        eval_time: 62m
        exp_samples: []

  - name: a dead voter alerts once, and a node out of contact is not believed
    interval: 1m
    input_series:
      - {series: 'tend_cluster_connected{job="tend", instance="a"}', values: 1x20}
      - {series: 'tend_cluster_voters{job="tend", instance="a"}', values: 5x20}
      - {series: 'tend_cluster_voters_alive{job="tend", instance="a"}', values: 3x20}
      - {series: 'tend_cluster_connected{job="tend", instance="b"}', values: 0x20}
      - {series: 'tend_cluster_voters{job="tend", instance="b"}', values: 5x20}
      - {series: 'tend_cluster_voters_alive{job="tend", instance="b"}', values: 0x20}
    alert_rule_test:
      - alertname: TendVoterDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: tend, severity: critical}
            exp_annotations: {summary: "2 voters are down."}
    promql_expr_test:
      - expr: sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TendVoterDown"}', value: 1}
          - {labels: '{alertname="TendOutOfContact", instance="b"}', value: 1}
