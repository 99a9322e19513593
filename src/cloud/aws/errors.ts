import { messageOf } from "../../model/errors.js";

const THROTTLED = /Throttl|^RequestLimitExceeded$|^TooManyRequests|^SlowDown$/;
const DENIED = /^(UnauthorizedOperation|AccessDenied(Exception)?)$/;

/** A failed call. Unlike the SDK's own errors it holds nothing of the request, so it is safe to log. */
export class AwsError extends Error {
  override name = "AwsError";
  readonly code: string;
  readonly throttled: boolean;
  /** AWS turned the call down, or it was never sent, so it had no effect. Otherwise nobody knows. */
  readonly refused: boolean;

  constructor(action: string, error: unknown) {
    const { name, code, $metadata } = error as {
      name?: string;
      code?: string;
      $metadata?: { httpStatusCode?: number };
    };
    const status = $metadata?.httpStatusCode ?? 0;
    const known = code ?? name ?? "Unknown";
    super(`${action}: ${known}: ${brief(messageOf(error))}`);
    this.code = known;
    this.throttled = THROTTLED.test(known) || status === 429;
    this.refused = this.throttled || (status >= 400 && status < 500) || known === "CredentialsProviderError";
  }
}

export function codeOf(error: unknown): string {
  return error instanceof AwsError ? error.code : "Unknown";
}

export function isDenied(error: unknown): boolean {
  return DENIED.test(codeOf(error));
}

/** For `catch`: a call that fails with one of these codes gives undefined. */
export function ignoring(...codes: readonly string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error))) throw error;
    return undefined;
  };
}

/** EC2 ends a denial with a kilobyte of base64, and the SDK adds hints for programmers on further lines. */
export function brief(message: string): string {
  return message.replace(/\s*(Encoded authorization failure message:|\n).*/s, "");
}
