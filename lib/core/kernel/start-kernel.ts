import { KERNEL_BINARY } from './binary.js';

// Node's type definitions leave this out.
declare const WebAssembly: {
  Module: new (binary: Buffer) => object;
  Instance: new (module: object) => { exports: unknown };
};

/** Gives the kernel's exports. */
export function startKernel(): unknown {
  return new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(KERNEL_BINARY, 'base64'))).exports;
}
