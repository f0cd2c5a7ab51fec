// AssemblyScript: the build compiles this folder to WebAssembly, and `../kernel.ts` runs it.

export { scatterRows, surveyRows } from './columns';
export { clamped, rounded } from './decimal';
export { buildDictionary, findExtremes, greatest, least, numberValues } from './dictionary';
export { packRows } from './pack-rows';
export { scanFields, scanLine, scanThrough } from './scan';
export { rowCount, scanRows } from './scan-rows';
export { spellOut } from './spell-out';
