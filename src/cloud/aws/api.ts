import { EC2Client, type EC2ClientConfig } from "@aws-sdk/client-ec2";
import { backoffMs } from "../../host/backoff.js";
import { nodeAgent } from "../../host/network.js";
import { TokenBucket } from "../../host/token-bucket.js";
import { SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import { memo } from "../../model/memo.js";
import { type Random, seededRandom } from "../../model/random.js";
import { observed } from "../calls.js";
import type { CloudConnection } from "../provider.js";
import { SettingReader } from "../settings.js";
import { AwsError, codeOf } from "./errors.js";
import { ACCOUNT_SETTINGS } from "./settings.js";

// The SDK is pinned, so its notice about later releases would only put lines that aren't JSON into the log.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

/** Replaces what the SDK would find by itself. Production passes none, so IRSA and Pod Identity work. */
export type AwsClientOverrides = Pick<EC2ClientConfig, "credentials" | "endpoint" | "requestHandler">;

/** Every SDK client has this much, under types of its own. */
interface SdkClient {
  readonly middlewareStack: unknown;
}
type Config = AwsClientOverrides & { readonly region?: string; readonly maxAttempts: number };

/** No retry starts later than this after a call's first try. */
export const RETRY_FOR_MS = 15 * SECOND;
const BACKOFF = { baseMs: 500, maxMs: 8 * SECOND };
const READ = /^(Describe|Get|List)/;
/** Writes that may be repeated when it is unknown whether they took effect. `CreateFleet` has its client token. */
const REPEATABLE = /^(Create(Fleet|Tags|LaunchTemplate)|TerminateInstances|Delete\w+)$/;

/** A fifth under EC2's token buckets, which are for each action and are shared with the rest of the account. */
export function rateOf(action: string): [perSecond: number, burst: number] {
  if (READ.test(action) || action.endsWith("Message")) return [16, 80];
  return action === "CreateTags" ? [8, 80] : [4, 40];
}

/** SDK clients for one account and region. Each call is paced, retried on the clock, observed, and fails as an `AwsError`. */
export class AwsApi {
  readonly ec2: EC2Client;
  private readonly buckets = new Map<string, TokenBucket>();
  private readonly random: Random;

  private constructor(
    readonly connection: CloudConnection,
    readonly region: string,
    /** Whether the VPC has no way out to the internet. */
    readonly isolated: boolean,
    private readonly overrides: AwsClientOverrides,
  ) {
    this.random = seededRandom(connection.clock.now());
    this.ec2 = this.client(EC2Client);
  }

  static async connect(connection: CloudConnection, overrides: AwsClientOverrides = {}): Promise<AwsApi> {
    const read = new SettingReader(ACCOUNT_SETTINGS, connection.settings);
    const region = read.optional("AWS_REGION") ?? (await sdkRegion());
    return new AwsApi(connection, region, read.boolean("ISOLATED_VPC"), overrides);
  }

  client<C extends SdkClient, More extends object>(Class: new (config: Config & More) => C, more?: More): C {
    const agent = nodeAgent();
    const timeouts = { connectionTimeout: 5 * SECOND, requestTimeout: 60 * SECOND, throwOnRequestTimeout: true };
    const requestHandler = { httpAgent: agent, httpsAgent: agent, ...timeouts };
    const config = { region: this.region, maxAttempts: 1, requestHandler, ...this.overrides, ...more };
    const client = new Class(config as Config & More);
    (client.middlewareStack as EC2Client["middlewareStack"]).add(
      (next, { commandName = "" }) =>
        (request) =>
          this.call(commandName.replace(/Command$/, ""), () => next(request)),
      { step: "initialize", priority: "high" },
    );
    return client;
  }

  private async call<T>(action: string, send: () => Promise<T>): Promise<T> {
    const { clock, readOnly } = this.connection;
    if (readOnly && !READ.test(action)) throw new Error(`${action} would change the account, which is only being read`);
    const once = (): Promise<T> => send().catch((error) => Promise.reject(new AwsError(action, error)));
    let giveUpAt: number | undefined;
    let doubt: AwsError | undefined;
    for (let failures = 1; ; failures++) {
      // A launch waits its turn before its claims record it, since it must follow the record closely.
      if (action !== "CreateFleet")
        await memo(this.buckets, action, () => new TokenBucket(clock, ...rateOf(action))).take();
      giveUpAt ??= clock.now() + RETRY_FOR_MS;
      try {
        return await observed(this.connection, action, once, codeOf);
      } catch (thrown) {
        const error = thrown as AwsError;
        if (!error.refused) doubt = error;
        const waitMs = backoffMs(failures, BACKOFF, this.random);
        // A refusal says nothing of an earlier try whose reply was lost.
        if (!mayRetry(action, error) || clock.now() + waitMs > giveUpAt)
          throw READ.test(action) ? error : (doubt ?? error);
        await clock.sleep(waitMs);
      }
    }
  }
}

function mayRetry(action: string, { throttled, refused }: AwsError): boolean {
  return throttled || (!refused && (READ.test(action) || REPEATABLE.test(action)));
}

async function sdkRegion(): Promise<string> {
  return new EC2Client().config.region().catch(() => {
    throw new InputError("AWS_REGION (--aws-region) must be set, since the AWS SDK finds no region");
  });
}
