export function countOf(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

export function formatTokens(count: number): string {
  return new Intl.NumberFormat("en", { notation: "compact" }).format(count);
}

export function formatCost({ amount, currency }: { amount: number; currency: string }): string {
  const figure = amount.toFixed(amount > 0 && amount < 0.01 ? 3 : 2);
  return currency === "USD" ? `$${figure}` : `${figure} ${currency}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function formatAge(time: string, now = Date.now()): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h`;
  if (minutes < 7 * 24 * 60) return `${Math.floor(minutes / 24 / 60)}d`;
  return new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}
