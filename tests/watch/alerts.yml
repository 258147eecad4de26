rule_files: [../../packaging/watch/rules.yml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      # After a day, a token on `dearer` takes twice the energy. One on `quieter` does too, at half the traffic.
      - { series: 'tokwatt_energy_joules_total{instance="dearer"}', values: 0+1000x288 290000+2000x60 }
      - { series: 'tokwatt_output_tokens_total{instance="dearer"}', values: 0+1000x350 }
      - { series: 'tokwatt_energy_joules_total{instance="quieter"}', values: 0+1000x350 }
      - { series: 'tokwatt_output_tokens_total{instance="quieter"}', values: 0+1000x288 288500+500x60 }
      - { series: 'tokwatt_source_up{instance="patchy",source="GPU-1"}', values: 0x350 }
      - { series: 'tokwatt_counted_seconds_total{instance="patchy"}', values: 0+150x350 }
      - { series: 'tokwatt_uncounted_seconds_total{instance="patchy",cause="sensor"}', values: 0+150x350 }
      - { series: 'tokwatt_busy_seconds_total{instance="patchy"}', values: 0x350 }
    promql_expr_test:
      - expr: sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 27h
        exp_samples:
          - { labels: '{alertname="TokwattTokensCostMore",instance="dearer"}', value: 1 }
          - { labels: '{alertname="TokwattSourceDown",instance="patchy"}', value: 1 }
          - { labels: '{alertname="TokwattLittleCounted",instance="patchy"}', value: 1 }
          - { labels: '{alertname="TokwattServerIdle",instance="patchy"}', value: 1 }
