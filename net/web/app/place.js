// What the reader has chosen. It is kept in the address, so that it can be linked to.

import { useMemo, useSyncExternalStore } from "react";

/**
 * Each field is empty unless it is chosen.
 * @typedef {object} Place
 * @property {string} view "units" or "usage"; else it follows from the next two.
 * @property {string} unit As NAMESPACE/NAME.
 * @property {string} queue A cluster queue.
 * @property {string} search
 * @property {string} owner
 * @property {string} phase
 * @property {string} pages The tokens that lead to this page of units, with commas between them.
 * @property {string} since
 * @property {string} resource
 */

/** @type {Place} */
const nowhere = {
  view: "", unit: "", queue: "", search: "", owner: "", phase: "", pages: "", since: "",
  resource: "",
};

/** @param {Partial<Place>} place */
export function addressOf(place) {
  const chosen = new URLSearchParams(Object.entries(place).filter(([, value]) => value));
  return `#${chosen}`.replace(/%2F|%3A|%2C/g, decodeURIComponent);
}

/** @param {Partial<Place>} place It gets no entry of its own in the browser's history. */
export function replacePlace(place) {
  history.replaceState(null, "", addressOf(place));
  // At once, since a field of a form that waited for the event would lose its caret.
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {() => void} onChange */
function subscribe(onChange) {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

/** @returns {Place} */
export function usePlace() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const place = { ...nowhere, ...Object.fromEntries(new URLSearchParams(hash.slice(1))) };
    // Without both parts it names no unit, but a search may find one.
    const isBare = place.unit && !/^\w[^/]*\/\w/.test(place.unit);
    return isBare ? { ...nowhere, view: "units", search: place.unit } : place;
  }, [hash]);
}
