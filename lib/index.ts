export type { Compression, FormatName, LoaderSettings } from './core/settings.js';
export { loadersFor, type VaultAccess } from './stacks/deployed-loaders.js';
export { WarehouseInstances, type WarehouseInstancesProps } from './stacks/instances.js';
export type { AlarmOptions } from './stacks/monitoring.js';
export { WarehousePipeline, type WarehousePipelineProps } from './stacks/pipeline.js';
export { QuickSightStack, type QuickSightStackProps } from './stacks/quicksight-stack.js';
export {
  type NetworkIds,
  PipelineStack,
  type PipelineStackProps,
  StorageStack,
  type StorageStackProps,
} from './stacks/stacks.js';
export { WarehouseStorage, type WarehouseStorageProps } from './stacks/storage.js';
export type { Network } from './stacks/worker-function.js';
