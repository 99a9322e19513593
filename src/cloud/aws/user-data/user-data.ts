import { InputError } from "../../../model/errors.js";
import type { AmiFamily } from "../schema.js";
import { al2UserData } from "./al2.js";
import { al2023UserData } from "./al2023.js";
import type { Boot } from "./boot.js";
import { bottlerocketUserData } from "./bottlerocket.js";
import { windowsUserData } from "./windows.js";

/** EC2's limit, before base64. */
const MAX_BYTES = 16_384;

const WRITERS: Readonly<Record<AmiFamily, (boot: Boot) => string>> = {
  AL2: al2UserData,
  AL2023: al2023UserData,
  Bottlerocket: bottlerocketUserData,
  Windows2019: windowsUserData,
  Windows2022: windowsUserData,
  Windows2025: windowsUserData,
  Custom: ({ userData = "" }) => userData,
};

/** The NodeClass's user data, merged with what joins the node to the cluster. */
export function userDataOf(family: AmiFamily, boot: Boot): string {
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
