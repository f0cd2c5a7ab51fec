import { type Command, CommanderError } from 'commander';
import { describeError, UsageError } from '../../core/errors.js';
import { tuneHeapForStreaming } from '../../core/runtime/heap.js';
import { endWithFirstNode, explainAllocation, isRestarted, needsRestart, restart } from './restart.js';
import { EXIT, exitOnOutputError, say, writeResult } from './terminal.js';

/** Makes commander throw where it would exit, and print its help through our writer. */
function configure(command: Command): void {
  command.exitOverride().configureOutput({ writeOut: writeResult }).showHelpAfterError('Add --help to see the usage.');
  for (const subcommand of command.commands) configure(subcommand);
}

/** Runs a program, and turns whatever it throws into a message and an exit status. */
export async function main(createProgram: () => Command | Promise<Command>): Promise<void> {
  try {
    if (needsRestart) return await restart();
    if (isRestarted) endWithFirstNode();
    tuneHeapForStreaming();
    process.stdout.on('error', exitOnOutputError);
    const program = await createProgram();
    configure(program);
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
      return;
    }
    say(`error: ${describeError(explainAllocation(error))}`);
    if (process.env.EMBER_WAREHOUSE_DEBUG && error instanceof Error) say(error.stack ?? '');
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}
