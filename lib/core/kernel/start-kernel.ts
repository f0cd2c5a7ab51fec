import { WarehouseError } from '../errors.js';
import { ADDRESS_LIMIT_REMEDY } from '../runtime/address-limit.js';
import { KERNEL_BINARY } from './binary.js';

// Node's type definitions leave this out.
declare const WebAssembly: {
  Module: new (binary: Buffer) => object;
  Instance: new (module: object) => { exports: unknown };
};

/** Gives the kernel's exports. */
export function startKernel(): unknown {
  const module = new WebAssembly.Module(Buffer.from(KERNEL_BINARY, 'base64'));
  try {
    return new WebAssembly.Instance(module).exports;
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    const message = 'The WebAssembly kernel cannot start, because Node cannot reserve addresses for its memory.';
    throw new WarehouseError(message, { remedy: ADDRESS_LIMIT_REMEDY, cause });
  }
}
