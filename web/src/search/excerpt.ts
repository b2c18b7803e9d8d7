/** The few lines of a section that a result shows. */

import { make } from "../dom";
import type { Hit } from "./finder";
import { folded, spellings, WORD } from "./words";

const LENGTH = 220; // characters

interface Match {
  start: number;
  end: number;
  term: string;
}

function matches(text: string, terms: string[]): Match[] {
  return [...text.matchAll(WORD)].flatMap(({ 0: word, index: start }) => {
    const term = spellings(word)
      .map(folded)
      .find((one) => terms.includes(one));
    return term ? [{ start, end: start + word.length, term }] : [];
  });
}

/** The first place at which the most of the query's words stand close together. */
function bestPlace(found: Match[]): number {
  const variety = found.map(({ start }) => {
    const near = found.filter((other) => other.start >= start && other.start < start + LENGTH / 5);
    return new Set(near.map(({ term }) => term)).size;
  });
  return found[variety.indexOf(Math.max(...variety))]?.start ?? 0;
}

/** The stretch round the best match, with each match marked. Code is shown if only it matches. */
export function excerpt({ section: { text, code }, terms }: Hit): (Node | string)[] {
  const inText = matches(text, terms);
  const inCode = inText.length ? [] : matches(code, terms);
  const [whole, found] = !text || inCode.length ? [code, inCode] : [text, inText];
  const start = whole.lastIndexOf(" ", bestPlace(found) - LENGTH / 3) + 1;
  const end = `${whole} `.indexOf(" ", Math.min(start + LENGTH, whole.length));

  const pieces: (Node | string)[] = [start ? "… " : ""];
  let done = start;
  for (const match of found.filter((one) => one.start >= start && one.end <= end)) {
    pieces.push(whole.slice(done, match.start));
    pieces.push(make("mark", "", whole.slice(match.start, match.end)));
    done = match.end;
  }
  return [...pieces, whole.slice(done, end), end < whole.length ? " …" : ""];
}
