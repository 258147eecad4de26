name: two-servers
study: compare
hypotheses: [Longer prompts cost more for each output token.]
grid: {concurrencies: [4], repeats: 2}
measure: {idle: 2, warmup: none, ramp: 2, window: 4, output-len: 64}
servers:
  - {name: short, command: [unused]}
  - {name: long, command: [unused], measure: {input-len: 2000, deployment: "model=qwen2.5-7b,gpu=h100-sxm"}}
