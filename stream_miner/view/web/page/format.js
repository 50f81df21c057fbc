// Numbers and times in words.

export const WITHHELD = "?";

export const whole = (number) => number?.toLocaleString("en") ?? WITHHELD;
export const percent = (share) =>
  share === null ? WITHHELD : `${(100 * share).toFixed(share > 0 && share < 0.001 ? 3 : 1)}%`;

export function times(ratio, withheld) {
  if (ratio === null) return withheld ? WITHHELD : "∞";
  return `${ratio < 1e5 ? ratio.toFixed(ratio < 100 ? 1 : 0) : ratio.toExponential(0)}×`;
}

export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** In the reader's time zone, with the date unless that is today. */
export function clock(time) {
  const moment = new Date(time);
  if (Number.isNaN(moment.getTime())) return time;
  const today = moment.toDateString() === new Date().toDateString();
  return moment.toLocaleString("en-GB", { dateStyle: today ? undefined : "medium", timeStyle: "medium" });
}

export function span(millis) {
  const seconds = Math.max(0, Math.round(millis / 1000));
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}
