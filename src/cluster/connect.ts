import { createAccess } from "./access.ts";
import type { Cluster, ConnectOptions } from "./cluster.ts";
import { discover } from "./discovery.ts";
import { type Client, createClient } from "./http/client.ts";
import { identify } from "./identity.ts";
import { selectContext } from "./kubeconfig/select.ts";
import { once } from "./memo.ts";
import { getAll, getObject, getPage, getText, getVersion } from "./reads.ts";
import { createSchemas } from "./schemas.ts";
import { watch } from "./watch.ts";
import { createWrites } from "./writes.ts";

/** Reads the kubeconfig. No plugin runs and nothing is sent until the first question. */
export async function connect(options: ConnectOptions = {}): Promise<Cluster> {
  return (await connectShared(options)).cluster;
}

/** One connection for several stacks. Closing its `cluster` closes it for all. */
export interface SharedConnection {
  cluster: Cluster;
  /** The same cluster for one stack. It shares discovery, schemas and the request limit, and has a lock of its own. */
  branch(options: Pick<ConnectOptions, "namespace" | "signal" | "policy">): Cluster;
}

export async function connectShared(options: ConnectOptions): Promise<SharedConnection> {
  const context = selectContext(options);
  const namespace = options.namespace || context.namespace;
  const client = createClient(context, options);
  let discovery = once(() => discover(client));
  let schemas = createSchemas(client);

  const facts: Facts = {
    context: context.name,
    server: client.server,
    version: once(() => getVersion(client)),
    identity: once(() => identify(client, namespace)),
    discovery({ refresh } = {}) {
      if (refresh) {
        discovery = once(() => discover(client));
        schemas = createSchemas(client);
      }
      return discovery();
    },
    schema: (apiVersion, kind) => schemas(apiVersion, kind),
  };
  return {
    cluster: clusterOn(client, facts, namespace),
    branch: (own) => clusterOn(client.branch(own), facts, own.namespace || context.namespace),
  };
}

/** What is asked of a server once, whoever asks. */
type Facts = Pick<Cluster, "context" | "server" | "version" | "identity" | "discovery" | "schema">;

function clusterOn(client: Client, facts: Facts, namespace: string): Cluster {
  return {
    ...facts,
    namespace,
    ...createAccess(client),
    get: (at, how) => getObject(client, at, how),
    page: (at, selection) => getPage(client, at, selection),
    list: async (at, selection) => (await getAll(client, at, selection)).items,
    watch: (at, selection) => watch(client, at, selection),
    text: (path, query) => getText(client, path, query),
    ...createWrites(client),
    close: () => client.close(),
  };
}
