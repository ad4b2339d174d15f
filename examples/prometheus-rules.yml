# Alert rules for a Prometheus that scrapes each replica's /metrics as the job "brishti".
groups:
  - name: brishti
    rules:
      - alert: BrishtiDown
        expr: up{job="brishti"} == 0 or absent(up{job="brishti"})
        for: 1m
        labels: {severity: page}
        annotations: {summary: "A replica does not answer"}
      - alert: BrishtiStoreDown
        expr: brishti_store_up == 0 or brishti_job_up == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Reports cannot be stored, or alerts are not being kept up"}
      - alert: BrishtiForecastsLate
        expr: brishti_issue_lag_seconds > 60
        labels: {severity: page}
        annotations: {summary: "A forecast has been due for over a minute"}
      - alert: BrishtiNetworkSilent
        expr: brishti_stations_silent > brishti_stations / 2 or brishti_last_report_age_seconds > 27 * 3600
        for: 15m
        labels: {severity: page}
        annotations: {summary: "Most stations have not reported"}
      - alert: BrishtiDeliveriesStuck
        expr: brishti_outbox_oldest_seconds > 600 or delta(brishti_outbox_failed[1h]) > 0
        labels: {severity: page}
        annotations: {summary: "A webhook's receiver is missing events"}
      - alert: BrishtiErrors
        expr: sum(rate(brishti_request_seconds_count{status=~"5.."}[5m])) > 0.1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Requests are failing"}
      - alert: BrishtiModelsDiffer
        expr: count(count by (model_version) (brishti_info)) > 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Replicas serve different bundles"}
