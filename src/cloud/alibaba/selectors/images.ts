import { ARCH } from "../../../model/labels.js";
import { matchesNothing, Unresolved } from "../../node-class-conditions.js";
import type { AlibabaAccount } from "../account.js";
import { absent } from "../errors.js";
import { archOf } from "../names.js";
import type { ResolvedNodeClass } from "../node-class.js";
import type { EcsNodeClassStatus } from "../schema.js";

interface EcsImage {
  readonly id: string;
  readonly name: string;
  readonly architecture: string;
}

const ALIASES = {
  AlibabaCloudLinux3: ({ id }: EcsImage) => /aliyun_3_.*G_alibase_.*vhd/.test(id),
  ContainerOS: ({ name }: EcsImage) => name.startsWith("ContainerOS"),
};

/** The first image of each architecture, in the order of the terms and then of ACK's list. */
export async function resolveImages(
  account: AlibabaAccount,
  { spec: { imageSelectorTerms: terms } }: ResolvedNodeClass,
): Promise<Pick<EcsNodeClassStatus, "images">> {
  const found = await Promise.all(
    terms.map(async ({ alias, id }) =>
      alias ? (await ackImages(account)).filter(ALIASES[alias]) : imagesWithId(account, id),
    ),
  );
  const usable = found.flat().filter(({ architecture }) => /^(x86(_64)?|arm(64)?)$/i.test(architecture));
  const images = (["amd64", "arm64"] as const).flatMap((arch) => {
    const image = usable.find(({ architecture }) => archOf(architecture) === arch);
    return image
      ? { id: image.id, name: image.name, requirements: [{ key: ARCH, operator: "In", values: [arch] }] }
      : [];
  });
  if (images.length > 0) return { images };
  throw new Unresolved("ImagesNotFound", matchesNothing("imageSelectorTerms", terms, "image"), { images });
}

async function ackImages({ api, cluster, settings }: AlibabaAccount): Promise<EcsImage[]> {
  if (!settings.isManaged)
    throw new Unresolved("ImagesNotFound", "spec.imageSelectorTerms needs an id, since only ACK can resolve an alias");
  const { version } = await cluster.get();
  const query = {
    Region: settings.region,
    ClusterType: "ManagedKubernetes",
    KubernetesVersion: version.replace(/^v/, ""),
  };
  type Reply = { images?: { image_id: string; image_name?: string; architecture?: string }[] }[];
  const action = "DescribeKubernetesVersionMetadata";
  const images = (await api.send<Reply>({ product: "cs", action, path: "/api/v1/metadata/versions", query }))[0]
    ?.images;
  if (!images?.length) throw new Error(`ACK lists no image for Kubernetes ${version}`);
  return images.map(({ image_id: id, image_name: name = "", architecture = "" }) => ({ id, name, architecture }));
}

async function imagesWithId({ api }: AlibabaAccount, ImageId: string | undefined): Promise<EcsImage[]> {
  if (!ImageId) return [];
  type DescribedImage = { ImageId: string; ImageName?: string; Architecture?: string };
  const found = await api
    .ecsPages<DescribedImage>("DescribeImages", { ImageId, ShowExpired: true }, "Image")
    .catch(absent);
  return (found ?? []).map(({ ImageId: id, ImageName: name = "", Architecture: architecture = "" }) => ({
    id,
    name,
    architecture,
  }));
}
