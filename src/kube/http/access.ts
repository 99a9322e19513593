/** A program that prints an ExecCredential. */
export interface ExecPlugin {
  readonly apiVersion: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly mayPrompt: boolean;
  readonly installHint?: string;
  /** What to tell it of the cluster, if it asked. */
  readonly cluster?: object;
}

export interface Identity {
  readonly token?: string;
  /** Read again each minute, since the kubelet rotates it. */
  readonly tokenFile?: string;
  readonly basic?: { readonly username: string; readonly password: string };
  /** PEM. */
  readonly cert?: string;
  readonly key?: string;
  readonly exec?: ExecPlugin;
}

/** How to reach one API server, and as whom. */
export interface Access {
  /** It may have a path, which goes before every request's. */
  readonly server: string;
  readonly namespace: string;
  /** PEM. */
  readonly ca?: string;
  readonly insecure?: boolean;
  readonly serverName?: string;
  readonly proxyUrl?: string;
  readonly compress?: boolean;
  readonly identity: Identity;
  /** The `Impersonate-*` headers. */
  readonly impersonation?: Readonly<Record<string, string | string[]>>;
}
