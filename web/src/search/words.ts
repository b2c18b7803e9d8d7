/** Text as words, in the one form that both the index and a query use. */

// A decimal stays whole. Chinese has no spaces, so each character is a word.
export const WORD = /\p{Script=Han}|\d+(?:\.\d+)+|(?:(?!\p{Script=Han})[\p{L}\p{N}])+/gu;

// The words of a question that say nothing about its subject.
const FILLERS = new Set(
  `a about an and are as at be between by can do does explain explained for from how i in is it me
  my need of on or s should that the this to versus vs we what when where which why with work works
  you`.split(/\s+/),
);

export const words = (text: string): string[] => text.toLowerCase().match(WORD) ?? [];

/** The words that matter, or all of them if none does. */
export function keywords(text: string): string[] {
  const all = words(text);
  const kept = all.filter((word) => !FILLERS.has(word));
  return kept.length ? kept : all;
}

/** One form for a word's British and American spellings, and its plural. It need not be a word. */
export const folded = (word: string): string =>
  word
    .replace(/(...[iy])z/, "$1s") // quantize, analyze
    .replace(/(...)our/, "$1or") // neighbour
    .replace(/^(cen|me)tre/, "$1ter") // centre
    .replace(/(...)ll(ing|ed)$/, "$1l$2") // modelling
    .replace(/^gray/, "grey")
    .replace(/(...)ies$/, "$1y")
    .replace(/(ch|sh|ss|x)e?s?$/, "$1") // batches and caches, with cache
    .replace(/(..[^s])s$/, "$1");

/** The same for "soft max" and "Softmax", and for "fine-tuning" and "finetuning". */
export const nameKey = (text: string): string => keywords(text).map(folded).join("");

/** LayerNorm is indexed as "layer" and "norm" too, and layer_norm as "layernorm". */
export const spellings = (text: string): string[] => [
  ...words(text),
  ...(text.match(/\w+[a-z][A-Z]\w*/g) ?? []).flatMap((name) =>
    words(name.replace(/[A-Z]/g, " $&")),
  ),
  ...(text.match(/\w+[_-]\w+/g) ?? []).map((name) => words(name).join("")),
];
