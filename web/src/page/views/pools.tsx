import { figure } from "../../ui/numbers";
import { Table } from "../../ui/table";
import { layoutText, type Pool, type Pools } from "../answers";

interface Stage extends Partial<Omit<Pool, "deployment">> {
  key: Pools["limited_by"];
  name: string;
  setup: string;
}

function poolStage(key: "prefill" | "decode", name: string, pool: Pool): Stage {
  const { power_limit_w } = pool.deployment;
  const limit = power_limit_w === null ? "" : `, at ${figure(power_limit_w)} W`;
  const workers = `${pool.workers} ${pool.workers > 1 ? "workers" : "worker"}`;
  return { ...pool, key, name, setup: `${workers} of ${layoutText(pool.deployment)}${limit}` };
}

export function PoolTable({ pools, unit }: { pools: Pools; unit: string }) {
  const { bytes, ms, via, ...transfer } = pools.kv_transfer;
  const stages: Stage[] = [
    poolStage("prefill", "Prefill", pools.prefill),
    {
      ...transfer,
      key: "kv_transfer",
      name: "KV transfer",
      setup: `${figure(bytes / 2 ** 20)} MiB in ${figure(ms)} ms, over ${via}`,
    },
    poolStage("decode", "Decode", pools.decode),
  ];
  return (
    <Table
      title="Pools"
      note="A request passes through each in turn, so the one with the least capacity limits the whole."
      rows={stages}
      columns={[
        {
          label: "Stage",
          kind: "name",
          value: (stage) => stage.name,
          show: ({ key, name, setup }) => (
            <>
              {name} {key === pools.limited_by && <span class="badge warn">the limit</span>}
              <small>{setup}</small>
            </>
          ),
        },
        { label: "Setup", value: (stage) => stage.setup, csvOnly: true },
        { label: "The limit", value: (stage) => (stage.key === pools.limited_by ? "yes" : "no"), csvOnly: true },
        { label: "GPUs", value: (stage) => stage.gpus },
        { label: "Capacity", unit, value: (stage) => stage.max_rate },
        { label: "In use", unit: "%", value: (stage) => stage.utilization && 100 * stage.utilization },
        { label: "Power", unit: "W", value: (stage) => stage.power_w },
        { label: "Energy", unit: "J/token", value: (stage) => stage.j_per_token },
      ]}
    />
  );
}
