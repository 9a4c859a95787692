# `page` means that agents are missing cues, or failing, right now. `ticket` can wait for the day.
# A partition reads 0 on a worker that has given it up, and ever further behind on one that was cut
# off before it could. So the owner's value is the least that is above 0.
groups:
  - name: inner-speech-pipeline
    rules:
      - alert: InnerSpeechLag
        # A partition that is behind and commits nothing has the next alert instead.
        expr: |
          min by (partition) (inner_speech_behind_seconds > 0) > 60
          and sum by (partition) (increase(inner_speech_committed_offsets_total[2m])) > 0
        for: 5m
        labels:
          severity: page
        annotations:
          summary: Partition {{ $labels.partition }} has not caught up for {{ $value | humanizeDuration }}
          description: It works more slowly than its input comes, so cues are late. Add workers, or find the task that floods it.
          runbook_url: docs/runbook.md#innerspeechlag

      - alert: InnerSpeechPartitionStalled
        # A partition that commits nothing is fine only if it is idle: some worker has restored it,
        # is up to date with it, and is not frozen, which would serve the same figure for ever.
        # Even then no input may wait, as it does when commits keep failing.
        expr: |
          (
            max by (partition) (max_over_time(inner_speech_behind_seconds[6h]))
            unless on (partition) (
              inner_speech_behind_seconds > 0 < 60
              and changes(inner_speech_behind_seconds[2m]) > 0
              and inner_speech_committed_offsets_total
            )
            or max by (partition) (
              max_over_time(inner_speech_lag_records[1m]) > 0
              and ignoring (topic) inner_speech_behind_seconds < 60
              and ignoring (topic) changes(inner_speech_behind_seconds[2m]) > 0
            )
          )
          unless sum by (partition) (increase(inner_speech_committed_offsets_total[2m])) > 0
          or label_replace(min(inner_speech_pool_behind_seconds > 0) > 120, "partition", "pools", "", "")
        for: 3m
        labels:
          severity: page
        annotations:
          summary: Partition {{ $labels.partition }} is making no progress
          description: Its input waits in Kafka, and nothing comes of it. Run `inner-speech doctor`, then read the workers' logs.
          runbook_url: docs/runbook.md#innerspeechpartitionstalled

      - alert: InnerSpeechDeadLetters
        expr: sum by (topic, cause) (increase(inner_speech_dead_letters_total[15m])) > 0
        labels:
          severity: ticket
        annotations:
          summary: Workers refused records of {{ $labels.topic }} as {{ $labels.cause }}
          description: The records are kept, and the others flow on. Run `inner-speech dead-letters list`.
          runbook_url: docs/runbook.md#innerspeechdeadletters

      - alert: InnerSpeechNoEvents
        # Also when no worker has ever counted one, or none is scraped.
        expr: absent(sum(increase(inner_speech_events_total[5m])) > 0)
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: No event has been applied for 10 minutes or more
          description: The agents are idle, their events do not reach Kafka, or Prometheus sees no worker. Run `inner-speech doctor`.
          runbook_url: docs/runbook.md#innerspeechnoevents

  - name: inner-speech-fleet
    rules:
      - alert: InnerSpeechTooTalkative
        # Long tasks keep the silence rate high whatever we say, so tasks are counted too.
        expr: |
          (
            sum by (fleet) (increase(inner_speech_cues_total[30m]))
              / sum by (fleet) (increase(inner_speech_events_total[30m])) > 0.1
            and sum by (fleet) (increase(inner_speech_cues_total[30m])) >= 50
          ) or (
            sum by (fleet) (increase(inner_speech_tasks_finished_total{cued="cued"}[30m]))
              / sum by (fleet) (increase(inner_speech_tasks_finished_total[30m])) > 0.5
            and sum by (fleet) (increase(inner_speech_tasks_finished_total{cued="cued"}[30m])) >= 50
          )
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: The fleet {{ $labels.fleet }} gets too many cues
          description: Over a tenth of its events, or over half of its tasks, got a cue. Find the rule on the Fleet dashboard.
          runbook_url: docs/runbook.md#innerspeechtootalkative
          console_url: http://127.0.0.1:8788/review?fleet={{ urlquery $labels.fleet }}&since=1h

      - alert: InnerSpeechMisleadingRule
        expr: |
          sum by (fleet, rule) (increase(inner_speech_verdicts_total{source="reported", verdict="misleading"}[6h]))
            / sum by (fleet, rule) (increase(inner_speech_verdicts_total{source="reported", verdict!="unknown"}[6h])) > 0.3
          and round(sum by (fleet, rule) (increase(inner_speech_verdicts_total{source="reported", verdict="misleading"}[6h]))) >= 10
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: The rule {{ $labels.rule }} misleads the fleet {{ $labels.fleet }}
          description: Agents called {{ $value | humanizePercentage }} of its judged cues misleading. Review its proposal, or put it in shadow.
          runbook_url: docs/runbook.md#innerspeechmisleadingrule
          console_url: http://127.0.0.1:8788/rules?fleet={{ urlquery $labels.fleet }}&rule={{ urlquery $labels.rule }}

      - alert: InnerSpeechIncident
        # One worker shows the incidents. The window bridges the gap when another takes over.
        expr: max by (fleet, kind) (max_over_time(inner_speech_open_incidents[2m])) > 0
        labels:
          severity: page
        annotations:
          summary: Many tasks of the fleet {{ $labels.fleet }} meet the same failure ({{ $labels.kind }})
          description: Something that the agents call is failing. Run `inner-speech tail incidents --from-start` to see what.
          runbook_url: docs/runbook.md#innerspeechincident
          console_url: http://127.0.0.1:8788/troubles?fleet={{ urlquery $labels.fleet }}&since=1h

      - alert: InnerSpeechStuckTasks
        # The window is round the sum. It bridges a handover without counting those tasks twice.
        expr: max_over_time(sum by (fleet) (inner_speech_stuck_tasks)[2m:15s]) >= 5
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: The fleet {{ $labels.fleet }} has {{ $value }} stuck tasks
          description: Their trouble goes on, whether or not they were cued. Run `inner-speech stuck`.
          runbook_url: docs/runbook.md#innerspeechstucktasks
          console_url: http://127.0.0.1:8788/stuck?fleet={{ urlquery $labels.fleet }}
