# A sample every 30 s.
rule_files: [../prometheus/alerts.yml]
evaluation_interval: 30s

tests:
  - name: the workers' tasks add up, and it ends when they recover
    interval: 30s
    input_series:
      - series: inner_speech_stuck_tasks{instance="a", fleet="R&D"}
        values: 3x40 1x20
      - series: inner_speech_stuck_tasks{instance="b", fleet="R&D"}
        values: 2x40 stale
      - series: inner_speech_stuck_tasks{instance="a", fleet="calm"}
        values: 4x60
    alert_rule_test:
      - { alertname: InnerSpeechStuckTasks, eval_time: 14m }
      - alertname: InnerSpeechStuckTasks
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: ticket, fleet: R&D }
            exp_annotations: &said
              summary: The fleet R&D has 5 stuck tasks
              description: Their trouble goes on, whether or not they were cued. Run `inner-speech stuck`.
              runbook_url: docs/runbook.md#innerspeechstucktasks
              console_url: http://127.0.0.1:8788/stuck?fleet=R%26D
      - { alertname: InnerSpeechStuckTasks, eval_time: 24m }

  - name: a worker's restart does not begin the wait anew
    interval: 30s
    input_series:
      - series: inner_speech_stuck_tasks{instance="a", fleet="R&D"}
        values: 5x20 stale
      - series: inner_speech_stuck_tasks{instance="b", fleet="R&D"}
        values: _x23 5x20
    alert_rule_test:
      - alertname: InnerSpeechStuckTasks
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: ticket, fleet: R&D }
            exp_annotations: *said

  - name: a burst that the cues mend is silent
    interval: 30s
    input_series:
      - series: inner_speech_stuck_tasks{instance="a", fleet="shop"}
        values: 40x16 0x30
    alert_rule_test:
      - { alertname: InnerSpeechStuckTasks, eval_time: 8m }
      - { alertname: InnerSpeechStuckTasks, eval_time: 16m }
