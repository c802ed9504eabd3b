groups:
  - name: tend
    rules:
      - alert: TendDown
        expr: up{job="tend"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "tend does not answer on {{ $labels.instance }}, so nothing repairs drift there."

      - alert: TendEngineStuck
        expr: tend_engine_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The engine on {{ $labels.instance }} does not answer."

      - alert: TendResourcesFailing
        expr: tend_resources{outcome="failed"} > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} resources keep failing on {{ $labels.instance }}; see tend status."

      - alert: TendDriftLeft
        expr: tend_resources{outcome="drifted"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} audited or paused resources have drifted on {{ $labels.instance }}."

      - alert: TendFlapping
        expr: max_over_time(tend_flapping_resources[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Something on {{ $labels.instance }} keeps undoing repairs; tend history names the writer."

      - alert: TendStatementsHeld
        expr: tend_holds > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} statements on {{ $labels.instance }} lack an input; see tend status."

      - alert: TendProgramRejected
        expr: tend_program_rejected == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has rejected an edit, and runs an older program."

      - alert: TendRemovalWaits
        expr: tend_held_back_removals > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} removals on {{ $labels.instance }} wait for tend confirm."

      - alert: TendPausedTooLong
        expr: tend_pauses > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has had a pause for a day."

      - alert: TendHistoryTrouble
        expr: tend_history_warnings > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The history on {{ $labels.instance }} is damaged or short of room; see tend status."

      - alert: TendFeedBehind
        expr: tend_feed_up == 0 or tend_feed_lag_seconds > 600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.feed }} feed of {{ $labels.instance }} fails or falls behind."

      # Unlike increase(), this also sees a loss that is reported before a daemon's first scrape.
      - alert: TendFeedLostEvents
        expr: tend_feed_events_total{result=~"refused|pruned"} > 0 unless tend_feed_events_total == tend_feed_events_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.feed }} feed of {{ $labels.instance }} has lost events, which were {{ $labels.result }}."

      - alert: TendOutOfContact
        expr: tend_cluster_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reaches no quorum, and enforces with what it last knew."

      - alert: TendVoterDown
        expr: max by (job) (tend_cluster_voters - tend_cluster_voters_alive and tend_cluster_connected == 1) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} voters are down."
