// Calls to the server.

export class CallError extends Error {
  /** `status` is 0 where the server could not be reached. */
  constructor(status, text, { problem = text, argument = null, failures = [] } = {}) {
    super(problem);
    this.status = status;
    this.argument = argument;
    this.failures = failures;
  }
}

const UNREACHABLE = "The connection to pastweb was lost. Is `pastweb serve` still running?";

const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));
export const query = (values) => new URLSearchParams(given(values)).toString();

/** The address that names this capture and no other. */
export const addressOf = (capture) => (capture.provider === "local" && capture.locator) || capture.snapshot;

async function connected(work, signal) {
  try {
    const result = await work;
    signal?.throwIfAborted();
    return result;
  } catch (error) {
    throw signal?.aborted ? error : new CallError(0, UNREACHABLE);
  }
}

async function send(command, values, signal, method, accepted = "application/json") {
  const headers = new Headers({ Accept: accepted });
  if (sessionStorage.token) headers.set("Authorization", `Bearer ${sessionStorage.token}`);
  const [asked, body] = method === "GET" ? [query(values), null] : ["", JSON.stringify(given(values))];
  const response = await connected(
    fetch(`/api/${command}?${asked}`, { method, headers, body, signal }),
    signal,
  );
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("tokenneeded"));
  const failure = await response
    .json()
    .catch(() => ({ text: `The server failed with HTTP ${response.status}.` }));
  throw new CallError(response.status, failure.text, failure.error);
}

/** An operation's `data`. */
export async function call(command, values, signal, method = "GET") {
  const response = await send(command, values, signal, method);
  return (await connected(response.json(), signal)).data;
}

/** Saves the reply as the file that the server names. */
export async function download(command, values, signal) {
  const response = await send(command, values, signal, "POST");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await connected(response.blob(), signal));
  link.download = response.headers.get("Content-Disposition").split('"')[1];
  link.click();
  URL.revokeObjectURL(link.href);
}

export async function* stream(command, values, signal) {
  const response = await send(command, values, signal, "GET", "application/x-ndjson");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await connected(reader.read(), signal);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

/** As `call`, with each `{found}` or `{progress}` handed to `onUpdate` meanwhile. */
export async function follow(command, values, signal, onUpdate) {
  for await (const line of stream(command, values, signal)) {
    if (line.status === 200) return line.data;
    if (line.status) throw new CallError(line.status, line.text, line.error);
    onUpdate(line);
  }
  throw new CallError(0, UNREACHABLE);
}

/** Gives a new signal at each call, and cancels the work of the one before. */
export function latestOf(parent) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([parent, controller.signal]);
  };
}
