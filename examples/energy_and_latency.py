"""Measures the simulated server at three rates, and asks what a real GPU would do at the highest."""

import tempfile

import tokwatt

with tempfile.TemporaryDirectory() as folder:
    tokwatt.measure(demo=True, rate=[5, 10, 20], precision="2%", seed=1, out=folder, check=True)
    run = tokwatt.load(folder, price_per_kwh=0.12)
    print(run.levels[["rate", "j_per_token_at_rate", "cost_per_million_tokens", "ttft_p99_ms"]])

    # The tables hold the warm-up too, and the result counts only the windows.
    counted = run.requests[run.requests.phase == "window"]
    print(counted.groupby("offered_rate").ttft_ms.quantile([0.5, 0.999]).unstack())
    print(run.telemetry.groupby("phase").power_w.mean())

planned = tokwatt.plan(model="llama-3.1-8b", gpu="h100-sxm", rate=20)
print(f"Predicted for an H100: {planned['serving']['j_per_token']:.3f} J/token")
