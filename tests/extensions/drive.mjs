// Loads the checkout through a host's own loader, takes the steps given as JSON on stdin, and prints what came of each.

import { existsSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const [host, checkout] = process.argv.slice(2);
const requests = [];
globalThis.fetch = Socket.prototype.connect = (where) => {
  requests.push(where);
  throw new Error("a host must make no request");
};

async function load() {
  const cwd = process.cwd();
  if (host === "pi") {
    const { discoverAndLoadExtensions } = await import("@earendil-works/pi-coding-agent");
    const { validateToolArguments } = await import("@earendil-works/pi-ai");
    return { validateToolArguments, ...(await discoverAndLoadExtensions([checkout], cwd, cwd)) };
  }
  // In this order: the loader points later imports of pi-ai at a shim.
  const { validateToolArguments } = await import("@oh-my-pi/pi-ai");
  const loader = await import("@oh-my-pi/pi-coding-agent/extensibility/extensions/loader");
  const paths = await loader.discoverExtensionPaths([checkout], cwd, [], { ambient: false });
  return { validateToolArguments, ...(await loader.loadExtensions(paths, cwd)) };
}

const { errors, extensions, validateToolArguments } = await load();
if (errors.length || extensions.length !== 1) throw new Error(`not loaded: ${JSON.stringify(errors)}`);
const [{ tools, commands }] = extensions;

async function callTool({ tool: name, args, abortOnceExists }) {
  const { definition } = tools.get(name);
  const prepared = host === "pi" ? definition.prepareArguments(args) : args;
  const checked = validateToolArguments(definition, { type: "toolCall", id: "1", name, arguments: prepared });
  const stop = new AbortController();
  const result = definition.execute("1", checked, stop.signal, undefined, {});
  if (abortOnceExists) {
    while (!existsSync(abortOnceExists)) await sleep(20);
    stop.abort();
  }
  return result;
}

/** `picks` are the positions chosen in each picker; where they run out, the user cancels. */
async function runCommand({ command, typed = "", input, picks = [] }) {
  const seen = { pickers: [], pasted: [], notices: [] };
  const ui = {
    input: async () => input,
    select: async (_title, options) => {
      seen.pickers.push(options);
      return picks.length ? options.at(picks.shift()) : undefined;
    },
    pasteToEditor: (text) => seen.pasted.push(text),
    notify: (text, level) => seen.notices.push([level, text]),
  };
  await commands.get(command).handler(typed, { hasUI: true, ui });
  return seen;
}

const results = [];
for (const step of JSON.parse(readFileSync(0, "utf8"))) {
  results.push(
    await (step.tool ? callTool(step) : runCommand(step)).catch((error) => ({ error: error.message })),
  );
}
const report = JSON.stringify({ tools: [...tools.keys()], results, requests });
process.stdout.write(report, () => process.exit());
