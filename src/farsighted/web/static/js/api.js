// Talking to the server, and knowing whether it can be reached.

import { Watched } from "./dom.js";
import { sentence } from "./format.js";

const TIMEOUT_MS = 15_000;

/** The server did not answer, or turned this page away. Worth trying again. */
export class Unreachable extends Error {}

class Connection extends Watched {
  problem = null;

  report(problem) {
    if (problem === this.problem) return;
    this.problem = problem;
    this.changed();
  }
}

export const connection = new Connection();

/** The project's uid, name, goal and so on, once `refresh` has first finished. */
class Project extends Watched {
  async refresh() {
    const signal = this.uid ? AbortSignal.timeout(4 * TIMEOUT_MS) : null;
    Object.assign(this, await request(url("project"), { signal }));
    this.changed();
  }
}

export const project = new Project();

// Every request names its project, in case another one is later served at this address.
export function url(path, query = {}) {
  return `api/${path}?${new URLSearchParams({ project: project.uid ?? "", ...query })}`;
}

export const get = (path, query) => request(url(path, query));

/** Only a `patient` request may take long; any other is given up as a dropped connection. */
export function post(path, body, { patient = false } = {}) {
  return request(url(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    priority: "high",
    signal: patient ? null : AbortSignal.timeout(TIMEOUT_MS),
  });
}

export async function request(address, options) {
  let response, reply;
  try {
    response = await fetch(address, options);
    const isJson = response.headers.get("Content-Type") === "application/json";
    reply = isJson ? await response.json() : null;
  } catch {
    throw unreachable("The server cannot be reached.");
  }
  if ([403, 409, 502, 503, 504].includes(response.status)) {
    throw unreachable(sentence(reply?.problem ?? "the server cannot be reached"));
  }
  connection.report(null);
  if (response.ok) return reply;
  // Only a refusal comes with a reason. A server that is stopping fails without one.
  if (!reply) throw unreachable(`The server failed (${response.status}).`);
  throw new Error(sentence(reply.problem));
}

function unreachable(problem) {
  connection.report(problem);
  return new Unreachable(problem);
}

/** Run `attempt` until the server is there to answer it, or until it is no longer `wanted`. */
export async function persist(attempt, wanted = () => true) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 1000));
      if (!wanted()) throw error;
    }
  }
}

// crypto.randomUUID is missing from pages shared over plain HTTP.
export function randomToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
