/** The stacks of one cluster as a single declaration, and the plan of that as one for each stack again. */
import { type Declaration, type Declared, type Expression, outputIn, type Referent } from "../../object/declaration.ts";
import { groupBy } from "../../object/group.ts";
import type { Json } from "../../object/json.ts";
import type { StackId } from "../../object/managers.ts";
import { keyOf, type ObjectRef, refOf, toRef } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import type { Change, Plan, ProjectPlan } from "../../plan/plan.ts";

export interface DeclaredStack {
  id: StackId;
  declaration: Declaration;
}

/** `stacks` are in dependency order. Their objects are changed in place, since programs refer to them by identity. */
export function mergeStacks(stacks: DeclaredStack[]): Declaration {
  const outputs = new Map<string, Expression>();
  const definitionOf = (referent: Referent): Expression | undefined => {
    const output = outputIn(referent);
    return output && outputs.get(`${output.stack} ${output.name}`);
  };
  for (const { id, declaration } of stacks) {
    for (const declared of declaration.objects) {
      if (!declared.manifest.metadata.namespace)
        declared.manifest = withValue(declared.manifest, ["metadata", "namespace"], id.namespace);
      declared.inputs &&= declared.inputs.map(({ path, value }) => ({ path, value: inline(value, definitionOf) }));
    }
    for (const read of declaration.reads ?? []) read.read.namespace ||= id.namespace;
    for (const { name, value } of declaration.outputs ?? [])
      outputs.set(`${id.name} ${name}`, inline(value, definitionOf));
  }
  const all = stacks.map(({ declaration }) => declaration);
  const objects = all.flatMap((one) => one.objects);
  const namesakes = groupBy(objects, ({ manifest }) => `${manifest.kind} ${manifest.metadata.name}`);
  const isSpareCrd = (declared: Declared): boolean => {
    const twins = namesakes.get(`${declared.manifest.kind} ${declared.manifest.metadata.name}`) ?? [];
    return declared.isSharedCrd === true && declared !== (twins.find(({ isSharedCrd }) => !isSharedCrd) ?? twins[0]);
  };
  return {
    objects: objects.filter((declared) => !isSpareCrd(declared)),
    reads: all.flatMap(({ reads = [] }) => reads),
    clusters: [...new Map(all.flatMap(({ clusters = [] }) => clusters).map((one) => [one.name, one])).values()],
    warnings: all.flatMap(({ warnings = [] }) => warnings),
  };
}

/** The expression with each output replaced by what that stands for. */
function inline(expression: Expression, definitionOf: (referent: Referent) => Expression | undefined): Expression {
  const parts = expression.sources.map(
    (source): Expression => definitionOf(source.from) ?? { sources: [source], compute: ([value = null]) => value },
  );
  return {
    sources: parts.flatMap(({ sources }) => sources),
    secret: expression.secret || parts.some(({ secret }) => secret),
    compute(values: Json[]): Json {
      const left = [...values];
      return expression.compute(parts.map((part) => part.compute(left.splice(0, part.sources.length))));
    },
  };
}

/** An object is the stack's that declares it now, or else the one's that did before. Both sides have been merged. */
export function splitPlan(plan: Plan, old: DeclaredStack[], next: DeclaredStack[]): ProjectPlan {
  const [before, after] = [ownersIn(old), ownersIn(next)];
  const ownerOf = (ref: ObjectRef | undefined) => ref && (after.get(keyOf(ref)) ?? before.get(keyOf(ref)));
  const problemsOf = (problems: Problem[], name?: string) => problems.filter(({ object }) => ownerOf(object) === name);
  const stacks = next.map(({ id: { name, namespace } }): Plan => {
    const own = <T extends Change>(changes: T[] = []): T[] => changes.filter((change) => ownerOf(change) === name);
    const moved = plan.changes
      .filter((change) => before.get(keyOf(change)) === name && ownerOf(change) !== name)
      .map((change): Change => {
        const reason = `it moves to the stack ${ownerOf(change)}`;
        return { ...toRef(change), action: "forget", impact: "none", verified: true, reason };
      });
    const [hooks, storedHooks] = [own(plan.hooks), own(plan.storedHooks)];
    return {
      ...plan,
      stack: name,
      namespace,
      revision: old.some(({ id }) => id.name === name) ? plan.revision : 0,
      changes: [...own(plan.changes), ...moved],
      hooks: hooks.length > 0 ? hooks : undefined,
      storedHooks: storedHooks.length > 0 ? storedHooks : undefined,
      problems: problemsOf(plan.problems, name),
      warnings: problemsOf(plan.warnings, name),
    };
  });
  return { formatVersion: 1, stacks, problems: problemsOf(plan.problems), warnings: problemsOf(plan.warnings) };
}

/** Each object is there with its namespace and without, since only a server knows which it is to have. */
function ownersIn(stacks: DeclaredStack[]): Map<string, string> {
  const owners = stacks.flatMap(({ id, declaration }) =>
    declaration.objects.flatMap(({ manifest, cluster }) => {
      const ref = refOf(manifest, cluster);
      return [ref, { ...ref, namespace: undefined }].map((one) => [keyOf(one), id.name] as const);
    }),
  );
  return new Map(owners.toReversed());
}
