import type { RequestLaunchTemplateData } from "@aws-sdk/client-ec2";
import type { FakeAws } from "./aws.js";
import { filtered, type Tag, tagsFor } from "./filters.js";
import { Refusal } from "./wire.js";

export const NO_TEMPLATE = "InvalidLaunchTemplateName.NotFoundException";

export interface Template {
  readonly LaunchTemplateId: string;
  readonly LaunchTemplateName: string;
  readonly Tags: Tag[];
  readonly data: RequestLaunchTemplateData;
  readonly createdAt: number;
}

/** Launch templates, each with one version. */
export class FakeTemplates {
  /** By name. */
  readonly all = new Map<string, Template>();
  /** How long a fleet can't see a new one. */
  hiddenMs = 0;

  constructor(private readonly aws: FakeAws) {
    aws.addEc2({
      CreateLaunchTemplate: ({ LaunchTemplateName: name, LaunchTemplateData: data, TagSpecifications }) => {
        if (this.all.has(name)) throw new Refusal("InvalidLaunchTemplateName.AlreadyExistsException");
        if (Buffer.from(data.UserData ?? "", "base64").length > 16_384) throw new Refusal("InvalidUserData.Malformed");
        return { LaunchTemplate: this.add(name, data, tagsFor("launch-template", TagSpecifications)) };
      },
      DescribeLaunchTemplates: (input) =>
        aws.paged("LaunchTemplates", filtered([...this.all.values()], input.Filters), input),
      DeleteLaunchTemplate: ({ LaunchTemplateName }) => {
        if (!this.all.delete(LaunchTemplateName)) throw new Refusal(NO_TEMPLATE);
      },
    });
  }

  add(LaunchTemplateName: string, data: RequestLaunchTemplateData, Tags: Tag[] = []): Template {
    const template = {
      LaunchTemplateId: this.aws.id("lt"),
      LaunchTemplateName,
      Tags,
      data,
      createdAt: this.aws.clock.now(),
    };
    this.all.set(LaunchTemplateName, template);
    return template;
  }

  visible(name: string): Template {
    const template = this.all.get(name);
    if (!template || this.aws.clock.now() < template.createdAt + this.hiddenMs) throw new Refusal(NO_TEMPLATE);
    return template;
  }
}
