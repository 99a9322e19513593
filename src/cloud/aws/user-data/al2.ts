import { multipart, shellPart, userParts } from "../../mime.js";
import { shellQuote } from "../../shell.js";
import { type Boot, kubeletFlags, options } from "./boot.js";

export function al2UserData(boot: Boot): string {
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
