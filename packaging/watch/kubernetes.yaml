# tokwatt beside vLLM in one pod. A GPU belongs to one container, so the sidecar reads it from the node's dcgm-exporter,
# which must listen on the node's port 9400. This example's pod has all the node's GPUs. For a share of a node, list the
# pod's own in --gpu: `all` would add the energy of its neighbours.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
spec:
  selector:
    matchLabels: { app: llm }
  template:
    metadata:
      labels: { app: llm }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9835"
    spec:
      containers:
        - name: vllm
          image: vllm/vllm-openai
          args: [--model, Qwen/Qwen3-235B-A22B, --tensor-parallel-size, "8"]
          resources:
            limits: { nvidia.com/gpu: 8 }
        - name: tokwatt
          # Any image that holds the tokwatt binary. docs/install.md says how to build one.
          image: tokwatt
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: { fieldPath: status.hostIP }
          command: [tokwatt, watch, --url, "http://127.0.0.1:8000", --sensor, "dcgm:http://$(NODE_IP):9400", --gpu, all, --listen, "0.0.0.0:9835", --quiet]
          ports:
            - { name: tokwatt, containerPort: 9835 }
          resources:
            requests: { cpu: 10m, memory: 32Mi }
            limits: { memory: 64Mi }
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
