# Recording and alert rules for `tokwatt watch --listen`. Add this file to rule_files in prometheus.yml.
groups:
  - name: tokwatt
    rules:
      # Every ratio is of counters that cover the same time, so an outage does not bend it.
      - record: instance:tokwatt_joules_per_token:rate5m
        expr: rate(tokwatt_energy_joules_total[5m]) / (rate(tokwatt_output_tokens_total[5m]) > 0)
      - record: instance:tokwatt_joules_per_token:rate1h
        expr: rate(tokwatt_energy_joules_total[1h]) / (rate(tokwatt_output_tokens_total[1h]) > 0)
      - record: instance:tokwatt_power_watts:rate5m
        expr: rate(tokwatt_energy_joules_total[5m]) / (rate(tokwatt_counted_seconds_total[5m]) > 0)
      - record: instance:tokwatt_idle_ratio:rate1h
        expr: 1 - rate(tokwatt_busy_seconds_total[1h]) / (rate(tokwatt_counted_seconds_total[1h]) > 0)
      - record: instance:tokwatt_counted_ratio:rate1h
        expr: >
          rate(tokwatt_counted_seconds_total[1h])
          / (rate(tokwatt_counted_seconds_total[1h]) + sum without (cause) (rate(tokwatt_uncounted_seconds_total[1h])))

      - alert: TokwattSourceDown
        expr: tokwatt_source_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} gives no readings that count, so {{ $labels.instance }} counts nothing."
      - alert: TokwattLittleCounted
        expr: instance:tokwatt_counted_ratio:rate1h < 0.9
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} counted only {{ $value | humanizePercentage }} of the last hour."
      # A token costs more when traffic is light, so the comparison needs at least as much as yesterday.
      - alert: TokwattTokensCostMore
        expr: >
          instance:tokwatt_joules_per_token:rate1h > 1.25 * (instance:tokwatt_joules_per_token:rate1h offset 1d)
          and rate(tokwatt_output_tokens_total[1h]) >= 0.9 * rate(tokwatt_output_tokens_total[1h] offset 1d)
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "A token on {{ $labels.instance }} takes over 25 % more energy than a day ago, at as much traffic."
      - alert: TokwattServerIdle
        expr: instance:tokwatt_idle_ratio:rate1h > 0.99
        for: 6h
        labels: { severity: info }
        annotations:
          summary: "The GPUs of {{ $labels.instance }} have drawn power for six hours with almost no request."
