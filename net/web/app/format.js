// Numbers, amounts and times as people read them.

/** @type {(number: number, decimals?: number) => string} */
export function formatNumber(number, decimals = 0) {
  return number.toLocaleString("en", { maximumFractionDigits: decimals });
}

const binarySuffixes = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const decimalSuffixes = ["m", "", "k", "M", "G", "T", "P", "E"];

/** @param {string} quantity As the server writes one: digits and a suffix. */
export function valueOf(quantity) {
  const suffix = quantity.replace(/^[-\d.]+/, "");
  const scale = suffix.endsWith("i")
    ? 1024 ** binarySuffixes.indexOf(suffix)
    : 1000 ** (decimalSuffixes.indexOf(suffix) - 1);
  return parseFloat(quantity) * scale;
}

/** @param {string} resource */
export function countsBytes(resource) {
  return /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);
}

/** @type {(resource: string, value: number) => string} */
export function formatValue(resource, value) {
  // The server counts in 63 bits, and CPUs in thousandths.
  if (value * (resource === "cpu" ? 1000 : 1) >= 9.2e18) return "unlimited";
  if (!countsBytes(resource) || value < 1024) return formatNumber(value, 3);
  const power = Math.floor(Math.log2(value) / 10);
  return formatNumber(value / 1024 ** power, 1) + binarySuffixes[power];
}

/** @type {(resource: string, quantity: string) => string} */
export function formatAmount(resource, quantity) {
  return formatValue(resource, valueOf(quantity));
}

/** @param {string} sentence One of the server's own, which has amounts such as 292968750Ki. */
export function withShortAmounts(sentence) {
  return sentence.replace(/(?<= )\d{5,}[KMG]i\b/g, (amount) => formatAmount("memory", amount));
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
  const whole = Math.max(0, Math.round(seconds));
  const first = units.findIndex(([size]) => whole >= size);
  if (first < 0) return "0s";
  const [size, letter] = units[first];
  const [smallSize, smallLetter] = units[first + 1] ?? [1, ""];
  const [count, rest] = [Math.floor(whole / size), Math.floor((whole % size) / smallSize)];
  return count < 10 && rest > 0 ? `${count}${letter} ${rest}${smallLetter}` : `${count}${letter}`;
}

/** @type {(time: number, now: number) => string} Both are in milliseconds. */
export function formatRelative(time, now) {
  const seconds = (time - now) / 1000;
  if (Math.abs(seconds) < 3) return "now";
  // Past a minute, seconds would only flicker.
  const length = Math.abs(seconds);
  const text = formatDuration(length < 60 ? length : length - (length % 60));
  return seconds > 0 ? `in ${text}` : `${text} ago`;
}

const dateAndTime = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit",
  second: "2-digit", hourCycle: "h23", timeZoneName: "short",
});
const timeOfDay = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit", minute: "2-digit", hourCycle: "h23",
});

/** @type {(time: number) => string} In the browser's zone, which it names. */
export const formatTime = (time) => dateAndTime.format(time);
/** @type {(time: number) => string} */
export const formatTimeOfDay = (time) => timeOfDay.format(time);

/** @param {string} word "WaitingForQuota" becomes "Waiting for quota". */
export function inWords(word) {
  return word.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

/** @param {import("./server.js").Key} key As in "cluster queue gpus". */
export function formatKey({ kind, name }) {
  return `${inWords(kind).toLowerCase()} ${name}`;
}
