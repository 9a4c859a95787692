# A sample every 30 s. A worker shows a new series at 0 for one scrape.
rule_files: [../prometheus/alerts.yml]
evaluation_interval: 30s

tests:
  - name: ten verdicts, over two workers and a restart, with inferred and unknown ones left out
    interval: 30s
    input_series:
      - series: inner_speech_verdicts_total{instance="a", fleet="shop", rule="goal-drift", source="reported", verdict="misleading"}
        values: 0 3x9 stale 0 3x60
      - series: inner_speech_verdicts_total{instance="b", fleet="shop", rule="goal-drift", source="reported", verdict="misleading"}
        values: 0 4x80
      - series: inner_speech_verdicts_total{instance="b", fleet="shop", rule="goal-drift", source="reported", verdict="helpful"}
        values: 0 10x80
      - series: inner_speech_verdicts_total{instance="b", fleet="shop", rule="goal-drift", source="inferred", verdict="helpful"}
        values: 0 500x80
      - series: inner_speech_verdicts_total{instance="b", fleet="shop", rule="goal-drift", source="reported", verdict="unknown"}
        values: 0 500x80
    alert_rule_test:
      - { alertname: InnerSpeechMisleadingRule, eval_time: 14m }
      - alertname: InnerSpeechMisleadingRule
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket, fleet: shop, rule: goal-drift }
            exp_annotations:
              summary: The rule goal-drift misleads the fleet shop
              description: Agents called 50% of its judged cues misleading. Review its proposal, or put it in shadow.
              runbook_url: docs/runbook.md#innerspeechmisleadingrule
              console_url: http://127.0.0.1:8788/rules?fleet=shop&rule=goal-drift

  - name: nine are too few
    interval: 30s
    input_series:
      - series: inner_speech_verdicts_total{instance="a", fleet="shop", rule="goal-drift", source="reported", verdict="misleading"}
        values: 0 9x80
    alert_rule_test:
      - { alertname: InnerSpeechMisleadingRule, eval_time: 30m }

  - name: many, but a fifth of all
    interval: 30s
    input_series:
      - series: inner_speech_verdicts_total{instance="a", fleet="shop", rule="goal-drift", source="reported", verdict="misleading"}
        values: 0+2x60
      - series: inner_speech_verdicts_total{instance="b", fleet="shop", rule="goal-drift", source="reported", verdict="helpful"}
        values: 0+5x60
      - series: inner_speech_verdicts_total{instance="b", fleet="shop", rule="goal-drift", source="reported", verdict="neutral"}
        values: 0+3x60
    alert_rule_test:
      - { alertname: InnerSpeechMisleadingRule, eval_time: 30m }

  - name: they were given long ago
    interval: 30s
    input_series:
      - series: inner_speech_verdicts_total{instance="a", fleet="shop", rule="goal-drift", source="reported", verdict="misleading"}
        values: 50x60
      - series: inner_speech_verdicts_total{instance="a", fleet="shop", rule="goal-drift", source="reported", verdict="helpful"}
        values: 0+1x60
    alert_rule_test:
      - { alertname: InnerSpeechMisleadingRule, eval_time: 30m }
