import { type Json, listAt, textAt, textsAt } from "../object/json.ts";
import { selects } from "../object/labels.ts";
import { groupKindOf, groupOf, type KindName, type Manifest, type ObjectRef } from "../object/manifest.ts";
import { withValue } from "../object/path.ts";
import type { Kind, ResourceName } from "./kind.ts";

export const clusterRole: Kind = {
  teardown: "support",
  // A controller gathers an aggregated role's rules, and overwrites any that are declared.
  normalize: (manifest) => (manifest.aggregationRule ? withValue(manifest, ["rules"], undefined) : manifest),
  allocated: (object) => (object.aggregationRule ? [["rules"]] : []),
};

/** A RoleBinding or a ClusterRoleBinding. */
export const roleBinding: Kind = {
  teardown: "support",

  // The server reads the role to see that whoever binds it holds its rights.
  needs: (object) => [{ ...roleOf(object), checkedAt: [] }],
};

export function isBinding(ref: KindName): boolean {
  return /^(Cluster)?RoleBinding\.rbac\.authorization\.k8s\.io$/.test(groupKindOf(ref));
}

/** The ServiceAccounts that a binding gives rights to. Any other object gives none. */
export function boundAccounts(object: Manifest): ObjectRef[] {
  if (!isBinding(object)) return [];
  return listAt(object, "subjects")
    .filter((subject) => textAt(subject, "kind") === "ServiceAccount")
    .map((subject) => ({
      apiVersion: "v1",
      kind: "ServiceAccount",
      namespace: textAt(subject, "namespace") ?? object.metadata.namespace,
      name: textAt(subject, "name") ?? "",
    }));
}

const RBAC = "rbac.authorization.k8s.io/v1";
export const ACCOUNTS: ResourceName = { apiVersion: "v1", kind: "ServiceAccount", plural: "serviceaccounts" };
export const ROLES: ResourceName = { apiVersion: RBAC, kind: "Role", plural: "roles" };
export const CLUSTER_ROLES: ResourceName = { apiVersion: RBAC, kind: "ClusterRole", plural: "clusterroles" };
export const ROLE_BINDINGS: ResourceName = { apiVersion: RBAC, kind: "RoleBinding", plural: "rolebindings" };
export const CLUSTER_ROLE_BINDINGS: ResourceName = {
  apiVersion: RBAC,
  kind: "ClusterRoleBinding",
  plural: "clusterrolebindings",
};

/** Whom the server takes a request to come from. */
export interface User {
  name: string;
  groups: string[];
}

/** A verb on a resource. With no namespace it is asked for the whole cluster, and with no name for every object. */
export interface Right {
  verb: string;
  group: string;
  resource: string;
  namespace?: string;
  name?: string;
}

export function isRole(ref: KindName): boolean {
  return [ROLES, CLUSTER_ROLES].some((resource) => groupKindOf(resource) === groupKindOf(ref));
}

export function isClusterRole(ref: KindName): boolean {
  return groupKindOf(ref) === groupKindOf(CLUSTER_ROLES);
}

/** The selectors of the ClusterRoles whose rules an aggregated one has in place of its own. Any other role has none. */
export function aggregationOf(role: Manifest | undefined): Json[] {
  return listAt(role, "aggregationRule.clusterRoleSelectors");
}

/** Whether a `role` gathers the rules of a `part`. */
export function aggregates(role: Manifest | undefined, part: Manifest | undefined): boolean {
  if (!part || part.metadata.name === role?.metadata.name) return false;
  return aggregationOf(role).some((selector) => isClusterRole(part) && selects(selector, part.metadata.labels));
}

export function isAccount(ref: KindName): boolean {
  return groupKindOf(ref) === "ServiceAccount";
}

/** Whether a user is that ServiceAccount. */
export function isAccountOf({ name }: User, ref: Pick<ObjectRef, "namespace" | "name">): boolean {
  return name === `system:serviceaccount:${ref.namespace}:${ref.name}`;
}

export function roleOf(binding: Manifest): ObjectRef {
  const [kind = "", name = ""] = [textAt(binding, "roleRef.kind"), textAt(binding, "roleRef.name")];
  return { apiVersion: RBAC, kind, namespace: kind === "Role" ? binding.metadata.namespace : undefined, name };
}

/** Whether a binding names a user, and reaches as far as a `namespace`. */
export function binds(binding: Manifest | undefined, user: User, namespace: string | undefined): boolean {
  if (!binding || (binding.metadata.namespace ?? namespace) !== namespace) return false;
  return (
    boundAccounts(binding).some((account) => isAccountOf(user, account)) ||
    listAt(binding, "subjects").some((subject) => {
      const [kind, name = ""] = [textAt(subject, "kind"), textAt(subject, "name")];
      return (kind === "User" && name === user.name) || (kind === "Group" && user.groups.includes(name));
    })
  );
}

export function allows(role: Manifest | undefined, { verb, group, resource, name }: Right): boolean {
  const covers = (rule: Json, list: string, item: string): boolean =>
    listAt(rule, list).some((one) => one === "*" || one === item);
  return listAt(role, "rules").some((rule) => {
    const names = listAt(rule, "resourceNames");
    return (
      covers(rule, "verbs", verb) &&
      covers(rule, "apiGroups", group) &&
      covers(rule, "resources", resource) &&
      (names.length === 0 || names.includes(name ?? ""))
    );
  });
}

/** Every right that a role gives where it is bound in a `namespace`. */
function rightsIn(role: Manifest | undefined, namespace: string | undefined): Right[] {
  return listAt(role, "rules").flatMap((rule) => {
    const names = textsAt(rule, "resourceNames");
    return textsAt(rule, "verbs").flatMap((verb) =>
      textsAt(rule, "apiGroups").flatMap((group) =>
        textsAt(rule, "resources").flatMap((resource) =>
          (names.length > 0 ? names : [undefined]).map((name) => ({ verb, group, resource, namespace, name })),
        ),
      ),
    );
  });
}

/** The right that lets one write a role or a binding whatever it grants: `escalate` or `bind`. */
export function rightToGrant(object: Manifest, { namespace, ...own }: ObjectRef): Right {
  const [verb, role] = isBinding(own) ? ["bind", roleOf(object)] : ["escalate", own];
  const { plural } = isClusterRole(role) ? CLUSTER_ROLES : ROLES;
  return { verb, group: groupOf(RBAC), resource: plural, namespace, name: role.name };
}

/** What one must hold otherwise, to write the `role` or a binding to it. An aggregated role could gather anything. */
export function rightsGrantedBy(ref: ObjectRef, role: Manifest | undefined): Right[] {
  if (isRole(ref) && aggregationOf(role).length > 0) return [{ verb: "*", group: "*", resource: "*" }];
  return rightsIn(role, ref.namespace);
}
