import { type Boot, kubeletFlags, options } from "./boot.js";

export function windowsUserData(boot: Boot): string {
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
