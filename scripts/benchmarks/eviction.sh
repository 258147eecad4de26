# The cached share beside vLLM's own counters, on both sides of eviction, with a stand-in for the GPU
build tokwatt
need_small_model
need_python vllm bench/clients/vllm.txt
PYTHONPATH=bench/clients python3 bench/vllm/eviction.py
