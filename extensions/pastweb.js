// pastweb's tools and commands for Pi and OMP. Every answer comes from one run of `pastweb call`.

import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";

const CHECKOUT = fileURLToPath(new URL("..", import.meta.url));
const TOOLS = JSON.parse(readFileSync(join(CHECKOUT, "extensions", "tools.json"), "utf8"));
const OLDER = "Older captures…";

export default function (pi) {
  for (const { tool, ...definition } of TOOLS) {
    pi.registerTool({
      ...definition,
      loadMode: "essential", // or OMP keeps the tool out of the model's list
      prepareArguments: withoutBlanks, // or Pi refuses "" for an unset choice
      async execute(_id, args, signal) {
        const { text, data } = await call(tool, args, signal);
        return { content: [{ type: "text", text }], details: data };
      },
    });
  }
  pi.registerCommand("archive", {
    description: "Pick a Wayback capture of a domain or URL, and paste its snapshot URL",
    handler: command(pickCapture),
  });
  pi.registerCommand("archive-providers", {
    description: "Show which web archives can be asked",
    handler: command(async (ui) => ui.notify((await call("archives_providers", {})).text, "info")),
  });
}

function withoutBlanks(args) {
  return Object.fromEntries(Object.entries(args ?? {}).filter(([, value]) => value !== "" && value !== null));
}

function command(run) {
  return async (typed, { hasUI, ui }) => {
    if (hasUI) await run(ui, typed.trim()).catch((error) => ui.notify(error.message, "error"));
  };
}

async function pickCapture(ui, typed) {
  const target = typed || (await ui.input("Domain or URL", "example.com"))?.trim();
  let args = target && { target, provider: "wayback", limit: 100 };
  while (args) {
    const { text, data } = await call("archives_snapshots", args);
    const rows = data.captures.map(
      ({ time, provider, status, snapshot }, index) =>
        `${index + 1}. ${time} [${provider}] ${status ?? "-"} ${new URL(snapshot).href}`,
    );
    if (!rows.length) return ui.notify(text, "info");
    const picked = await ui.select(text.split("\n", 1)[0], data.next ? [...rows, OLDER] : rows);
    const capture = data.captures[rows.indexOf(picked)];
    if (capture) return ui.pasteToEditor(new URL(capture.snapshot).href);
    args = picked === OLDER && data.next;
  }
}

/** Rejects with the error's text, which both hosts hand to the model. Aborting ends the process. */
async function call(tool, args, signal) {
  signal?.throwIfAborted();
  const [program, ...words] = launcher();
  return new Promise((resolve, reject) => {
    const options = { signal, maxBuffer: Infinity, windowsHide: true };
    const child = execFile(program, [...words, "call", tool], options, (error, stdout, stderr) => {
      const reply = parsed(stdout);
      if (signal?.aborted) reject(signal.reason);
      else if (!reply)
        reject(new Error(`${program} gave no answer: ${stderr.trim() || error?.message || stdout}`));
      else if (reply.isError) reject(new Error(reply.text));
      else resolve(reply);
    });
    child.stdin.on("error", () => {}); // a program that ends without reading is reported above
    child.stdin.end(JSON.stringify(args));
  });
}

function parsed(stdout) {
  try {
    return JSON.parse(stdout.trimEnd().split("\n").at(-1));
  } catch {
    return undefined;
  }
}

function launcher() {
  const pastweb = onPath("pastweb");
  if (pastweb) return [pastweb];
  const uv = onPath("uv");
  // Editable, so that an update of the checkout takes effect. `uv tool` reads no settings from the working directory.
  if (uv) return [uv, "tool", "run", "--quiet", "--from", CHECKOUT, "--with-editable", CHECKOUT, "pastweb"];
  throw new Error(
    `Neither pastweb nor uv is on PATH. Install uv (https://docs.astral.sh/uv/), or run: pipx install "${CHECKOUT}"`,
  );
}

/** Never from the working directory, which may be a stranger's repository, though Windows would look there. */
function onPath(name) {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, file)).find(isProgram);
}

function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
