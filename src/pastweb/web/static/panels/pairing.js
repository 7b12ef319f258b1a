// Lay a unified patch out in two columns: which lines face each other, and which of their words differ.

const MAX_LINE_PAIRS = 40_000;
const MAX_WORD_PAIRS = 4_000_000;
const MIN_LIKENESS = 0.35;
// Scripts written without spaces are compared by character; `1,250.50` and `don't` are one word each.
const WORD =
  /[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])[\p{L}\p{N}\p{M}]|(?<=[\p{L}\p{N}])[.,'’](?=[\p{L}\p{N}]))+|\S/gu;

/** Each hunk is `{skipped, blocks}`; a block is `{same}` or `{removed, added}`, all lists of lines. */
export function parsePatch(patch) {
  const hunks = [];
  let nextLine = 1;
  for (const line of patch.split("\n")) {
    const header = /^@@ -(\d+)(?:,(\d+))? /.exec(line);
    if (header) {
      hunks.push({ skipped: Math.max(Number(header[1]) - nextLine, 0), blocks: [] });
      nextLine = Number(header[1]) + Number(header[2] ?? 1);
      continue;
    }
    const side = { " ": "same", "-": "removed", "+": "added" }[line[0]];
    if (!side) continue;
    const { blocks } = hunks.at(-1);
    if (!blocks.at(-1)?.[side]) blocks.push(side === "same" ? { same: [] } : { removed: [], added: [] });
    blocks.at(-1)[side].push(line.slice(1));
  }
  return hunks;
}

/** Rows of `[old, new]`. A side is null or `{text, ranges}`, with the ranges that the other side lacks. */
export function pairLines({ removed, added }) {
  const [old, now] = [removed, added].map((lines) => lines.map(wordsOf));
  const isSmall = old.length * now.length <= MAX_LINE_PAIRS;
  const inOrder = () =>
    old.map((_, index) => [index, index]).filter(([i]) => now[i] && likeness(old[i], now[i]));
  const pairs = isSmall ? bestPairs(old.length, now.length, (i, j) => likeness(old[i], now[j])) : inOrder();
  const whole = (line) => line && { text: line.text, ranges: [[0, line.text.length]] };
  const rows = [];
  let [i, j] = [0, 0];
  for (const [nextOld, nextNew] of [...pairs, [old.length, now.length]]) {
    while (i < nextOld || j < nextNew)
      rows.push([whole(i < nextOld ? old[i++] : null), whole(j < nextNew ? now[j++] : null)]);
    if (i < old.length) rows.push(markWords(old[i++], now[j++]));
  }
  return rows;
}

function wordsOf(text) {
  const matches = [...text.matchAll(WORD)];
  const words = matches.map((match) => match[0]);
  return { text, words, starts: matches.map((match) => match.index), distinct: new Set(words) };
}

function likeness(one, other) {
  let shared = 0;
  for (const word of one.distinct) shared += other.distinct.has(word);
  const share = (2 * shared) / (one.distinct.size + other.distinct.size);
  return share >= MIN_LIKENESS ? share : 0;
}

/** The pairs of places, ascending on both sides, whose scores add up to the most. */
function bestPairs(rows, columns, score) {
  const width = columns + 1;
  const best = new Float32Array((rows + 1) * width);
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      const at = i * width + j;
      best[at] = Math.max(best[at + 1], best[at + width], best[at + width + 1] + score(i, j));
    }
  }
  const pairs = [];
  for (let i = 0, j = 0; i < rows && j < columns; ) {
    const [at, gain] = [i * width + j, score(i, j)];
    if (gain && best[at] === Math.fround(best[at + width + 1] + gain)) pairs.push([i++, j++]);
    else if (best[at] === best[at + width]) i++;
    else j++;
  }
  return pairs;
}

function markWords(one, other) {
  const [a, b] = [one.words, other.words];
  let [head, tail] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [rows, columns] = [a.length - head - tail, b.length - head - tail];
  const kept =
    rows * columns <= MAX_WORD_PAIRS
      ? bestPairs(rows, columns, (i, j) => +(a[head + i] === b[head + j]))
      : [];
  return [one, other].map(({ text, words, starts }, side) => {
    const same = new Set(kept.map((pair) => head + pair[side]));
    const ranges = [];
    for (let index = head; index < words.length - tail; index++) {
      if (same.has(index)) continue;
      const end = starts[index] + words[index].length;
      if (index > head && !same.has(index - 1)) ranges.at(-1)[1] = end;
      else ranges.push([starts[index], end]);
    }
    return { text, ranges };
  });
}
