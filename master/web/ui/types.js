// The parts of the API's objects that the UI reads; docs/openapi.yaml has them whole.

/** @typedef {"viewer" | "editor" | "admin"} Role */
/** @typedef {{startIndex: number, endIndex: number, total: number}} Pagination */
/** @typedef {{boards: number | null, memory: number | null}} Quota */
/** @typedef {{kind: string, id: number, name: string, limit: Quota, used: {boards: number, memory: number}}} QuotaUse */
/**
 * @typedef {{id: number, username: string, displayName: string, admin: boolean, active: boolean, remote: boolean,
 *   quota: Quota, shortName?: string, agentUserGroup?: {agentUser?: string, agentUid?: number, agentGid?: number}}} User
 */
/** @typedef {{id: number, name: string, role: Role, immutable: boolean, quota: Quota}} Workspace */
/** @typedef {{username: string, role: Role, roleFromGroups: string}} Member */
/** @typedef {{id: number, username: string, description: string, createdAt: string, expiry: string}} Secret */
/** @typedef {{username: string, workspaceId: number, workspaceName: string, role: Role}} Owned */
/**
 * @typedef {Owned & {id: string, name: string, description: string, state: string, url: string, agentId: string,
 *   resourcePool: string, priority: number, startTime: string, lastActivity: string, sleepTime: string | null,
 *   waitReason: string, asleep: boolean, exitReason: string, exitMessage: string, experimentIds: number[],
 *   hasOwnDescription: boolean, staleSince: string | null, staleReason: string, sources: {uri: string}[],
 *   keeps: "upload" | "snapshot" | null}} Board
 */
/** @typedef {{tensorboard: Board, state: string, message: string, bytes: number, totalBytes: number, files: number, updateTime: string}} Upload */
/**
 * @typedef {{name: string, uri: string, state: string, message: string, files: number, bytes: number,
 *   superseded: number, skipped: number, lastSync: string | null}} SourceStatus
 */
/**
 * @typedef {{agentId: string, startTime: string, readyTime: string | null, endTime: string | null,
 *   exitReason: string, exitMessage: string}} Allocation
 */
/**
 * @typedef {{allocationId: string, time: string, memory: number, memoryLimit: number, cpuSeconds: number,
 *   cpuLimit: number}} Usage
 */
/**
 * @typedef {Owned & {id: number, name: string, description: string, labels: string[], state: string,
 *   numTrials: number, startTime: string, storageRoot: string, config: {searcher: {metric: string}}}} Experiment
 */
/**
 * @typedef {{id: number, experimentId: number, jobId: string, name: string, state: string, totalBatchesProcessed: number,
 *   logs: string, hparams: Record<string, unknown>, latestMetrics: Record<string, {step: number, value: number | string}>,
 *   nonFinite: NonFinite | null, lastWrite: string | null, curve?: [number, number | string][]}} Trial
 */
/**
 * @typedef {{id: string, connected: boolean, awaitsUpgrade: boolean, enabled: boolean, draining: boolean, resourcePools: string[],
 *   runtime: string, boards: number, maxBoards: number, memory: number, reservedMemory: number,
 *   sharedRoots: string[], localRoots: string[], jobs: {ranks: number, gpus: number, reservedGpus: number}}} Agent
 */
/** @typedef {{rank: number, state: string, agentId: string, cpus: number, memory: number, gpuIds: string[], exitReason: string}} Rank */
/**
 * @typedef {Owned & {id: string, name: string, state: string, experimentId: number, experimentName: string,
 *   params: Record<string, unknown>, command: string[], image: string, workDir: string, output: string, logs: string,
 *   serviceAccount: string, resourcePool: string, timeout: number, ranks: Rank[], submitTime: string,
 *   startTime: string | null, endTime: string | null, waitReason: string, exitCode: number | null,
 *   exitMessage: string, tensorboardUrl: string, trialId: number, nonFinite: NonFinite | null}} Job
 */
/**
 * @typedef {{id: number, state: string, steps: number | null, duration: number | null, startStep: number | null,
 *   startTime: string, endTime: string | null, ranks: {rank: number, state: string, message: string,
 *   traces: {name: string, bytes: number, path: string}[]}[]}} Capture
 */
/**
 * @typedef {{enabled: boolean, slowest: {rank: number, ratio: number} | null, ranks: {rank: number,
 *   step: number | null, stepSeconds: number | null, cpus: number, memory: number, readRate: number,
 *   writeRate: number, receiveRate: number, sendRate: number}[]}} Monitor
 */
/**
 * @typedef {{id: number, time: string, actor: string, address: string, action: string, target: string,
 *   detail: string}} AuditEntry
 */
/** @typedef {{metric: string, step: number, value: string}} NonFinite */
/**
 * @typedef {{key: string, kind: "run" | "hparam" | "metric", name: string, statistic?: string,
 *   higherIsBetter?: boolean}} RunColumn
 */
/**
 * @typedef {{name: string, flags: string[], nonFinite?: NonFinite, lastStep: number | null, lastWrite: string,
 *   hparams: Record<string, unknown>, metrics: Record<string, Record<string, number | string | null>>}} Run
 */
/**
 * @typedef {{runs: Run[], columns: RunColumn[], sort: RunColumn, pagination: Pagination, isStale: boolean,
 *   changeTime: string}} RunTable
 */
/**
 * A point is its place, the line's value, the band's two edges, and how many points or runs it stands for. That of a
 * single run ends with the steps of the band's edges.
 * @typedef {{name: string, runs: number, points: number[][], nonFinite: [number, number, string][]}} ChartLine
 */
/** @typedef {{range: [number, number], lines: ChartLine[]}} ChartData */
export {};
