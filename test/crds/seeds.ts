/** Valid specs to start editing from, and the words to edit them with. */

const nodeSpec = {
  nodeClassRef: { group: "example.com", kind: "NodeClass", name: "default" },
  requirements: [
    { key: "team", operator: "In", values: ["a", "b"], minValues: 2 },
    { key: "rank", operator: "Gt", values: ["2"] },
  ],
};
const tagged = [{ tags: { team: "a" } }];
const ec2 = { role: "node", subnetSelectorTerms: tagged, securityGroupSelectorTerms: tagged };
const ecs = { vSwitchSelectorTerms: tagged, securityGroupSelectorTerms: tagged };
const kubelet = {
  evictionSoft: { "memory.available": "5%" },
  evictionSoftGracePeriod: { "memory.available": "1m" },
  kubeReserved: { cpu: "1" },
  imageGCHighThresholdPercent: 100,
  imageGCLowThresholdPercent: 0,
};
const zone = {
  queryLogging: "Error",
  protocol: "PreferUDP",
  forwardPolicy: "Random",
  maxConcurrent: 10,
  cacheDuration: "1h",
  serveStaleDuration: "0s",
  serveStale: "Verify",
};
const zones = [
  { ...zone, zone: ".", forwardDestination: "VnetDNS" },
  { ...zone, zone: "cluster.local", forwardDestination: "ClusterCoreDNS" },
  { ...zone, zone: "example.com", forwardDestination: "VnetDNS" },
];
const families = ["al2", "al2023", "bottlerocket", "windows2019", "windows2022", "windows2025"];

export const SEEDS: Record<string, object[]> = {
  NodePool: [
    { template: { spec: nodeSpec }, weight: 5, limits: { cpu: 10 } },
    { template: { metadata: { labels: { team: "a" } }, spec: nodeSpec }, replicas: 2, limits: { nodes: "3" } },
    {
      template: { spec: { ...nodeSpec, taints: [{ key: "gpu", effect: "NoSchedule" }] } },
      disruption: {
        consolidateAfter: "1m",
        budgets: [{ nodes: "1", schedule: "@daily", duration: "1h", reasons: ["Empty"] }],
      },
    },
  ],
  NodeClaim: [nodeSpec],
  NodeOverlay: [
    { requirements: [{ key: "team", operator: "NotIn", values: ["a"] }], price: "1.5" },
    { requirements: [{ key: "rank", operator: "Lt", values: ["1"] }], priceAdjustment: "-5%", capacity: { "a/b": 1 } },
  ],
  CapacityBuffer: [
    { podTemplateRef: { name: "spare" }, replicas: 1 },
    { scalableRef: { kind: "Deployment", name: "web" } },
  ],
  EC2NodeClass: [
    ...families.map((family) => ({ ...ec2, amiSelectorTerms: [{ alias: `${family}@latest` }], amiFamily: "Custom" })),
    {
      ...ec2,
      amiFamily: "AL2023",
      amiSelectorTerms: [{ id: "ami-1" }, { name: "base", tags: { team: "a" } }],
      capacityReservationSelectorTerms: [{ id: "cr-1" }],
      blockDeviceMappings: [
        { rootVolume: true, ebs: { volumeSize: "20Gi" } },
        { ebs: { snapshotID: "snap-1", volumeInitializationRate: 100 } },
      ],
      networkInterfaces: [
        { networkCardIndex: 0, deviceIndex: 0, interfaceType: "interface" },
        { networkCardIndex: 0, deviceIndex: 1, interfaceType: "efa-only" },
        { networkCardIndex: 0, deviceIndex: 2, interfaceType: "interface" },
      ],
      kubelet,
    },
  ],
  AKSNodeClass: [
    { fipsMode: "FIPS", imageFamily: "Ubuntu2204", security: { trustedLaunch: { vtpm: true } }, tags: { team: "a" } },
    { localDNS: { mode: "Required", vnetDNSOverrides: zones, kubeDNSOverrides: zones } },
    {
      kubelet: { failSwapOn: false, imageGCHighThresholdPercent: 100, imageGCLowThresholdPercent: 0 },
      linuxOSConfig: {
        swapFileSize: "1Gi",
        sysctls: { netCoreRmemMax: 212992, netCoreWmemMax: 212992, netIPv4NeighDefaultGcThresh2: 2000 },
      },
    },
  ],
  ECSNodeClass: [
    { ...ecs, imageSelectorTerms: [{ alias: "ContainerOS" }], kubeletConfiguration: kubelet },
    { ...ecs, imageSelectorTerms: [{ id: "m-1" }, { id: "m-2" }], password: "Not-a-secret-1", dataDisks: [{}] },
  ],
};

const PLAIN = ["", "a", "a b", "-a", "a/b", "é<&>", "a".repeat(63), "a".repeat(64)];
const DURATIONS = [
  "0s",
  "90s",
  "1h30m",
  "8760h",
  "1h0s",
  "1h1s",
  "30m1h",
  "100ms",
  "1.5h",
  "1d",
  "Never",
  "never",
  "xNever",
];
const QUANTITIES = ["1", "-1", "+.5", "1.", "500m", "1e3", "1e1.5", "16Gi", "16GB", "1K", "50Mi"];
const DISKS = [
  "20Gi",
  "1024Gi",
  "2000G",
  "59000Gi",
  "59001Gi",
  "64000G",
  "64001G",
  "0Gi",
  "17Ti",
  "18Ti",
  "58Ti",
  "64T",
  "65T",
  "Ti",
  "1Mi",
];
const SUBNET = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/s";
const LABELS = [
  ...[
    "kubernetes.io/hostname",
    "kubernetes.io/arch",
    "node-role.kubernetes.io/web",
    "agentpool",
    "accelerator",
    "Team/a",
  ],
  ...["nodepool", "capacity-type", "other"].map((name) => `karpenter.sh/${name}`),
  ...["sub.karpenter.sh/a", "notkarpenter.sh/a", "karpenter.sh", "a/karpenter.sh", "karpenter.sh.example.com/a"],
  ...["instance-cpu", "instance-tenancy", "placement-group-id", "other"].map((name) => `karpenter.k8s.aws/${name}`),
  ...[
    "karpenter.azure.com/sku-cpu",
    "karpenter.azure.com/other",
    "kubernetes.azure.com/mode",
    "kubernetes.azure.com/other",
  ],
  ...["karpenter.k8s.alibabacloud/instance-cpu", "karpenter.k8s.alibabacloud/other", "a".repeat(316), "a".repeat(317)],
];
const TAGS = [
  ...[
    "karpenter.sh/nodeclaim",
    "karpenter.sh/nodepool",
    "kubernetes.io/cluster/a",
    "eks:eks-cluster-name",
    "ecs:ecs-cluster-name",
  ],
  ...[
    "karpenter.k8s.aws/ec2nodeclass",
    "karpenter.k8s.alibabacloud/ecsnodeclass",
    "a\\b",
    "a%",
    "é".repeat(512),
    "a".repeat(513),
  ],
];

/** By the end of a field's path, in which `*` is a list's item or a map's value, and `~` a map's key. */
const WORDS: [RegExp, string[]][] = [
  [/requirements\.\*\.key$|labels\.~$/, LABELS],
  [/values\.\*$/, ["0", "7", "+7", "-1", "-0", "1.5", "9".repeat(20)]],
  [/(After|Period|uration|Period\.\*)$/, DURATIONS],
  [/(limits|requests|capacity|Reserved)\.\*$|MaxSize$|FileSize$/, QUANTITIES],
  [/(limits|requests|capacity|Reserved)\.~$/, ["cpu", "memory", "pods", "nodes", "pid", "ephemeral-storage"]],
  [/eviction\w+\.~$/, ["memory.available", "pid.available", "imagefs.inodesFree"]],
  [/volumeSize$/, DISKS],
  [/tags\.~$/, TAGS],
  [/tags\.\*$/, ["*", "é".repeat(256), "a".repeat(257)]],
  [/nodes$/, ["0", "250", "5%", "100%", "101%", "-1", "1.5%"]],
  [/schedule$/, ["@daily", "@dailyish", "@every 1h", "0 9 * * mon-fri", "0 9 * *", "0 0 9 * * *"]],
  [/price\w*$/, ["1", "0.25", ".5", "+.5", "-1.5", "+250%", "-99.9%", "-100%", "-101%", "10%"]],
  [/timeAdded$/, ["2030-01-31T12:00:00Z", "2030-01-31T12:00:00+02:00", "2030-01-31", "2030-02-30T12:00:00Z"]],
  [/alias$/, [...families.flatMap((name) => [`${name}@latest`, `${name}@v1`]), "al2@", "AL2@latest", "custom@latest"]],
  [/alias$/, [`al2@${"1".repeat(27)}`, "AlibabaCloudLinux3", "ContainerOS", "ContainerOS@latest"]],
  [/\.id$|GroupId$/, ["ami-1", "subnet-1", "sg-1", "my-sg-1!", "cr-1", "cr-A", "pg-1", "vsw-1", "rg-1"]],
  [/ownerID$/, ["123456789012", "12345678901"]],
  [/vnetSubnetID$/, [SUBNET, SUBNET.toLowerCase(), SUBNET.replace("/g/", "/g./"), `${SUBNET}/more`]],
  [/zone$/, [".", "cluster.local", "svc.cluster.local", "example.org.", "a..b"]],
  [/PortRange$/, ["1024 65535", "1023 40000", "61000 65000", "2000 32767", "50000 40000", "2000 65536", "2000-40000"]],
  [
    /password$|keyPairName$/,
    ["Key.pair_1:a-b", "1-starts-with-digit", "with`backtick", "~!@#$%^&*()_+-=[]{}|\\:;\"'<>,.?"],
  ],
];

export function wordsFor(path: string): string[] {
  return [...WORDS.flatMap(([pattern, words]) => (pattern.test(path) ? words : [])), ...PLAIN];
}
