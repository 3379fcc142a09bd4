import type { BuildOptions } from '../build/options.ts';

/** Where Fuel's own files are, and the switches that its templates read. */
export interface FuelOptions {
  /** A checkout of Fuel. */
  readonly checkout: string;
  /** A folder or URL that holds `labs/`. Default: the checkout's Pharos submodule. */
  readonly base?: string | undefined;
  readonly lab: string;
  readonly pod: string;
  /** The `system.*` classes, if the checkout's submodule is empty. */
  readonly systemModel?: string | undefined;
  /** Default: true, which counts only in a scenario whose name ends in `-ha`. */
  readonly virtualControlPlane?: boolean | undefined;
  readonly singleSocket?: boolean | undefined;
  /** Default: `ubuntu1804`. Only the templates read it: nodes run their image. */
  readonly operatingSystem?: string | undefined;
}

export interface DeployOptions extends Pick<BuildOptions, 'project' | 'home' | 'onEvent' | 'signal' | 'engine'> {
  readonly fuel?: FuelOptions | undefined;
  /** Which stages to run. The scenario's tests run only after `all`, the default. */
  readonly stages?: 'all' | 'virtual_init' | 'none' | undefined;
  /** Above 0: leave the nodes as they are, and skip this many stages. */
  readonly skip?: number | undefined;
  /** Replace every node. Keys and passwords stay. */
  readonly erase?: boolean | undefined;
  /** How long a node may take to answer at first. Default: 2 minutes, and 5 seconds for each node. */
  readonly bootTimeoutSeconds?: number | undefined;
  /** Sets CI_DEBUG for stage scripts. */
  readonly debug?: boolean | undefined;
  /** Files to write at the end, whatever the outcome. */
  readonly reportFile?: string | undefined;
  readonly junitFile?: string | undefined;
  readonly logsFile?: string | undefined;
}
