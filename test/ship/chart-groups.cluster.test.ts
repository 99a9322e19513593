import { expect, test } from "vitest";
import { render } from "../chart.js";
import { describeCluster, eventually, freePort } from "../cluster.js";
import { CLUSTER } from "../fakes/aws/account.js";
import { liveAws } from "../fakes/aws/live.js";
import { controllerKubeconfig, installCrds, untilPodsRun } from "../live.js";
import { deployment } from "../objects.js";

const QUICK = [
  "--scan-interval=1s",
  "--scale-down-unneeded-time=1s",
  "--scale-down-delay-after-add=0s",
  "--node-delete-delay-after-taint=1s",
];

describeCluster("the chart's mode for groups", {}, (plane) => {
  test.each([false, true])(
    "its container and account grow and shrink a group, with nodePools.enabled=%s",
    async (enabled) => {
      // Each fake account deals the same instance ids.
      await plane().kubectl(["delete", "nodes", "--all"]);
      const { aws, env: account } = await liveAws(plane());
      const group = aws.groups.add(`workers-${enabled}`, { labels: { team: `${enabled}` } });
      const ports = { "http-metrics": await freePort(), http: await freePort() };
      const values = {
        settings: { clusterName: CLUSTER },
        nodePools: { enabled },
        groups: { enabled: true, args: QUICK },
        controller: { metrics: { port: ports["http-metrics"] }, healthProbe: { port: ports.http } },
      };
      if (enabled) await installCrds(plane(), "aws");
      const [{ args, env, readinessProbe }] = (await render(values)).find(({ kind }) => kind === "Deployment").spec
        .template.spec.containers;
      const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
      const child = plane().dovetail(args, {
        ...account,
        ...variables,
        KUBECONFIG: await controllerKubeconfig(plane(), values),
      });
      const { path, port } = readinessProbe.httpGet;
      await eventually(async () => (await fetch(`http://127.0.0.1:${ports[port]}${path}`)).ok);

      await plane().apply([deployment("web", 1, { cpu: "1" }, { nodeSelector: { team: `${enabled}` } })]);
      await untilPodsRun(plane(), 1);
      await plane().kubectl(["delete", "deployment", "web"]);
      await eventually(() => group.desired === 0);
      await plane().kubectl(["get", "configmap", "cluster-autoscaler-status", "--namespace=kube-system"]);
      expect(await child.stop()).toBe(0);
      expect(child.output()).not.toMatch(/forbidden/);
    },
  );
});
