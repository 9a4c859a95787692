# A sample every 30 s.
rule_files: [../prometheus/alerts.yml]
evaluation_interval: 30s

tests:
  - name: one fleet is cued at a fifth of its events, across a restart, beside a large and quiet one
    interval: 30s
    input_series:
      - series: inner_speech_events_total{instance="a", fleet="shop", type="action"}
        values: 0+100x19 0+100x40
      - series: inner_speech_cues_total{instance="a", fleet="shop", rule="goal-drift"}
        values: 0+20x19 0+20x40
      - series: inner_speech_events_total{instance="a", fleet="lab", type="action"}
        values: 0+9000x60
      - series: inner_speech_cues_total{instance="a", fleet="lab", rule="goal-drift"}
        values: 0+9x60
    alert_rule_test:
      - { alertname: InnerSpeechTooTalkative, eval_time: 14m }
      - alertname: InnerSpeechTooTalkative
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: ticket, fleet: shop }
            exp_annotations: &said1
              summary: The fleet shop gets too many cues
              description: Over a tenth of its events, or over half of its tasks, got a cue. Find the rule on the Fleet dashboard.
              runbook_url: docs/runbook.md#innerspeechtootalkative
              console_url: http://127.0.0.1:8788/review?fleet=shop&since=1h

  - name: one small worker is talkative, and the fleet is not
    interval: 30s
    input_series:
      - series: inner_speech_events_total{instance="a", fleet="shop", type="action"}
        values: 0+10x60
      - series: inner_speech_cues_total{instance="a", fleet="shop", rule="goal-drift"}
        values: 0+5x60
      - series: inner_speech_events_total{instance="b", fleet="shop", type="action"}
        values: 0+1000x60
      - series: inner_speech_cues_total{instance="b", fleet="shop", rule="goal-drift"}
        values: 0+5x60
    alert_rule_test:
      - { alertname: InnerSpeechTooTalkative, eval_time: 30m }

  - name: too few cues to judge
    interval: 30s
    input_series:
      - series: inner_speech_events_total{instance="a", fleet="shop", type="action"}
        values: 0+1x90
      - series: inner_speech_cues_total{instance="a", fleet="shop", rule="goal-drift"}
        values: 0+0.5x90
      - series: inner_speech_tasks_finished_total{instance="a", fleet="shop", cued="cued"}
        values: 0+0.5x90
    alert_rule_test:
      - { alertname: InnerSpeechTooTalkative, eval_time: 45m }

  - name: long tasks, most of which are cued
    interval: 30s
    input_series:
      - series: inner_speech_events_total{instance="a", fleet="shop", type="action"}
        values: 0+9000x60
      - series: inner_speech_cues_total{instance="a", fleet="shop", rule="goal-drift"}
        values: 0+9x60
      - series: inner_speech_tasks_finished_total{instance="a", fleet="shop", cued="cued"}
        values: 0+6x60
      - series: inner_speech_tasks_finished_total{instance="b", fleet="shop", cued="never-cued"}
        values: 0+4x60
    alert_rule_test:
      - alertname: InnerSpeechTooTalkative
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: ticket, fleet: shop }
            exp_annotations: *said1

  - name: a third of the tasks are cued
    interval: 30s
    input_series:
      - series: inner_speech_tasks_finished_total{instance="a", fleet="shop", cued="cued"}
        values: 0+5x60
      - series: inner_speech_tasks_finished_total{instance="a", fleet="shop", cued="never-cued"}
        values: 0+10x60
    alert_rule_test:
      - { alertname: InnerSpeechTooTalkative, eval_time: 30m }
