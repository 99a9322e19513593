import type { Clock } from "../../host/clock.js";
import type { Identity } from "./access.js";
import { readConfigFile } from "./config-file.js";
import { runPlugin } from "./exec-plugin.js";

const TOKEN_FILE_MS = 60_000;
/** So that a credential doesn't expire on its way. */
const EXPIRY_MARGIN_MS = 10_000;

export interface Credential {
  readonly authorization?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly expiresAt: number;
}

/** Keeps the current credential, and gets one new one however many requests need it. */
export class Credentials {
  private current: Credential | undefined;
  private fetching: Promise<Credential> | undefined;

  constructor(
    private readonly identity: Identity,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  async get(): Promise<Credential> {
    if (this.current && this.clock.now() < this.current.expiresAt) return this.current;
    this.fetching ??= this.fetch().finally(() => {
      this.fetching = undefined;
    });
    this.current = await this.fetching;
    return this.current;
  }

  /** Drops a credential that the server refused. True if the next one may differ. */
  refused(credential: Credential): boolean {
    if (this.current === credential) this.current = undefined;
    return Boolean(this.identity.tokenFile ?? this.identity.exec);
  }

  private async fetch(): Promise<Credential> {
    const { token, tokenFile, basic, cert, key, exec } = this.identity;
    const lasting = { cert, key, expiresAt: Number.POSITIVE_INFINITY };
    if (tokenFile) {
      const authorization = bearer(readConfigFile(tokenFile, "token file"));
      return { cert, key, authorization, expiresAt: this.clock.now() + TOKEN_FILE_MS };
    }
    if (token) return { ...lasting, authorization: bearer(token) };
    if (basic) {
      return {
        ...lasting,
        authorization: `Basic ${Buffer.from(`${basic.username}:${basic.password}`).toString("base64")}`,
      };
    }
    if (!exec || cert) return lasting;
    const status = await runPlugin(exec, this.signal);
    return {
      authorization: status.token ? bearer(status.token) : undefined,
      cert: status.clientCertificateData || undefined,
      key: status.clientKeyData || undefined,
      expiresAt: Date.parse(status.expirationTimestamp ?? "") - EXPIRY_MARGIN_MS || lasting.expiresAt,
    };
  }
}

function bearer(token: string): string {
  return `Bearer ${token.trim()}`;
}
