/** Resource Manager's `ErrorDetail`. */
export interface ErrorDetail {
  readonly code?: string;
  readonly message?: string;
  readonly details?: readonly ErrorDetail[];
}

/** Azure's own answer to a call, or the end of an operation that failed. */
export class AzureError extends Error {
  override name = "AzureError";
  readonly code: string;

  /** `status` is 0 for an operation. The cause is usually in the first detail, inside a general wrapper. */
  constructor(
    readonly status: number,
    detail: ErrorDetail | undefined,
    readonly retryAfterMs?: number,
  ) {
    const { code = status ? `Http${status}` : "ProvisioningFailed", message = "" } = detail?.details?.[0]?.code
      ? detail.details[0]
      : (detail ?? {});
    super(`${code}: ${message || "Azure gave no reason"}`);
    this.code = code;
  }
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? "Error");
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof AzureError && error.status === status;
}

export function isDenied(error: unknown): boolean {
  return hasStatus(error, 403);
}

/** For `catch`: undefined if the resource doesn't exist. */
export function absent(error: unknown): undefined {
  const isGone =
    hasStatus(error, 400) && /^InvalidParameter: .*Cannot find any valid machines/is.test((error as Error).message);
  if (hasStatus(error, 404) || isGone) return undefined;
  throw error;
}
