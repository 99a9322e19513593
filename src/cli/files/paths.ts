import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../model/errors.js";
import { STANDARD_INPUT, unreadable } from "./text.js";

const MANIFEST = /\.(?:json|ya?ml)$/i;

/** The files of a folder that kubectl would read, by name, or undefined if the path is not a folder. */
export function manifestsIn(path: string, recursive: boolean): string[] | undefined {
  try {
    if (path === STANDARD_INPUT || !statSync(path).isDirectory()) return undefined;
    const files = readdirSync(path, { recursive, encoding: "utf8" })
      .filter((name) => MANIFEST.test(name))
      .sort()
      .map((name) => join(path, name))
      .filter((file) => !statSync(file).isDirectory());
    if (files.length > 0) return files;
    throw new InputError(
      `${path}: has no .yaml, .yml or .json file${recursive ? "" : "; -R reads its subfolders too"}`,
    );
  } catch (error) {
    throw unreadable(path, error);
  }
}
