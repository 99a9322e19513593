import type { Kubelets } from "../../../src/sim/kubelet.js";
import { parseTaint } from "../driver.js";
import type { FakeAzure } from "./azure.js";
import { providerIdOf } from "./fleet.js";
import { capability, REGION } from "./market.js";

/** Gives each machine a kubelet, with no more than AKS could know from the request. */
export function joinCluster(azure: FakeAzure, kubelets: Pick<Kubelets, "boot" | "stop">, bootMs: number): void {
  azure.fleet.onEnd = (vm) => kubelets.stop(vm.name);
  azure.fleet.onBoot = (vm, { zones, properties: { hardware, kubernetes, mode } }) => {
    const size = azure.skus.find(({ name }) => name === hardware.vmSize);
    const amount = (name: string) => Number(capability(size, name) ?? 0);
    const capacity = {
      cpu: amount("vCPUs") * 1000,
      memory: Math.floor(amount("MemoryGB") * 2 ** 30 * 0.97),
      "ephemeral-storage": 129e9,
      pods: kubernetes.maxPods ?? 250,
      ...(hardware.gpuProfile?.driver === "Install" && { "nvidia.com/gpu": amount("GPUs") }),
    };
    kubelets.boot({
      name: vm.name,
      providerId: providerIdOf(vm),
      labels: {
        ...kubernetes.nodeLabels,
        "kubernetes.azure.com/mode": mode.toLowerCase(),
        "kubernetes.io/arch": capability(size, "CpuArchitectureType") === "Arm64" ? "arm64" : "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": hardware.vmSize,
        "topology.kubernetes.io/region": REGION,
        "topology.kubernetes.io/zone": zones[0] ? `${REGION}-${zones[0]}` : "0",
      },
      taints: kubernetes.nodeInitializationTaints.map(parseTaint),
      capacity,
      allocatable: { ...capacity, cpu: capacity.cpu - 100, memory: capacity.memory - 2 ** 31 },
      bootMs,
    });
  };
}
