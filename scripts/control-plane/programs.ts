import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { outputOf } from "./child.js";

const VERSION = "1.34";
const NAMES = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "helm"] as const;
const PACKAGES = [`kubernetes-server=${VERSION}`, `kubernetes-client=${VERSION}`, "etcd", "kubernetes-helm"];
const INSTALLERS = ["micromamba", "mamba", "conda"];
const CACHE = fileURLToPath(new URL("../../.cache/kubernetes", import.meta.url));

type Name = (typeof NAMES)[number];

/** The path of each program. */
export type Programs = Readonly<Record<Name, string>>;

/** Takes each program from PATH, or else from the project's cache, which it fills from conda-forge if need be. */
export async function findPrograms(path = process.env.PATH ?? "", cache = CACHE): Promise<Programs> {
  const entries = await Promise.all(
    NAMES.map(async (name) => [name, (await suitable(name, path)) ?? join(cache, "bin", name)] as const),
  );
  const missing = entries.filter(([, file]) => !existsSync(file)).map(([name]) => name);
  if (missing.length > 0) {
    await install(path, cache).catch((error: Error) => {
      throw new Error(`PATH lacks ${missing.join(", ")} (for Kubernetes ${VERSION}), and ${error.message}`);
    });
  }
  return Object.fromEntries(entries) as Programs;
}

function which(name: string, path: string): string | undefined {
  return path
    .split(delimiter)
    .filter(Boolean)
    .map((dir) => join(dir, name))
    .find((file) => existsSync(file));
}

async function suitable(name: Name, path: string): Promise<string | undefined> {
  const file = which(name, path);
  if (!file || !name.startsWith("kube")) return file;
  const version = await outputOf(file, name === "kubectl" ? ["version", "--client"] : ["--version"]).catch(() => "");
  return version.includes(`v${VERSION}.`) ? file : undefined;
}

/** Installs beside the cache and then renames, so that no test beside this one sees half an install. */
async function install(path: string, cache: string): Promise<void> {
  const installer = INSTALLERS.map((name) => which(name, path)).find(Boolean);
  if (!installer) throw new Error(`it has none of ${INSTALLERS.join(", ")} to install them with`);
  console.error(`Installing etcd and Kubernetes ${VERSION} from conda-forge into ${cache}`);
  mkdirSync(dirname(cache), { recursive: true });
  const staging = mkdtempSync(`${cache}-`);
  const prefix = join(staging, "prefix");
  const filled = (): boolean => NAMES.every((name) => existsSync(join(cache, "bin", name)));
  try {
    await outputOf(installer, [
      "create",
      "-y",
      "-q",
      "-p",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      ...PACKAGES,
    ]);
    renameSync(prefix, cache);
  } catch (error) {
    if (!filled()) throw new Error(`installing them into ${cache} failed: ${(error as Error).message}`);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
