/** What bundling a library can break, and no test of the source would notice. */
import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/host/clock.js";
import { dovetail, scratch } from "../command.js";
import { ec2NodeClass } from "../fakes/aws/account.js";
import { FakeAws } from "../fakes/aws/aws.js";
import { environmentFor } from "../fakes/aws/transport.js";
import { serve } from "../fakes/loopback.js";

const write = scratch();

test("no CommonJS module is loaded by import(), which would find none of its named exports", () => {
  const files = readdirSync("dist").filter((file) => file.endsWith(".js"));
  expect(files).toContain("main.js");
  expect(files.filter((file) => /\bexport\s+default\s+require_/.test(readFileSync(`dist/${file}`, "utf8")))).toEqual(
    [],
  );
});

test("the command assumes an AWS role, with the parts of the SDK that load on demand", async () => {
  const aws = new FakeAws(systemClock);
  const keys = new Set();
  const { url, close } = await serve((request) => {
    if (!request.body.includes("Action=AssumeRole")) {
      keys.add(/Credential=(\w+)/.exec(request.headers.authorization)[1]);
      return aws.handle(request);
    }
    const credentials = `<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
      <SessionToken>t</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>`;
    return {
      body: `<AssumeRoleResponse><AssumeRoleResult><Credentials>${credentials}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    };
  });
  onTestFinished(close);
  const config = `[default]\nrole_arn = arn:aws:iam::111122223333:role/dovetail\nsource_profile = keys
[profile keys]\naws_access_key_id = test\naws_secret_access_key = test\n`;
  const { AWS_ACCESS_KEY_ID: _, AWS_SECRET_ACCESS_KEY: __, ...env } = environmentFor(url);
  const saved = await dovetail(["save-catalog", "-f", write("class.json", ec2NodeClass("default"))], {
    env: { ...env, AWS_CONFIG_FILE: write("config", config) },
  });
  expect([saved.status, [...keys]], saved.stderr).toEqual([0, ["assumed"]]);
});
