# A sample every 30 s.
rule_files: [../prometheus/alerts.yml]
evaluation_interval: 30s

tests:
  - name: it opens, and clears
    interval: 30s
    input_series:
      - series: inner_speech_open_incidents{instance="a", fleet="shop", kind="unavailable"}
        values: _x4 1x10 0x20
    alert_rule_test:
      - { alertname: InnerSpeechIncident, eval_time: 1m }
      - alertname: InnerSpeechIncident
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: page, fleet: shop, kind: unavailable }
            exp_annotations: &said1
              summary: Many tasks of the fleet shop meet the same failure (unavailable)
              description: Something that the agents call is failing. Run `inner-speech tail incidents --from-start` to see what.
              runbook_url: docs/runbook.md#innerspeechincident
              console_url: http://127.0.0.1:8788/troubles?fleet=shop&since=1h
      - alertname: InnerSpeechIncident
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: page, fleet: shop, kind: unavailable }
            exp_annotations: *said1
      - { alertname: InnerSpeechIncident, eval_time: 10m }

  - name: it stays one alert while the pools move to another worker
    interval: 30s
    input_series:
      - series: inner_speech_open_incidents{instance="a", fleet="shop", kind="unavailable"}
        values: 1x4 stale
      - series: inner_speech_open_incidents{instance="b", fleet="shop", kind="unavailable"}
        values: _x7 1x10
    alert_rule_test:
      - alertname: InnerSpeechIncident
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: page, fleet: shop, kind: unavailable }
            exp_annotations: *said1
      - alertname: InnerSpeechIncident
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: page, fleet: shop, kind: unavailable }
            exp_annotations: *said1

  - name: it cleared before
    interval: 30s
    input_series:
      - series: inner_speech_open_incidents{instance="a", fleet="shop", kind="unavailable"}
        values: 0x10
    alert_rule_test:
      - { alertname: InnerSpeechIncident, eval_time: 4m }
