import { InputError } from "../../../model/errors.js";
import { multipart, shellPart, shellQuote, userParts } from "../../user-data.js";
import type { AmiFamily } from "../schema.js";
import { al2023UserData } from "./al2023.js";
import { type BootConfig, kubeletFlags, options } from "./boot.js";
import { bottlerocketUserData } from "./bottlerocket.js";

/** EC2's limit, before base64. */
const MAX_BYTES = 16_384;

const WRITERS: Readonly<Record<AmiFamily, (boot: BootConfig) => string>> = {
  AL2: al2UserData,
  AL2023: al2023UserData,
  Bottlerocket: bottlerocketUserData,
  Windows2019: windowsUserData,
  Windows2022: windowsUserData,
  Windows2025: windowsUserData,
  Custom: ({ userData = "" }) => userData,
};

/** The NodeClass's user data, merged with what joins the node to the cluster. */
export function userDataOf(family: AmiFamily, boot: BootConfig): string {
  let text: string;
  try {
    text = WRITERS[family](boot);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`spec.userData: ${error.message}`) : error;
  }
  const bytes = Buffer.byteLength(text);
  if (bytes <= MAX_BYTES) return text;
  throw new InputError(
    `spec.userData comes to ${bytes} bytes with the cluster's own settings, and EC2 takes ${MAX_BYTES}`,
  );
}

function al2UserData(boot: BootConfig): string {
  const { cluster, kubelet } = boot;
  const flags = {
    "--apiserver-endpoint": cluster.endpoint,
    "--b64-cluster-ca": cluster.caBundle,
    "--ip-family": cluster.ipv6 && "ipv6",
    "--dns-cluster-ip": kubelet.clusterDNS?.[0],
    "--use-max-pods": "false",
    "--kubelet-extra-args": kubeletFlags(boot),
    "--local-disks": boot.raid && "raid0",
  };
  const script = [
    "#!/bin/bash -xe",
    "exec > >(tee /var/log/user-data.log | logger -t user-data -s 2>/dev/console) 2>&1",
    [`/etc/eks/bootstrap.sh ${shellQuote(cluster.name)}`, ...options(flags, shellQuote)].join(" \\\n  "),
  ];
  return multipart([...userParts(boot.userData), shellPart(script.join("\n"))]);
}

function windowsUserData(boot: BootConfig): string {
  const { cluster, kubelet } = boot;
  const parameters = {
    "-EKSClusterName": cluster.name,
    "-APIServerEndpoint": cluster.endpoint,
    "-Base64ClusterCA": cluster.caBundle,
    "-KubeletExtraArgs": kubeletFlags(boot),
    "-DNSClusterIP": kubelet.clusterDNS?.[0],
  };
  // A script that was copied from a launch template has the tags already, and perhaps `<persist>` after them.
  const text = (boot.userData ?? "").trim();
  const [, script = text, trailer = ""] = /^<powershell>(.*)<\/powershell>(.*)$/is.exec(text) ?? [];
  return [
    "<powershell>",
    script.trim(),
    String.raw`[string]$EKSBootstrapScriptFile = "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"`,
    ["& $EKSBootstrapScriptFile", ...options(parameters, powerShellQuote)].join(" "),
    `</powershell>${trailer}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** PowerShell takes typographic quotes for plain ones. A closing tag is cut in two, or EC2Launch would stop there. */
function powerShellQuote(text: string): string {
  const pieces = text.replace(/['\u2018-\u201b]/g, "$&$&").split(/(?<=<)(?=\/powershell)/i);
  return pieces.length === 1 ? `'${pieces[0]}'` : `('${pieces.join("' + '")}')`;
}
