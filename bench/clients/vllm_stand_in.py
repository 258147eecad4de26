"""Stands in for the GPU behind vLLM's own server and scheduler: each step takes a set time, and gives set words."""

import time
from typing import Any

import torch
from vllm.v1.kv_cache_interface import FullAttentionSpec
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

STEP_S = 0.02
PREFILL_S_PER_TOKEN = 0.0005
WORD_IDS = list(range(1000, 1100))


class Worker(WorkerBase):  # type: ignore[misc]
    def init_device(self) -> None:
        self.prompt_lengths: dict[str, int] = {}
        self.steps = 0

    def load_model(self, **_: Any) -> None: ...

    def initialize_from_config(self, _: Any) -> None: ...

    def set_kv_cache_layout(self, *_: Any) -> None: ...

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBHNC"]

    def get_supported_tasks(self) -> tuple[str]:
        return ("generate",)

    def get_kv_cache_spec(self) -> dict[str, Any]:
        block_size = self.cache_config.block_size
        return {"layer": FullAttentionSpec(block_size=block_size, num_kv_heads=1, head_size=1, dtype=torch.bfloat16)}

    def determine_available_memory(self) -> int:
        return 1 << 20

    def compile_or_warm_up_model(self) -> CompilationTimes:
        return CompilationTimes(0, 0)

    def execute_model(self, step: Any) -> ModelRunnerOutput:
        for request_id in step.finished_req_ids:
            self.prompt_lengths.pop(request_id, None)
        computed = dict(
            zip(step.scheduled_cached_reqs.req_ids, step.scheduled_cached_reqs.num_computed_tokens, strict=True)
        )
        for request in step.scheduled_new_reqs:
            self.prompt_lengths[request.req_id] = len(request.prompt_token_ids)
            computed[request.req_id] = request.num_computed_tokens
        if computed:
            time.sleep(STEP_S + PREFILL_S_PER_TOKEN * step.total_num_scheduled_tokens)
        self.steps += 1
        word = WORD_IDS[self.steps % len(WORD_IDS)]
        prefilled = [
            count + step.num_scheduled_tokens[name] >= self.prompt_lengths[name] for name, count in computed.items()
        ]
        return ModelRunnerOutput(
            req_ids=list(computed),
            req_id_to_index={name: index for index, name in enumerate(computed)},
            sampled_token_ids=[[word] if done else [] for done in prefilled],
        )
