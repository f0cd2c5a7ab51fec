import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { describeError, UsageError, WarehouseError } from '../errors.js';
import { readOutputs, type StackDescription } from './stack-outputs.js';

export type { StackDescription };

/** Finds a deployed warehouse from its pipeline stack's outputs. A stack's ARN also says which region to look in. */
export async function describeStack(name: string, defaultRegion?: string): Promise<StackDescription> {
  const region = /^arn:[^:]+:cloudformation:([^:]+):/.exec(name)?.[1] ?? defaultRegion;
  const client = new CloudFormationClient({ region });
  try {
    const { Stacks } = await client.send(new DescribeStacksCommand({ StackName: name })).catch((error: unknown) => {
      throw explain(error, name);
    });
    const outputs = Stacks?.[0]?.Outputs ?? [];
    return readOutputs(name, Object.fromEntries(outputs.map((output) => [output.OutputKey, output.OutputValue])));
  } finally {
    client.destroy();
  }
}

function explain(error: unknown, name: string): Error {
  if (error instanceof Error && /does not exist/.test(error.message)) {
    return new UsageError(`There is no CloudFormation stack named ${name} in this account and region.`, {
      remedy: "Check the name and AWS_REGION, or give the stack's ARN.",
      cause: error,
    });
  }
  return new WarehouseError(`Cannot describe stack ${name}: ${describeError(error)}`, { cause: error });
}
