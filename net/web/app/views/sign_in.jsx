// For a reader whom the server does not know.

import { useState } from "react";
import { currentToken, strayCharacter } from "../server.js";

/** @param {{refusal: string, onToken: (token: string) => void}} props */
export function SignInView({ refusal, onToken }) {
  const [typed, setTyped] = useState("");
  const [problem, setProblem] = useState(currentToken() ? refusal : "");
  // Without TLS the server goes by the browser's user, and no token helps.
  if (location.protocol !== "https:") {
    return <div id="sign-in" className="card"><h1>No access</h1><p>{refusal}</p></div>;
  }

  /** @param {import("react").FormEvent} event */
  function submit(event) {
    event.preventDefault();
    const stray = strayCharacter(typed.trim());
    if (!stray) return onToken(typed.trim());
    const named = /\s/.test(stray) ? "a space" : `the character ${stray}`;
    setProblem(`This has ${named}, which no token has. Paste the token alone, without quotes.`);
    setTyped("");
  }
  return (
    <form id="sign-in" className="card" onSubmit={submit}>
      <h1>Sign in</h1>
      <label>Token
        <input
          id="token" type="password" autoComplete="off" required autoFocus
          value={typed} onChange={(event) => setTyped(event.target.value)}
        />
      </label>
      {problem && <p className="notice" role="alert">{problem}</p>}
      <button className="button">Sign in</button>
      <p className="faint small">
        It is kept until you sign out or close this tab. With a client certificate that the server
        knows, your browser needs no token.
      </p>
    </form>
  );
}
