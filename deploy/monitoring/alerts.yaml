# Example alerts for Prometheus; see docs/operator/monitoring.md.
# They expect one cluster, scraped by the jobs tbhub-master and tbhub-agent.

groups:
  - name: tbhub
    rules:
      - alert: TbhubNoLeader
        expr: absent(tbhub_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No master leads, so no board can start or wake
          description: Check that a master runs and reaches the database.

      - alert: TbhubDatabaseDown
        expr: tbhub_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The master {{ $labels.instance }} cannot use the database
          description: Its log has PostgreSQL's reason.

      - alert: TbhubNoAgent
        expr: max(tbhub_agents{state="connected"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No agent can take boards
          description: Run `tbhub agent list`.

      - alert: TbhubTargetDown
        expr: up{job=~"tbhub-(master|agent)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} cannot be scraped"
          description: Check that it runs, and that Prometheus has its port and token.

      - alert: TbhubAgentDisconnected
        expr: tbhub_agent_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent {{ $labels.instance }} runs but is not connected to a master
          description: Run `tbhub doctor` on its machine.

      - alert: TbhubQueueStuck
        expr: max(tbhub_queue_oldest_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A queued board has waited for {{ $value | humanizeDuration }}
          description: "`tbhub list --all` says why."

      - alert: TbhubBoardsFailing
        expr: sum(increase(tbhub_board_failures_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Boards have crashed or failed to start more than five times in 15 minutes
          description: "`tbhub list --all` shows which, and `tbhub logs` why."

      - alert: TbhubSlowStarts
        expr: histogram_quantile(0.9, sum by (le) (rate(tbhub_board_start_seconds_bucket[30m]))) > 30
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: One start in ten takes more than {{ $value | humanizeDuration }}
          description: A slow board's log shows whether it queued, pulled an image or loaded.

      - alert: TbhubProxyErrors
        expr: |
          sum(rate(tbhub_proxy_requests_total{code="5xx"}[5m]))
            / sum(rate(tbhub_proxy_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to boards fail"
          description: Run `tbhub doctor`, which tries the agents' gateways.

      - alert: TbhubSourcesFailing
        expr: max(tbhub_sources{state="error"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Some boards' sources cannot be read
          description: "`tbhub sources BOARD` gives the cause."

      - alert: TbhubMirrorBehind
        expr: tbhub_agent_mirror_lag_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A source on {{ $labels.instance }} was last read {{ $value | humanizeDuration }} ago
          description: Its boards show old data. Look for a hung mount or a slow store.

      - alert: TbhubMixedVersions
        expr: count(count by (version) (tbhub_build_info)) > 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: Masters and agents have run different versions for a day
          description: Finish the upgrade.
