import type { Kubelets } from "../../../src/sim/kubelet.js";
import { parseTaint } from "../driver.js";
import { REGION } from "./account.js";
import { type FakeAlibaba, JOIN_TOKEN } from "./alibaba.js";

export const providerIdOf = ({ InstanceId }) => `${REGION}.${InstanceId}`;

/** Gives each instance a kubelet, with no more than ECS and its attach script could know. */
export function joinCluster(alibaba: FakeAlibaba, kubelets: Pick<Kubelets, "boot" | "stop">, bootMs: number): void {
  alibaba.fleet.onEnd = ({ InstanceId }) => kubelets.stop(InstanceId);
  alibaba.fleet.onBoot = (instance) => {
    const flag = (name: string) => new RegExp(`--${name} '?([^\\s']+)`).exec(instance.userData)?.[1];
    if (!flag("openapi-token")?.startsWith(JOIN_TOKEN) || flag("runtime") !== "containerd") return;
    const type = alibaba.market.typeOf(instance.InstanceType);
    const addresses = (type.EniQuantity - 1) * type.EniPrivateIpAddressQuantity;
    const capacity = {
      cpu: Number(type.CpuCoreCount) * 1000,
      memory: Math.floor(Number(type.MemorySize) * 2 ** 30 * 0.96),
      "ephemeral-storage": instance.diskGib * 2 ** 30,
      pods: JSON.parse(atob(flag("node-config"))).kubelet_config.maxPods ?? addresses + 3,
      ...(type.GPUAmount > 0 && { "nvidia.com/gpu": type.GPUAmount }),
    };
    kubelets.boot({
      name: instance.InstanceId,
      providerId: providerIdOf(instance),
      labels: {
        ...Object.fromEntries(
          flag("labels")
            .split(",")
            .map((pair) => pair.split("=")),
        ),
        "kubernetes.io/arch": type.CpuArchitecture === "ARM" ? "arm64" : "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": instance.InstanceType,
        "topology.kubernetes.io/region": REGION,
        "topology.kubernetes.io/zone": instance.ZoneId,
      },
      taints: flag("taints").split(",").map(parseTaint),
      capacity,
      allocatable: { ...capacity, cpu: capacity.cpu - 70, memory: capacity.memory - 900 * 2 ** 20 },
      bootMs,
    });
  };
}
