import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { numberAt, textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { accepted, type Home, LEASES, RECORD_LABEL, stateAddress, WRITE, whoAmI } from "./home.ts";

/** A waiter takes a Lease that it has watched go unrenewed for this long. No two clocks are ever compared. */
const LEASE_SECONDS = 20;
/** A holder stops writing after this long without a renewal, well before a waiter could take over. */
const TRUSTED_MS = 14_000;
const RENEW_MS = 3_000;

export interface Lock {
  /** Throws once the lock is lost, or may be. Called before each write. */
  check(): void;
  /** Aborts when it is lost. */
  lost: AbortSignal;
  /** Never fails: a lock that cannot be released frees itself. */
  release(): Promise<void>;
}

export interface LockOptions {
  signal: AbortSignal;
  /** How long to wait for a holder that is alive. */
  timeoutMs: number;
  onWait(holder: string): void;
}

export async function lockHolder(home: Home): Promise<string | undefined> {
  return holderOf(await home.cluster.get(stateAddress(home, LEASES)));
}

/** Frees the lock whoever holds it, and gives the holder. An apply that still runs stops within seconds. */
export async function breakLock(home: Home): Promise<string | undefined> {
  const holder = await lockHolder(home);
  const answer = await home.cluster.delete(stateAddress(home, LEASES), {});
  if (answer.ok || answer.refusal.status !== 404) accepted(answer, "delete the stack's lock");
  return holder;
}

export async function acquireLock(home: Home, { signal, timeoutMs, onWait }: LockOptions): Promise<Lock> {
  const at = stateAddress(home, LEASES);
  const me = `${whoAmI()} (process ${process.pid}, run ${randomBytes(4).toString("hex")})`;
  const deadline = performance.now() + Math.max(timeoutMs, 30_000);
  let seen: { lease: Manifest; since: number } | undefined;

  for (let lease: Manifest | undefined; ; lease = await home.cluster.get(at)) {
    signal.throwIfAborted();
    const now = performance.now();
    const holder = holderOf(lease);
    if (lease && lease.metadata.resourceVersion !== seen?.lease.metadata.resourceVersion) {
      if (holder && holder !== me && holder !== holderOf(seen?.lease)) onWait(holder);
      seen = { lease, since: now };
    }
    const isDead = seen && now - seen.since > 1000 * (numberAt(lease, "spec.leaseDurationSeconds") ?? LEASE_SECONDS);
    if (!holder || holder === me || isDead) {
      const body = leaseFor(home, me, lease);
      const answer = await (lease ? home.cluster.update(at, body, WRITE) : home.cluster.create(at, body, WRITE));
      const lostRace = !answer.ok && (answer.refusal.status === 409 || (lease && answer.refusal.status === 404));
      if (!lostRace) return hold(home, me, accepted(answer, "take the stack's lock"), now);
    } else if (now > deadline) {
      const message = `${holder} is still applying this stack. Wait for it, or raise --timeout. If it is stuck, stop it, or run leadline unlock.`;
      throw new LeadlineError({ code: "locked", message });
    } else await sleep(250 + Math.random() * 500, undefined, { signal });
  }
}

function hold(home: Home, me: string, taken: Manifest, takenAt: number): Lock {
  const at = stateAddress(home, LEASES);
  const [lost, released] = [new AbortController(), new AbortController()];
  let [lease, renewedAt] = [taken, takenAt];
  const lose = (why: string): void =>
    lost.abort(
      new LeadlineError({ code: "lock-lost", message: `This apply stopped writing, since ${why}. Run it again.` }),
    );

  async function renew(): Promise<void> {
    const sentAt = performance.now();
    const answer = await home.cluster.update(at, leaseFor(home, me, lease), { ...WRITE, urgent: true });
    const current = answer.ok ? answer.object : await home.cluster.get(at, { urgent: true });
    if (!current || holderOf(current) !== me)
      return lose(`its lock was ${current ? `taken by ${holderOf(current)}` : "removed"}`);
    lease = current;
    if (answer.ok) renewedAt = sentAt;
  }
  const renewing = (async () => {
    while (!lost.signal.aborted && (await sleep(RENEW_MS, true, { signal: released.signal }).catch(() => false))) {
      await renew().catch(problemsOf);
    }
  })();

  const expire = (): void => {
    if (performance.now() - renewedAt > TRUSTED_MS) lose("its lock could not be renewed");
  };
  const watchdog = setInterval(expire, 500).unref();

  return {
    lost: lost.signal,
    check() {
      expire();
      lost.signal.throwIfAborted();
    },
    async release() {
      released.abort();
      clearInterval(watchdog);
      await renewing;
      const { uid, resourceVersion } = lease.metadata;
      await home.cluster.delete(at, { uid, resourceVersion }).catch(problemsOf);
    },
  };
}

function holderOf(lease: Manifest | undefined): string | undefined {
  return textAt(lease, "spec.holderIdentity") || undefined;
}

/** The UID keeps an update from creating the Lease anew, which this resource would otherwise allow. */
function leaseFor(home: Home, me: string, current: Manifest | undefined): Manifest {
  const { name, namespace } = stateAddress(home, LEASES);
  const { uid, resourceVersion } = current?.metadata ?? {};
  const now = new Date().toISOString().replace("Z", "000Z");
  const acquireTime = holderOf(current) === me ? textAt(current, "spec.acquireTime") : now;
  return {
    apiVersion: LEASES.apiVersion,
    kind: LEASES.kind,
    metadata: { name, namespace, uid, resourceVersion, labels: { [RECORD_LABEL]: home.stack.name } },
    spec: { holderIdentity: me, leaseDurationSeconds: LEASE_SECONDS, acquireTime, renewTime: now },
  };
}
