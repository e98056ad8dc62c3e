// The frame around the views: who reads, whether the data is fresh, and which view is open.

import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import { formatDuration } from "./format.js";
import { Clock } from "./parts/basics.jsx";
import { addressOf, usePlace } from "./place.js";
import { forgetAnswers, usePoll } from "./poll.js";
import { currentToken, keepToken, queries } from "./server.js";
import { QueueView } from "./views/queue.jsx";
import { QueuesView } from "./views/queues.jsx";
import { SignInView } from "./views/sign_in.jsx";
import { UnitView } from "./views/unit.jsx";
import { UnitsView } from "./views/units.jsx";
import { UsageView } from "./views/usage.jsx";

/**
 * @typedef {import("./place.js").Place} Place
 * @typedef {import("./server.js").Overview} Overview
 */

/** @type {(place: Place) => "Queues" | "Units" | "Usage"} */
function tabOf({ view, unit }) {
  if (unit || view === "units") return "Units";
  return view === "usage" ? "Usage" : "Queues";
}

/** @param {Place} place What the view is about. */
function subjectOf(place) {
  return place.unit || (tabOf(place) === "Queues" && place.queue) || tabOf(place);
}

/** @type {Map<string, number>} How far each view was scrolled when the reader left it. */
const scrolled = new Map();
history.scrollRestoration = "manual";

/** @param {{place: Place, overview: Overview}} props */
function View({ place, overview }) {
  if (place.unit) return <UnitView fullName={place.unit} />;
  if (place.view === "units") return <UnitsView place={place} overview={overview} />;
  if (place.view === "usage") return <UsageView place={place} />;
  return place.queue ? <QueueView name={place.queue} /> : <QueuesView overview={overview} />;
}

/**
 * Does for a new view what a browser does for a new page.
 * @param {{place: Place, overview: Overview}} props
 */
function Main({ place, overview }) {
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const subject = subjectOf(place);
  const page = `${subject} ${place.pages}`;
  const wasOpen = useRef(false);
  useLayoutEffect(() => {
    document.title = `${subject} · sluice`;
    // A field that starts a new list as the reader types keeps the focus.
    if (wasOpen.current && !document.activeElement?.closest("#filters")) {
      main.current?.focus({ preventScroll: true });
    }
    wasOpen.current = true;
    scrollTo(0, scrolled.get(page) ?? 0);
    const note = () => scrolled.set(page, scrollY);
    addEventListener("scroll", note);
    return () => removeEventListener("scroll", note);
  }, [page]);
  return (
    <main ref={main} tabIndex={-1}><View key={subject} place={place} overview={overview} /></main>
  );
}

/** @param {{trouble: string, answeredAt?: number}} props */
function StaleNotice({ trouble, answeredAt }) {
  const [, tick] = useReducer((/** @type {number} */ count) => count + 1, 0);
  useEffect(() => {
    const timer = setInterval(tick, 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <p id="stale">
      <span role="alert">{trouble}</span>
      {answeredAt && ` What you see is ${formatDuration((Date.now() - answeredAt) / 1000)} old.`}
    </p>
  );
}

function Finder() {
  const [search, setSearch] = useState("");
  /** @param {import("react").FormEvent} event */
  function submit(event) {
    event.preventDefault();
    location.assign(addressOf({ view: "units", search: search.trim() }));
    setSearch("");
  }
  return (
    <form id="find" role="search" onSubmit={submit}>
      <input
        type="search" aria-label="Find a unit" placeholder="Find a unit" autoCapitalize="none"
        value={search} onChange={(event) => setSearch(event.target.value)}
      />
    </form>
  );
}

/** @param {{place: Place, caller: import("./server.js").Caller, onSignOut: () => void}} props */
function Controls({ place, caller, onSignOut }) {
  return (
    <>
      <nav aria-label="Views">
        {["Queues", "Units", "Usage"].map((tab) => (
          <a
            key={tab} href={addressOf({ view: tab.toLowerCase() })}
            aria-current={tab === tabOf(place) ? "page" : undefined}
          >
            {tab}
          </a>
        ))}
      </nav>
      <Finder />
      <p id="caller">
        <span className="faint">Signed in as</span> {caller.name}
        {caller.isOnFollower && <span className="faint"> on a follower</span>}{" "}
        {currentToken() && <button className="button" onClick={onSignOut}>Sign out</button>}
      </p>
    </>
  );
}

/** @param {{onToken: (token: string) => void}} props */
function Page({ onToken }) {
  const place = usePlace();
  const { answer: overview, answeredAt, status, trouble } = usePoll(queries.overview(""));
  const isStranger = status === 401;
  const isStale = Boolean(trouble) && !isStranger;
  return (
    <Clock.Provider value={{ now: overview?.now ?? 0, isStale }}>
      {isStale && <StaleNotice trouble={trouble ?? ""} answeredAt={answeredAt} />}
      <header>
        <span className="brand">sluice</span>
        {overview && (
          <Controls place={place} caller={overview.caller} onSignOut={() => onToken("")} />
        )}
      </header>
      {isStranger && <main><SignInView refusal={trouble ?? ""} onToken={onToken} /></main>}
      {overview && <Main place={place} overview={overview} />}
    </Clock.Provider>
  );
}

// Another token starts the page afresh, so that nothing of the last reader's is left.
function App() {
  const [tokens, countToken] = useReducer((/** @type {number} */ count) => count + 1, 0);
  /** @param {string} token */
  function changeToken(token) {
    keepToken(token);
    forgetAnswers();
    countToken();
  }
  return <Page key={tokens} onToken={changeToken} />;
}

createRoot(/** @type {HTMLElement} */ (document.getElementById("page"))).render(<App />);
