import { SECOND } from "../../model/duration.js";
import type { Labels } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { allPages, CallLimiter } from "../calls.js";
import type { CloudConnection } from "../provider.js";
import { AlibabaError, judge } from "./errors.js";
import { type AlibabaCredential, openApi, vendorCredential } from "./sdk.js";
import type { AlibabaSettings, Product } from "./settings.js";

/** For tests: a static key. Production passes none, so RRSA works. */
export interface AlibabaClientOverrides {
  readonly credential?: AlibabaCredential;
}

interface AlibabaCall {
  readonly product: Product;
  readonly action: string;
  /** Lists and maps go out flat, as `Tag.1.Key`. */
  readonly query?: object;
  /** For ACK, whose API is REST. A call with a body is a POST, and its reply is text. */
  readonly path?: string;
  readonly body?: object;
  /** Values in the call that no error may repeat. */
  readonly secrets?: readonly string[];
}

type OpenApiClient = InstanceType<typeof openApi.default>;

const { $OpenApiUtil, OpenApiUtil } = openApi;

const VERSIONS: Readonly<Record<Product, string>> = { ecs: "2014-05-26", vpc: "2016-04-28", cs: "2015-12-15" };
/** The SDK's connect timeout also ends a connection that is merely waiting for its reply. */
const TIMEOUTS = { connectTimeout: 60 * SECOND, readTimeout: 60 * SECOND };
/** Alibaba limits each action by itself, for the whole account. */
const USUAL_RATE = [15, 50] as const;

/** The APIs of one region. Each call is paced, retried on the clock, observed, and fails as an `AlibabaError`. */
export class AlibabaApi {
  private readonly credential: AlibabaCredential;
  private readonly clients = new Map<Product, OpenApiClient>();
  private readonly lanes = new Map<string, CallLimiter>();

  constructor(
    private readonly connection: CloudConnection,
    private readonly settings: AlibabaSettings,
    overrides: AlibabaClientOverrides = {},
  ) {
    this.credential = overrides.credential ?? vendorCredential();
  }

  ecs<T>(action: string, query: object, secrets?: readonly string[]): Promise<T> {
    return this.send({ product: "ecs", action, query, secrets });
  }

  /** Every page of a list. ECS wraps one whose items are `Instance` as `Instances.Instance`. */
  ecsPages<T>(action: string, query: object, item: string): Promise<T[]> {
    return allPages(async (NextToken) => {
      type Page = Record<string, Record<string, T[]>> & { NextToken?: string };
      const page = await this.ecs<Page>(action, { ...query, NextToken });
      return [page[`${item}s`]?.[item], page.NextToken];
    });
  }

  /** Every call must be safe to repeat. */
  async send<T>(call: AlibabaCall): Promise<T> {
    const { action, body } = call;
    if (this.connection.readOnly && (body || !/^(Describe|List)/.test(action)))
      throw new Error(`${action} would change the account, which is only being read`);
    const { launchesPerSecond } = this.settings;
    const rate =
      action === "CreateAutoProvisioningGroup" ? ([launchesPerSecond, launchesPerSecond] as const) : USUAL_RATE;
    let lostReply = false;
    return memo(this.lanes, action, () => new CallLimiter(this.connection, rate, judge)).call(action, () =>
      this.once<T>(call).catch((error: AlibabaError) => {
        error.followsLostReply = lostReply;
        lostReply ||= error.status === 0 || error.status >= 500;
        throw error;
      }),
    );
  }

  private async once<T>({ product, action, query, path, body, secrets = [] }: AlibabaCall): Promise<T> {
    const style = path
      ? { style: "ROA", pathname: path, method: body ? "POST" : "GET", reqBodyType: "json" }
      : { style: "RPC", pathname: "/", method: "POST", reqBodyType: "formData" };
    const operation = { action, version: VERSIONS[product], protocol: "HTTPS", authType: "AK" };
    const params = new $OpenApiUtil.Params({ ...operation, ...style, bodyType: body ? "string" : "json" });
    const flat = OpenApiUtil.query({ ...query, RegionId: path ? undefined : this.settings.region });
    try {
      const request = new $OpenApiUtil.OpenApiRequest({ query: flat, body });
      const reply = await this.client(product).callApi(
        params,
        request,
        TIMEOUTS as Parameters<OpenApiClient["callApi"]>[2],
      );
      if (reply.statusCode >= 300 || !reply.body)
        throw new Error(`the reply, with status ${reply.statusCode}, is no answer`);
      return reply.body;
    } catch (error) {
      throw new AlibabaError(action, error, secrets);
    }
  }

  private client(product: Product): OpenApiClient {
    return memo(this.clients, product, () => {
      const endpoint = new URL(this.settings.endpoints[product]).host;
      return new openApi.default(
        new $OpenApiUtil.Config({ endpoint, credential: this.credential, userAgent: "dovetail" }),
      );
    });
  }
}

export function tagList(tags: Labels): { Key: string; Value: string }[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}
