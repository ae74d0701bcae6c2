/** A time as people are shown it, which is as Kubernetes writes one: `2026-03-01T09:30:00Z`. */
export function moment(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}
