/** What a webhook of the stack judges waits for it to answer, unless the webhook's server may need it in order to start. */
import type { ApiStatus } from "../../cluster/cluster.ts";
import { intercepts, isWebhookConfiguration } from "../../kinds/admission.ts";
import { isCustom, kindOf } from "../../kinds/kinds.ts";
import { podLabelsOf, routes } from "../../kinds/traffic.ts";
import { own, stringifyJson } from "../../object/json.ts";
import { describe, keyInCluster } from "../../object/manifest.ts";
import {
  actionOf,
  type DecidedStack,
  type DeclaredPlan,
  declaredPlans,
  type Finding,
  inSameNamespace,
  isWritten,
  type ObjectPlan,
} from "../object-plan.ts";
import { edge, type Edge, type Graph, precedes } from "../order/graph.ts";

export function orderWebhooks(stack: DecidedStack): Edge[] {
  return webhooksOf(stack).flatMap(({ webhook, judged }) => {
    const { key, ref } = webhook.object;
    const { services, servers } = backendsOf(webhook, stack.plans);
    const needed = new Set(judged.filter((plan) => [...services, ...servers].some((part) => mayNeed(part, plan))));
    const until = isWritten(webhook) ? "enforced" : "written";
    return [
      ...[...servers, ...needed].map(({ object }) =>
        edge(object.key, key, `${describe(ref)} needs ${describe(object.ref)}`),
      ),
      ...judged
        .filter((plan) => !needed.has(plan))
        .flatMap(({ object }) => {
          const why = `${describe(object.ref)} is judged by ${describe(ref)}`;
          return [
            edge(key, object.key, why, { until }),
            ...servers.map((server) => edge(server.object.key, object.key, why, { until: "available" })),
          ];
        }),
    ];
  });
}

/** Those of these plans that are the Services which a webhook calls, and the workloads behind them. */
function backendsOf({ object: { ref }, manifest: webhook }: DeclaredPlan, plans: DecidedStack["plans"]) {
  const services = (kindOf(ref).needs?.(webhook) ?? [])
    .map((need) => plans.get(keyInCluster(ref.cluster, need)))
    .filter((plan) => plan?.type === "declared");
  const servers = declaredPlans(plans.values()).filter(({ object, manifest }) =>
    services.some(
      (service) => inSameNamespace(object, service.object) && routes(service.manifest, podLabelsOf(manifest)),
    ),
  );
  return { services, servers };
}

/** Whether a refusal may be a webhook's. One chooses its own words, so any denial that is not known otherwise may be. */
export function isByWebhook({ category }: ApiStatus): boolean {
  return category === "denied" || category === "webhook-unavailable";
}

/** The earlier writes that may change what a webhook says to a plan today: of its configuration, or of its server. */
export function earlierWebhookChanges(
  { earlier }: DecidedStack,
  { object: { ref, address } }: ObjectPlan,
): ObjectPlan[] {
  return [...earlier.values()]
    .filter(
      ({ object: { live, ref: own } }) =>
        live && own.cluster === ref.cluster && isWebhookConfiguration(live) && intercepts(live, address.resource),
    )
    .flatMap((webhook) => [
      webhook,
      ...(webhook.type === "declared" ? Object.values(backendsOf(webhook, earlier)).flat() : []),
    ])
    .filter((plan) => actionOf(plan) !== "unchanged");
}

/** A dry run cannot see a webhook that is yet to be written. */
export function checkWebhooks(stack: DecidedStack, graph: Graph): Finding[] {
  return webhooksOf(stack, stack.earlier).flatMap(({ webhook, judged }) => {
    const unverified = `${describe(webhook.object.ref)}, which judges it, is written in the same deploy`;
    return (actionOf(webhook) === "unchanged" ? [] : judged)
      .filter(({ object }) => !precedes(graph, object.key, webhook.object.key))
      .map(({ object }) => ({ key: object.key, unverified }));
  });
}

/** The keys of the objects that a webhook of the stack judges, which may need time to answer. */
export function interceptedKeys(stack: Pick<DecidedStack, "plans">, earlier?: DecidedStack["earlier"]): Set<string> {
  return new Set(webhooksOf(stack, earlier).flatMap(({ judged }) => judged.map(({ object }) => object.key)));
}

function webhooksOf({ plans }: Pick<DecidedStack, "plans">, earlier?: DecidedStack["earlier"]) {
  const declared = declaredPlans(plans.values());
  const written = declared.filter(isWritten);
  return (written.length > 0 ? [...declaredPlans(earlier?.values() ?? []), ...declared] : [])
    .filter(({ manifest }) => isWebhookConfiguration(manifest))
    .map((webhook) => ({
      webhook,
      judged: written.filter(
        ({ object }) =>
          object.ref.cluster === webhook.object.ref.cluster && intercepts(webhook.manifest, object.resource),
      ),
    }));
}

/** Whether a server may ask the API for an object, as it would for one that it names or shares a label with. */
function mayNeed(server: DeclaredPlan, { object: { ref }, manifest }: DeclaredPlan): boolean {
  if (isCustom(ref)) return false;
  if (ref.namespace === undefined) return true;
  if (ref.namespace !== server.object.ref.namespace) return false;
  const { labels = {} } = manifest.metadata;
  return (
    Object.entries(labels).some(([key, value]) => own(server.manifest.metadata.labels, key) === value) ||
    stringifyJson(server.manifest)
      .split(/[^\w.-]+/)
      .includes(ref.name)
  );
}
