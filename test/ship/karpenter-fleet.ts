/** Nodes, claims and instances as Karpenter leaves them, made with none of Dovetail's controller. */
import type { ControlPlane } from "../../scripts/control-plane/control-plane.js";
import { NODE_CLAIM_KIND } from "../../src/api/schema/kinds.js";
import { timestamp } from "../../src/kube/conditions.js";
import { NODE } from "../../src/kube/kinds.js";
import { eventually } from "../cluster.js";
import { CLUSTER } from "../fakes/aws/account.js";
import type { FakeAws } from "../fakes/aws/aws.js";

const FINALIZERS = ["karpenter.sh/termination"];

export const met = (type: string, reason = type) => ({
  type,
  status: "True",
  reason,
  message: "",
  lastTransitionTime: timestamp(Date.now()),
});

function ownedBy({ apiVersion, kind, metadata: { name, uid } }) {
  return [{ apiVersion, kind, name, uid, blockOwnerDeletion: true }];
}

/** `pool` and `nodeClass` are as the API server has them. Gives the node's name. */
export async function karpenterNode(plane: ControlPlane, aws: FakeAws, name: string, pool, nodeClass): Promise<string> {
  const owners = {
    "karpenter.sh/nodepool": pool.metadata.name,
    "karpenter.k8s.aws/ec2nodeclass": nodeClass.metadata.name,
  };
  const tags = {
    ...owners,
    "eks:eks-cluster-name": CLUSTER,
    [`kubernetes.io/cluster/${CLUSTER}`]: "owned",
    "karpenter.sh/nodeclaim": name,
  };
  const {
    providerId,
    ImageId,
    PrivateDnsName: nodeName,
  } = aws.instances.launch({
    type: "m5.large",
    tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })),
    data: {
      ImageId: aws.images.all.find(({ Name }) => Name === "al2023-x86_64-standard").ImageId,
      SecurityGroupIds: aws.network.securityGroups.map(({ GroupId }) => GroupId),
    },
  });
  const node = await eventually(async () => (await plane.api.get(NODE, { name: nodeName })) ?? false);
  const { "kubernetes.io/hostname": _, ...reported } = node.metadata.labels;
  const labels = { ...reported, ...owners, "karpenter.sh/capacity-type": "on-demand" };
  const annotations = {
    ...pool.metadata.annotations,
    ...nodeClass.metadata.annotations,
    "karpenter.k8s.aws/tagged": "true",
  };
  const claim = await plane.api.create(NODE_CLAIM_KIND, {
    metadata: { name, labels, annotations, finalizers: FINALIZERS, ownerReferences: ownedBy(pool) },
    spec: { ...pool.spec.template.spec, resources: { requests: { cpu: "1", pods: "1" } } },
  });
  const { capacity, allocatable } = node.status;
  const conditions = ["Launched", "Registered", "Initialized", "Ready"].map((type) => met(type));
  const status = { nodeName, providerID: providerId, imageID: ImageId, capacity, allocatable, conditions };
  await plane.api.patch(NODE_CLAIM_KIND, { name }, { status }, "status");
  const joined = { ...labels, "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true" };
  const metadata = { labels: joined, annotations, finalizers: FINALIZERS, ownerReferences: ownedBy(claim) };
  await plane.api.patch(NODE, { name: nodeName }, { metadata });
  return nodeName;
}
